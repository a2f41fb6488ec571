package native

import (
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfcache"
)

// Binaries finds the files that a recording's processes mapped, and keeps them open.
type Binaries struct {
	// All holds them in the order in which they were first asked for.
	All   []*Binary
	cache perfcache.Cache
	known map[binaryKey]*Binary
}

type binaryKey struct{ path, buildID string }

// NewBinaries returns an empty set.
func NewBinaries() *Binaries {
	return &Binaries{cache: perfcache.Default(), known: map[binaryKey]*Binary{}}
}

// Open returns the file that process pid mapped from path. buildID may be empty.
func (all *Binaries) Open(ctx context.Context, path string, buildID []byte, pid int) *Binary {
	key := binaryKey{path, string(buildID)}
	if b := all.known[key]; b != nil {
		return b
	}
	b := &Binary{Path: path, BuildID: buildID, Err: ErrNotFound}
	b.debug = sync.OnceValue(func() *image { return all.openDebugFile(ctx, b) })
	b.symbols = sync.OnceValue(b.readSymbols)
	for _, place := range all.placesOf(b, pid) {
		img, err := openImage(ctx, place, buildID)
		if err == nil {
			b.file, b.opened, b.Err = img, []*image{img}, nil
			break
		}
		if !errors.Is(err, ErrNotFound) && !errors.Is(b.Err, ErrMismatch) {
			b.Err = err
		}
	}
	all.known[key] = b
	all.All = append(all.All, b)
	return b
}

// placesOf lists where a binary may be, best place first.
func (all *Binaries) placesOf(b *Binary, pid int) (places []string) {
	path := strings.TrimSuffix(b.Path, " (deleted)")
	if filepath.IsAbs(path) {
		places = append(places, path)
	}
	if len(b.BuildID) > 0 { // without one, a file elsewhere could be anything
		places = append(places, fmt.Sprintf("/proc/%d/root%s", pid, path),
			all.cache.Path(b.BuildID, perfcache.ELF), all.cache.Path(b.BuildID, perfcache.VDSO))
	}
	return places
}

const debugRoot = "/usr/lib/debug"

// openDebugFile returns the first separate debug file of b that has symbols, or nil.
func (all *Binaries) openDebugFile(ctx context.Context, b *Binary) *image {
	id, path := elfread.BuildID(b.file.File), b.file.content.Name
	var places []string
	if len(id) > 0 {
		places = append(places, perfcache.ByBuildID(debugRoot, id)+".debug", all.cache.Path(id, perfcache.Debug))
	}
	if link, _, _ := bytes.Cut(b.file.bytesOf(".gnu_debuglink"), []byte{0}); len(link) > 0 {
		dir, name := filepath.Dir(path), filepath.Base(string(link))
		places = append(places, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(debugRoot, dir, name))
	}
	for _, place := range append(places, filepath.Join(debugRoot, path+".debug"), filepath.Join(debugRoot, path)) {
		img, err := openImage(ctx, place, id)
		if err != nil {
			continue
		}
		b.opened = append(b.opened, img)
		if img.SectionByType(elf.SHT_SYMTAB) != nil {
			return img
		}
	}
	return nil
}

// Close releases all files.
func (all *Binaries) Close() error {
	var errs []error
	for _, b := range all.All {
		for _, img := range b.opened {
			errs = append(errs, img.content.Close())
		}
	}
	return errors.Join(errs...)
}
