package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// The files in a recording's directory, beside the logs.
const (
	Recording  = perfdata.UsualName
	Injected   = "perf.jit.data"
	Profile    = "perf.pb.gz"
	FlameGraph = "flamegraph.html"
)

// DefaultDir is where a recording goes, if that is free.
const DefaultDir = "jitconv.out"

// A Directory is the private place for a recording.
type Directory struct {
	Path string
	// Work is where the recording is made. Until that is published, it lies in a
	// directory of its own within Path, if Path holds an earlier one.
	Work string
}

// MakeDir creates the directory. Without a wish it takes the first free name. With
// replace it accepts one that holds an earlier recording, and nothing else.
func MakeDir(ctx context.Context, wish string, replace bool) (*Directory, error) {
	if wish == "" && !replace {
		path, err := makeFreeDir()
		return &Directory{Path: path, Work: path}, err
	}
	path := cmp.Or(wish, DefaultDir)
	if _, err := files.MakeDirs(path, "."); err != nil {
		return nil, err
	}
	entries, err := files.ReadDir(path)
	if err != nil {
		return nil, diag.InFile(path, err)
	}
	if len(entries) > 0 && !replace {
		return nil, refusal(path, "it is not empty; give another directory, or --force to replace the recording in it")
	}
	if info, err := os.Stat(path); err == nil && files.Owner(info) != os.Geteuid() {
		owner := files.UserName(files.Owner(info))
		return nil, refusal(path, "it belongs to %s, and so cannot be private; give a new directory", owner)
	}
	d := &Directory{Path: path, Work: path}
	if len(entries) == 0 {
		return d, os.Chmod(path, 0o700)
	}
	if _, err := d.earlierResults(ctx); err != nil {
		return nil, err
	}
	d.Work, err = os.MkdirTemp(path, "new-recording-")
	return d, err
}

func refusal(path, format string, args ...any) error {
	return diag.InFile(path, diag.Errorf(diag.ErrRefused, format, args...))
}

func makeFreeDir() (string, error) {
	for dir, n := DefaultDir, 2; ; dir, n = fmt.Sprintf("%s.%d", DefaultDir, n), n+1 {
		err := os.Mkdir(dir, 0o700)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, fs.ErrExist) { // the current directory cannot be written to
			return os.MkdirTemp("", DefaultDir+"-")
		}
	}
}

// Publish puts the new recording in the place of the earlier one.
func (d *Directory) Publish(ctx context.Context) error {
	if d.Work == d.Path {
		return nil
	}
	if err := d.replace(ctx); err != nil {
		return fmt.Errorf("%w; the new recording is in %s", err, d.Work)
	}
	d.Work = d.Path
	return nil
}

func (d *Directory) replace(ctx context.Context) error {
	// Files may have been added while the program ran.
	earlier, err := d.earlierResults(ctx)
	if err != nil {
		return err
	}
	made, err := files.ReadDir(d.Work)
	if err != nil {
		return err
	}
	if err := os.Chmod(d.Path, 0o700); err != nil {
		return err
	}
	for _, path := range slices.Backward(earlier) {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for _, entry := range made {
		if err := os.Rename(filepath.Join(d.Work, entry.Name()), filepath.Join(d.Path, entry.Name())); err != nil {
			return err
		}
	}
	return os.Remove(d.Work)
}

// Abandon removes what was made for a program that never started.
func (d *Directory) Abandon() {
	os.Remove(filepath.Join(d.Work, Recording))
	os.Remove(d.Work) // which fails if there is anything else to keep
}
