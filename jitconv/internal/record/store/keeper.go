package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A keeper holds each binary open from when it is mapped, so that one which is deleted or
// replaced during the recording can still be copied.
type keeper struct {
	create func(name string) (*os.File, error)
	held   map[native.File]*os.File
}

// maxHeld leaves descriptors for all else.
const maxHeld = 2000

// pathOf returns a path that leads to a binary even if it has been deleted, or "" if the binary is not held.
func (k *keeper) pathOf(file native.File) string {
	if f := k.held[file]; f != nil {
		return fmt.Sprintf("/proc/self/fd/%d", f.Fd())
	}
	return ""
}

// hold opens the file behind a mapping, if it can still be had.
func (k *keeper) hold(m *perfdata.Mapping) {
	file := native.FileOf(m)
	_, isKnown := k.held[file]
	if isKnown || !procs.IsBinary(m) || len(k.held) >= maxHeld {
		return
	}
	paths := []string{
		fmt.Sprintf("/proc/%d/map_files/%x-%x", m.PID, m.Lo, m.Hi), // for root, even if the file is gone already
		fmt.Sprintf("/proc/%d/root%s", m.PID, m.Path),
		m.Path,
	}
	for _, path := range paths {
		if f := openIfSame(path, file); f != nil {
			k.held[file] = f
			return
		}
	}
}

// openIfSame returns the file at path, or nil if that is not the one that was mapped.
func openIfSame(path string, file native.File) *os.File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := files.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil
	}
	if !isSame(f, file) {
		f.Close()
		return nil
	}
	return f
}

func isSame(f *os.File, file native.File) bool {
	if file.BuildID != "" {
		return string(buildIDOf(f)) == file.BuildID
	}
	info, err := f.Stat()
	return err == nil && file.Is(info)
}

func buildIDOf(f *os.File) (id []byte) {
	_ = elfread.Contain(func() error { // a file that is not ELF has no build id
		parsed, err := elfread.Open(f)
		if err == nil {
			id = elfread.BuildID(parsed)
		}
		return err
	})
	return id
}

// finish copies the binaries that are no longer at their paths. It returns the recording's
// table of build ids, which only has room for the paths that have had one file.
func (k *keeper) finish() (table []perfdata.BuildID, err error) {
	namesakes := map[string]int{}
	for file := range k.held {
		namesakes[file.Path]++
	}
	for file, f := range k.held {
		if id := buildIDOf(f); namesakes[file.Path] == 1 && len(id) > 0 {
			table = append(table, perfdata.BuildID{Path: file.Path, ID: id})
			file.BuildID = cmp.Or(file.BuildID, string(id)) // readers of the recording will ask for it by that id
		}
		if current := openIfSame(file.Path, file); current != nil {
			current.Close()
		} else if isSame(f, file) && file.KeptName() != "" { // unless it was written over in place
			err = cmp.Or(err, k.copy(f, file))
		}
		f.Close()
	}
	slices.SortFunc(table, func(a, b perfdata.BuildID) int { return strings.Compare(a.Path, b.Path) })
	if id := native.RunningKernelID(); id != nil {
		table = append(table, perfdata.BuildID{Path: native.KernelPath, ID: id, IsKernel: true})
	}
	return table, err
}

func (k *keeper) copy(f *os.File, file native.File) error {
	kept, err := k.create(filepath.Join(native.KeptDir, file.KeptName()))
	if errors.Is(err, fs.ErrExist) { // the same binary was mapped under two paths
		return nil
	} else if err != nil {
		return err
	}
	if _, err = io.Copy(kept, io.NewSectionReader(f, 0, math.MaxInt64)); err != nil {
		_ = kept.Truncate(0) // part of a binary must not pass for the whole
	}
	return cmp.Or(err, kept.Close())
}
