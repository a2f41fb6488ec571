package native

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A File is what a recording knows of a binary.
type File struct {
	Path string
	// BuildID is empty if the recording has none for it. Inode then tells it from
	// its namesakes, unless that is 0 too.
	BuildID string
	Inode   uint64
}

// FileOf returns the file behind a mapping.
func FileOf(m *perfdata.Mapping) File { return File{m.Path, string(m.BuildID), m.Inode} }

// Is reports whether a file on disk has f's inode.
func (f File) Is(info fs.FileInfo) bool {
	// Overlay file systems put a number of their own in the upper half.
	return uint32(files.IDOf(info).Inode) == uint32(f.Inode)
}

// KeptDir is the directory beside a recording that has the binaries which were deleted or
// replaced while it was made.
const KeptDir = "binaries"

// KeptName returns the name of a file's copy there, or "" if nothing tells it from its namesakes.
func (f File) KeptName() string {
	name := filepath.Base(strings.TrimSuffix(f.Path, " (deleted)"))
	switch {
	case f.BuildID != "":
		return fmt.Sprintf("%x-%s", f.BuildID, name)
	case f.Inode != 0:
		return fmt.Sprintf("inode%d-%s", f.Inode, name)
	}
	return ""
}

// Binaries finds the files that a recording's processes mapped, and keeps them open.
type Binaries struct {
	// All holds them in the order in which they were first asked for.
	All []*Binary
	// root is the directory that stands for the recorded machine's, or "".
	root string
	// KeptIn is a directory that may have copies under their [File.KeptName], or "".
	KeptIn string
	// Held returns a path that is sure to lead to a file, or "". Held may be nil.
	Held func(File) string
	// Kernels holds the symbols of the kernels that have been read.
	Kernels *Kernels
	kernel  Kernel
	caches  []perfcache.Cache
	known   map[File]*Binary
	readers sync.WaitGroup
}

// NewBinaries returns an empty set for a recording that was made on kernel. root is
// perf's --symfs, or "".
func NewBinaries(root string, kernel Kernel) *Binaries {
	all := &Binaries{root: root, kernel: kernel, caches: perfcache.Defaults(), known: map[File]*Binary{}}
	all.Kernels = new(Kernels)
	if root != "" {
		all.caches = slices.Insert(all.caches, 0, perfcache.Cache(filepath.Join(root, ".debug")))
	}
	return all
}

// Open returns a file that process pid has mapped.
func (all *Binaries) Open(ctx context.Context, file File, pid int) *Binary {
	mapped := file
	if file.BuildID != "" || all.root != "" {
		file.Inode = 0
	}
	if b := all.known[file]; b != nil {
		return b
	}
	b := &Binary{File: file}
	b.debug = sync.OnceValue(func() *image { return all.openDebugFile(ctx, b) })
	b.symbols, b.tables, b.source = sync.OnceValue(b.readSymbols), sync.OnceValue(b.readTables), sync.OnceValue(b.readSource)
	places := all.placesOf(file, pid)
	if all.Held != nil {
		places = append(places, all.Held(mapped))
	}
	b.file, b.Err = all.find(ctx, file, places)
	all.known[file] = b
	all.All = append(all.All, b)
	return b
}

// ReadAhead starts to read a file's symbols, which will be needed.
func (all *Binaries) ReadAhead(b *Binary) {
	if b.Err == nil {
		// Whoever then asks for them meets the same error.
		all.readers.Go(func() { _ = b.file.guard(func() error { b.symbols(); return nil }) })
	}
}

// find opens the file in the first place that has it, or returns the most telling error.
func (all *Binaries) find(ctx context.Context, file File, places []string) (*image, error) {
	failure := ErrNotFound
	for _, place := range places {
		img, err := openImage(ctx, place, []byte(file.BuildID))
		if err == nil && file.Inode != 0 && !file.Is(img.content.Info) {
			img.content.Close()
			err = ErrOtherFile
		}
		if err == nil {
			return img, nil
		}
		if failure == ErrNotFound || errors.Is(err, ErrMismatch) {
			failure = err
		}
	}
	if name := file.KeptName(); name != "" && all.KeptIn != "" {
		if img, err := openImage(ctx, filepath.Join(all.KeptIn, name), []byte(file.BuildID)); err == nil {
			return img, nil
		}
	}
	if file.Path == VDSOPath && (file.BuildID != "" || all.kernel.isRunning()) {
		if img, err := readImage(&files.Content{Name: VDSOPath, Data: ownVDSO()}, []byte(file.BuildID)); err == nil {
			return img, nil
		}
	}
	return nil, failure
}

// placesOf lists where a binary may be, best place first.
func (all *Binaries) placesOf(file File, pid int) (places []string) {
	if path := strings.TrimSuffix(file.Path, " (deleted)"); filepath.IsAbs(path) {
		places = append(places, filepath.Join(all.root, filepath.Clean(path)))
		if file.BuildID != "" || file.Inode != 0 { // else a file elsewhere could be anything
			places = append(places, fmt.Sprintf("/proc/%d/root%s", pid, path))
		}
	}
	for _, cache := range all.caches {
		places = append(places, cache.Path([]byte(file.BuildID), perfcache.ELF), cache.Path([]byte(file.BuildID), perfcache.VDSO))
	}
	return places
}

// openDebugFile returns the first separate debug file of b that has symbols, or nil.
func (all *Binaries) openDebugFile(ctx context.Context, b *Binary) *image {
	id, path, debugRoot := elfread.BuildID(b.file.File), filepath.Clean(b.Path), filepath.Join(all.root, "/usr/lib/debug")
	var places []string
	if len(id) > 0 {
		places = append(places, perfcache.ByBuildID(debugRoot, id)+".debug")
	}
	for _, cache := range all.caches {
		places = append(places, cache.Path(id, perfcache.Debug))
	}
	if link, _, _ := bytes.Cut(b.file.bytesOf(".gnu_debuglink"), []byte{0}); len(link) > 0 {
		dir, name := filepath.Dir(b.file.content.Name), filepath.Base(string(link))
		places = append(places, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(debugRoot, filepath.Dir(path), name))
	}
	for _, place := range append(places, filepath.Join(debugRoot, path+".debug"), filepath.Join(debugRoot, path)) {
		img, err := openImage(ctx, place, id)
		if err != nil {
			continue
		}
		if img.SectionByType(elf.SHT_SYMTAB) != nil {
			b.debugFile.Store(img)
			return img
		}
		img.content.Close()
	}
	return nil
}

// Close releases all files.
func (all *Binaries) Close() error {
	all.readers.Wait()
	var errs []error
	for _, b := range all.All {
		for _, img := range b.images() {
			errs = append(errs, img.content.Close())
		}
	}
	return errors.Join(errs...)
}
