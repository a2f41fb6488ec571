package record

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
)

// The files in a recording's directory, beside the logs.
const (
	Recording  = perfdata.UsualName
	Injected   = "perf.jit.data"
	symsDir    = Injected + ".syms"
	Profile    = "perf.pb.gz"
	FlameGraph = "flamegraph.html"
)

// resultNames are the names that [Session.Finish] writes to.
var resultNames = []string{Injected, symsDir, Profile, FlameGraph, sourcemaps.KeptName}

// A Directory is the private place for a recording. It is locked until it is closed.
//
// The files that come from Create or reserve are ours, and no others. The Directory keeps
// stamping them in its manifest, so the manifest is right even if jitconv is killed.
type Directory struct {
	mutex sync.Mutex
	claim
	// created keeps each file from Create open, by its name in Work, so that the content survives a removal.
	created map[string]*os.File
	// reserved are the names in Work that other code writes to by path.
	reserved []string
	isClosed bool
}

// MakeDir claims the directory that the user wishes, or else the first free default name.
// With replace it accepts a directory that holds an earlier recording, and nothing else.
func MakeDir(wish string, replace bool) (d *Directory, err error) {
	d = &Directory{created: map[string]*os.File{}}
	if wish == "" && !replace {
		d.claim, err = claimFree()
	} else {
		d.claim, err = claimPath(cmp.Or(wish, DefaultDir), replace)
	}
	if err != nil {
		return nil, err
	}
	d.updateManifest()
	go d.keepUpdating()
	return d, nil
}

func (d *Directory) pathOf(name string) string { return filepath.Join(d.Work, name) }

// Create makes a new file at a path below Work. The caller closes the file, whose
// content is kept even if the directory is removed before the recording ends.
func (d *Directory) Create(name string) (file *os.File, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.created[name] != nil {
		return nil, &fs.PathError{Op: "create", Path: d.pathOf(name), Err: fs.ErrExist}
	}
	if d.manifest.isInPlace() {
		file, err = createNew(d.pathOf(name))
	} else {
		file, err = files.Scratch() // the directory is gone, and rescue will give the file a place
	}
	if err != nil {
		return nil, err
	}
	d.created[name] = file
	d.updateManifest()
	return files.Duplicate(file)
}

func createNew(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

// reserve takes a name in Work for a file or a tree that is about to be written, unless the name is in use.
func (d *Directory) reserve(name string) (wasFree bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.has(name) {
		return false
	}
	d.reserved = append(d.reserved, name)
	return true
}

func (d *Directory) has(name string) bool {
	_, err := os.Lstat(d.pathOf(name))
	return err == nil
}

// holds reports whether a name in Work stands for a certain file.
func (d *Directory) holds(name string, file fs.FileInfo) bool {
	info, err := os.Lstat(d.pathOf(name))
	return err == nil && os.SameFile(info, file)
}

// A running recording is stamped every stampPause. A stamp allows for the next stamp to be late.
const (
	stampPause    = time.Second
	stampValidity = 2 * stampPause
)

func (d *Directory) keepUpdating() {
	for isOpen := true; isOpen; {
		time.Sleep(stampPause)
		d.mutex.Lock()
		if isOpen = !d.isClosed; isOpen {
			d.updateManifest()
		}
		d.mutex.Unlock()
	}
}

func (d *Directory) updateManifest() {
	d.manifest.Files = d.ownStamps()
	maps.Copy(d.manifest.Files, d.earlier)
	_ = d.manifest.write() // a stale manifest only makes --force refuse
}

// ownStamps describes what this run has made so far, by paths below Path.
func (d *Directory) ownStamps() map[string]stamp {
	var growsUntil int64
	if !d.isClosed {
		growsUntil = time.Now().Add(stampValidity).UnixNano()
	}
	stamps, work := map[string]stamp{}, "."
	if d.Work != d.Path {
		work = filepath.Base(d.Work)
		stamps[work] = stamp{IsDir: true}
	}
	add := func(name string, info fs.FileInfo) bool {
		stamps[filepath.Join(work, name)] = stampOf(info, growsUntil)
		for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
			stamps[filepath.Join(work, parent)] = stamp{IsDir: true}
		}
		return true
	}
	for name, file := range d.created {
		if info, err := file.Stat(); err == nil && files.IsAt(file, d.pathOf(name)) {
			add(name, info)
		}
	}
	for _, name := range d.reserved {
		_ = walk(d.Work, name, add) // a reserved name may have no file yet
	}
	return stamps
}

// removeOwn removes the files of this run that are unwanted.
func (d *Directory) removeOwn(isUnwanted func(name string) bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	ours, _, _ := sortOut(d.Path, d.ownStamps()) // a failure only leaves files behind
	for _, listed := range slices.Backward(ours) {
		path := filepath.Join(d.Path, listed)
		if name, _ := filepath.Rel(d.Work, path); isUnwanted(name) {
			os.Remove(path) // a directory that is not empty stays
		}
	}
}

// publish puts the new recording in the place of the earlier recording.
func (d *Directory) publish() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.Work == d.Path {
		return nil
	}
	if err := d.replaceEarlier(); err != nil {
		return fmt.Errorf("%w; the new recording is in %s", err, d.Work)
	}
	d.Work, d.earlier = d.Path, nil
	d.updateManifest()
	return nil
}

func (d *Directory) replaceEarlier() error {
	d.updateManifest()
	// Files may have been added or replaced while the program ran.
	if _, err := earlierRecording(d.Path, d.manifest.Files, true); err != nil {
		return err
	}
	if err := d.removeListed(d.earlier); err != nil {
		return err
	}
	made, err := os.ReadDir(d.Work)
	for _, entry := range made {
		err = cmp.Or(err, os.Rename(d.pathOf(entry.Name()), filepath.Join(d.Path, entry.Name())))
	}
	return cmp.Or(err, os.Remove(d.Work))
}

// Abandon undoes MakeDir and closes the directory, for a program that never started.
func (d *Directory) Abandon() {
	defer d.Close()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if !d.manifest.isInPlace() {
		return
	}
	// A failure only leaves something behind.
	_ = d.removeListed(d.ownStamps())
	_ = os.Chmod(d.Path, d.formerMode)
	d.Work, d.reserved = d.Path, nil
	if len(d.earlier) == 0 {
		os.Remove(d.manifest.path())
	}
	for _, dir := range slices.Backward(d.newDirs) {
		os.Remove(dir)
	}
}

// Close gives the files their final stamps, and releases the lock.
func (d *Directory) Close() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.isClosed {
		return
	}
	d.isClosed = true
	d.updateManifest()
	for _, file := range d.created {
		file.Close()
	}
	d.manifest.file.Close()
}
