// Package native names addresses in executables, libraries and the kernel, from
// their symbol tables.
package native

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Binary is a file that a recorded process mapped.
type Binary struct {
	Path string
	// BuildID is empty if the recording has none for it.
	BuildID []byte
	// PID is a process that mapped it, in whose root it may be found.
	PID int
}

// ErrNotFound is the error for a binary that is nowhere on this machine.
var ErrNotFound = errors.New("the file was not found")

// ErrMismatch is the error for a binary that has changed since the recording.
var ErrMismatch = errors.New("its build id is not the recorded one, so it has been replaced since")

// CacheDir returns the directory of perf's build-id cache, or "".
func CacheDir() string {
	if dir := os.Getenv("PERF_BUILDID_DIR"); dir != "" {
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".debug")
}

const debugRoot = "/usr/lib/debug"

// Names returns the raw name of the function at each offset in the file, or "".
func (b Binary) Names(ctx context.Context, offsets []uint64) ([]string, error) {
	path := strings.TrimSuffix(b.Path, " (deleted)")
	var places []string
	if filepath.IsAbs(path) {
		places = append(places, path)
	}
	if len(b.BuildID) > 0 { // without one, a file elsewhere could be anything
		places = append(places, fmt.Sprintf("/proc/%d/root%s", b.PID, path), cached(b.BuildID, "elf"), cached(b.BuildID, "vdso"))
	}
	failure := ErrNotFound
	for _, place := range places {
		var names []string
		err := withELF(ctx, place, b.BuildID, func(f *elf.File, data []byte) error {
			names = namesIn(ctx, place, f, data, offsets)
			return nil
		})
		if err == nil {
			return names, nil
		}
		if !errors.Is(err, os.ErrNotExist) && !errors.Is(failure, ErrMismatch) {
			failure = err
		}
	}
	return nil, failure
}

func byBuildID(root string, id []byte) string {
	name := hex.EncodeToString(id)
	return filepath.Join(root, ".build-id", name[:2], name[2:])
}

func cached(id []byte, kind string) string { return filepath.Join(byBuildID(CacheDir(), id), kind) }

// withELF opens the ELF file at path for use, if it has the wanted build id.
func withELF(ctx context.Context, path string, wanted []byte, use func(f *elf.File, data []byte) error) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return os.ErrNotExist
	}
	in, err := files.Open(ctx, files.Input{Path: path})
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	defer in.Close()
	return files.Guard(in.Verify, func() error {
		return elfread.Contain(func() error {
			f, err := elf.NewFile(bytes.NewReader(in.Data))
			if err != nil {
				return errors.New("it is not an ELF file")
			}
			if len(wanted) > 0 && !sameBuildID(elfread.BuildID(f), wanted) {
				return ErrMismatch
			}
			return use(f, in.Data)
		})
	})
}

// sameBuildID allows for perf padding or cutting an id to 20 bytes.
func sameBuildID(actual, recorded []byte) bool {
	var a, r [20]byte
	copy(a[:], actual)
	copy(r[:], recorded)
	return a == r
}

// namesIn looks offsets up in the best symbol table that there is for f.
func namesIn(ctx context.Context, path string, f *elf.File, data []byte, offsets []uint64) []string {
	addrs := make([]uint64, len(offsets))
	for i, offset := range offsets {
		for _, p := range f.Progs {
			if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
				addrs[i] = offset - p.Off + p.Vaddr
			}
		}
	}
	names := make([]string, len(addrs))
	fill := func(f *elf.File, data []byte, kind elf.SectionType) bool {
		table := f.SectionByType(kind)
		if table != nil {
			symbolsOf(f, data, table).fill(names, addrs)
		}
		return table != nil
	}

	found := fill(f, data, elf.SHT_SYMTAB)
	for _, place := range debugFiles(path, f, data) {
		if !found {
			// A missing or wrong debug file leaves the dynamic symbols.
			_ = withELF(ctx, place, elfread.BuildID(f), func(debug *elf.File, data []byte) error {
				found = fill(debug, data, elf.SHT_SYMTAB)
				return nil
			})
		}
	}
	fill(f, data, elf.SHT_DYNSYM)
	return names
}

// debugFiles lists where a separate debug file for f may be.
func debugFiles(path string, f *elf.File, data []byte) []string {
	var places []string
	if id := elfread.BuildID(f); len(id) > 0 {
		places = append(places, byBuildID(debugRoot, id)+".debug", cached(id, "debug"))
	}
	if section := f.Section(".gnu_debuglink"); section != nil {
		link, _, _ := bytes.Cut(elfread.Content(section, data), []byte{0})
		dir, name := filepath.Dir(path), filepath.Base(string(link))
		places = append(places, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(debugRoot, dir, name))
	}
	return append(places, filepath.Join(debugRoot, path+".debug"), filepath.Join(debugRoot, path))
}

// Demangle returns a C++ or Rust name as perf shows it, without parameters.
func Demangle(raw string) string {
	const longest = 16 // as a power of two; crafted names expand exponentially
	name, version, versioned := strings.Cut(raw, "@")
	if name = demangle.Filter(name, demangle.NoParams, demangle.MaxLength(longest)); versioned {
		name += "@" + version
	}
	return name
}
