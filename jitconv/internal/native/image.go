package native

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mikelolasagasti/xz"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// An image is an open ELF file.
type image struct {
	*elf.File
	content *files.Content
	machine *arch.Machine
	// stubs is read at its first use.
	stubs func() []stub
	// skipped is why a part of it has been left out, if one has.
	skipped atomic.Pointer[error]
}

// skip notes an error that says that a part of the file is beyond a limit.
func (img *image) skip(err error) {
	if errors.Is(err, diag.ErrLimit) {
		img.skipped.CompareAndSwap(nil, &err)
	}
}

// ErrNotFound is the error for a binary that is nowhere on this machine.
var ErrNotFound = errors.New("the file was not found")

// ErrMismatch is the error for a binary that has changed since the recording.
var ErrMismatch = errors.New("its build id is not the recorded one, so it has been replaced since")

// ErrOtherFile is ErrMismatch for a recording without build ids.
var ErrOtherFile = errors.New("the file at that path is not the one that was mapped, which has been replaced or was in a container")

// openImage opens the ELF file at path, if it has the wanted build id.
func openImage(ctx context.Context, path string, wanted []byte) (*image, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, ErrNotFound
	}
	content, err := files.Open(ctx, files.Input{Path: path})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	return readImage(content, wanted)
}

// readImage takes content over.
func readImage(content *files.Content, wanted []byte) (*image, error) {
	img := &image{content: content}
	err := img.guard(func() (err error) {
		if img.File, err = elfread.Open(bytes.NewReader(content.Data)); errors.Is(err, diag.ErrLimit) {
			return err
		} else if err != nil {
			return errors.New("it is not an ELF file")
		}
		img.machine, img.stubs = arch.Of(elfread.Target(img.File)), sync.OnceValue(img.readStubs)
		if len(wanted) > 0 && !sameBuildID(elfread.BuildID(img.File), wanted) {
			return ErrMismatch
		}
		return nil
	})
	if err != nil {
		content.Close()
		return nil, err
	}
	return img, nil
}

func (img *image) guard(work func() error) error {
	return files.Guard(img.content.Verify, func() error { return elfread.Contain(work) })
}

// sameBuildID allows for perf padding or cutting an id to 20 bytes.
func sameBuildID(actual, recorded []byte) bool {
	var a, r [20]byte
	copy(a[:], actual)
	copy(r[:], recorded)
	return a == r
}

// bytesOf returns the content of a section, or nil.
func (img *image) bytesOf(name string) []byte {
	if section := img.Section(name); section != nil {
		return elfread.Content(section, img.content.Data)
	}
	return nil
}

// bytesAt returns the loaded bytes from addr to the end of their segment.
func (img *image) bytesAt(addr uint64) []byte {
	data := img.content.Data
	if code := img.Section(".code"); code != nil && addr-code.Addr < code.Size { // as inject --keep-stacks writes it
		data = elfread.Content(code, data)
		return data[min(addr-code.Addr, uint64(len(data))):]
	}
	for _, p := range img.Progs {
		if p.Type == elf.PT_LOAD && addr-p.Vaddr < p.Filesz && p.Off < uint64(len(data)) {
			segment := data[p.Off:][:min(p.Filesz, uint64(len(data))-p.Off)]
			return segment[min(addr-p.Vaddr, uint64(len(segment))):]
		}
	}
	return nil
}

// bytesIn returns the loaded bytes in a range, as far as the file has them.
func (img *image) bytesIn(addr, size uint64) []byte {
	data := img.bytesAt(addr)
	return data[:min(size, uint64(len(data)))]
}

func (img *image) segment(kind elf.ProgType) *elf.Prog {
	if i := slices.IndexFunc(img.Progs, func(p *elf.Prog) bool { return p.Type == kind }); i >= 0 {
		return img.Progs[i]
	}
	return nil
}

// miniSymbols returns the symbols of MiniDebugInfo: a compressed ELF file in a
// section, with those functions that .dynsym lacks.
func (img *image) miniSymbols() *symbolTable {
	const largestDictionary = 64 << 20 // that of xz -9
	r, err := xz.NewReader(bytes.NewReader(img.bytesOf(".gnu_debugdata")), largestDictionary)
	var data []byte
	largest := elfread.MaxExpanded(len(img.content.Data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, int64(largest)))
	}
	if errors.Is(err, xz.ErrMemlimit) || uint64(len(data)) == largest {
		img.skip(elfread.ErrExpands(".gnu_debugdata"))
		return nil
	}
	mini, err := readImage(&files.Content{Data: data}, nil)
	if err != nil {
		return nil
	}
	return mini.symbols(elf.SHT_SYMTAB)
}
