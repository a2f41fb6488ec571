package record

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// isIntact reports whether the recording is still where it was made, with room for its results.
func (d *Directory) isIntact() bool {
	for name, file := range d.created {
		if !files.IsAt(file, d.pathOf(name)) {
			return false
		}
	}
	return d.manifest.isInPlace() && !slices.ContainsFunc(resultNames, d.has)
}

// rescue copies the created files to a new directory, unless the present directory is intact.
// The new directory has the same path if that path is free.
func (d *Directory) rescue() (wasNeeded bool, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.isIntact() {
		return false, nil
	}
	d.updateManifest()
	d.manifest.file.Close()
	var next claim
	if _, err = os.Stat(filepath.Dir(filepath.Clean(d.Path))); err == nil { // a removed parent stays removed
		next, err = claimPath(d.Path, false)
	}
	if err != nil {
		if next, err = claimFree(); err != nil {
			return true, err
		}
	}
	d.claim, d.reserved = next, nil
	for name, lost := range d.created {
		defer lost.Close()
		if d.created[name], err = createNew(d.pathOf(name)); err != nil {
			return true, err
		}
		if _, err := io.Copy(d.created[name], io.NewSectionReader(lost, 0, math.MaxInt64)); err != nil {
			return true, err
		}
	}
	return true, nil
}
