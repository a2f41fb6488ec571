package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// The files in a recording's directory, beside the logs.
const (
	Recording  = "perf.data"
	Injected   = "perf.jit.data"
	Profile    = "perf.pb.gz"
	FlameGraph = "flamegraph.html"
)

// DefaultDir is where a recording goes, if that is free.
const DefaultDir = "jitconv.out"

// MakeDir creates the private directory for a recording, and returns its path. Without a
// wish it takes the first free name. With replace, it clears an earlier recording away.
func MakeDir(wish string, replace bool) (string, error) {
	if wish == "" && !replace {
		return makeFreeDir()
	}
	dir := cmp.Or(wish, DefaultDir)
	if _, err := files.MakeDirs(dir, "."); err != nil {
		return "", err
	}
	entries, err := files.ReadDir(dir)
	if err != nil {
		return "", diag.InFile(dir, err)
	}
	if len(entries) > 0 && !replace {
		return "", diag.InFile(dir, diag.Errorf(diag.ErrRefused, "it is not empty; give another directory, or --force to replace the recording in it"))
	}
	others := slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return isResult(e.Name()) })
	if len(others) > 0 {
		return "", diag.InFile(dir, diag.Errorf(diag.ErrRefused, "it holds %s, which is no part of a recording; give another directory", others[0].Name()))
	}
	if info, err := os.Stat(dir); err == nil && files.Owner(info) != os.Geteuid() {
		return "", diag.InFile(dir, diag.Errorf(diag.ErrRefused, "it belongs to %s, and so cannot be private; give a new directory", files.UserName(files.Owner(info))))
	}
	err = os.Chmod(dir, 0o700)
	for _, entry := range entries {
		err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
	}
	return dir, err
}

func isResult(name string) bool {
	return slices.Contains([]string{Recording, Injected, Injected + ".syms", Profile, FlameGraph}, name) || open.LooksLikeInput(name)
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

// RemoveIfEmpty removes the directory of a recording that never started.
func RemoveIfEmpty(dir string) {
	if info, err := os.Lstat(filepath.Join(dir, Recording)); err == nil && info.Size() == 0 {
		os.Remove(filepath.Join(dir, Recording))
	}
	os.Remove(dir) // which fails if there is anything to keep
}
