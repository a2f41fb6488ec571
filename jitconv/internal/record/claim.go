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
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// DefaultDir is where a recording goes, if that name is free.
const DefaultDir = "jitconv.out"

// A claim is a directory that this run has locked, with what is needed to restore its former state.
type claim struct {
	Path string
	// Work is where the recording is made: Path, or a subdirectory while Path holds an earlier recording.
	Work string

	manifest *manifest
	// earlier has the stamps of the recording that is to be replaced.
	earlier map[string]stamp
	// newDirs are the directories that the claim has created, outermost first.
	newDirs    []string
	formerMode fs.FileMode
}

// claimFree claims the first of the default names that is free.
func claimFree() (claim, error) {
	path := DefaultDir
	err := os.Mkdir(path, 0o700)
	for n := 2; errors.Is(err, fs.ErrExist); n++ {
		path = fmt.Sprintf("%s.%d", DefaultDir, n)
		err = os.Mkdir(path, 0o700)
	}
	if err != nil { // the current directory cannot be written to
		if path, err = os.MkdirTemp("", DefaultDir+"-"); err != nil {
			return claim{}, err
		}
	}
	c, err := claimPath(path, false)
	c.newDirs = []string{path}
	return c, err
}

// claimPath claims a directory that is new or empty. With replace, an earlier recording is allowed.
func claimPath(path string, replace bool) (c claim, err error) {
	c = claim{Path: path, Work: path}
	if c.newDirs, err = files.MakeDirs(path, "."); err != nil {
		return c, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return c, diag.InFile(path, err)
	}
	if _, err := os.Lstat(filepath.Join(path, manifestName)); err != nil {
		// A directory that will be refused must not gain a manifest.
		if _, err := earlierRecording(path, nil, replace); err != nil {
			return c, err
		}
	}
	if owner := files.Owner(info); owner != os.Geteuid() {
		const format = "it belongs to %s, and so cannot be private; give a new directory"
		return c, refusal(path, format, files.UserName(owner))
	}
	c.formerMode = info.Mode()
	if c.manifest, err = lockManifest(path); err != nil {
		return c, err
	}
	c.earlier, err = earlierRecording(path, c.manifest.Files, replace)
	if len(c.earlier) > 0 {
		c.Work, err = os.MkdirTemp(path, "new-recording-")
	}
	if err == nil {
		err = os.Chmod(path, 0o700)
	}
	if err != nil {
		c.manifest.file.Close()
	}
	return c, err
}

// earlierRecording returns the stamps of the files in dir, and fails if any file may not be replaced.
func earlierRecording(dir string, stamps map[string]stamp, replace bool) (map[string]stamp, error) {
	ours, foreign, err := sortOut(dir, stamps)
	switch {
	case err != nil:
		return nil, diag.InFile(dir, err)
	case !replace && len(ours)+len(foreign) > 0:
		return nil, refusal(dir, "it is not empty; give another directory, or --force to replace the recording in it")
	case len(foreign) > 0:
		const format = "it holds %s, which jitconv record is not known to have made; give another directory"
		return nil, refusal(dir, format, diag.List(foreign))
	}
	present := map[string]stamp{}
	for _, name := range ours {
		present[name] = stamps[name]
	}
	return present, nil
}

// removeListed removes the files that still match their stamps, and the directories that are then empty.
func (c *claim) removeListed(stamps map[string]stamp) error {
	ours, _, err := sortOut(c.Path, stamps)
	for _, name := range slices.Backward(ours) {
		err = cmp.Or(err, os.Remove(filepath.Join(c.Path, name)))
	}
	return err
}

func refusal(path, format string, args ...any) error {
	return diag.InFile(path, diag.Errorf(diag.ErrRefused, format, args...))
}
