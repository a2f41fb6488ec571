package files

import (
	"bytes"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// A mapping is a file in memory. It holds no descriptor, so any number can be open.
type mapping struct {
	data []byte
	// probeAt is the offset of a byte in the last page: the last that is not 0, if isFilled.
	probeAt  int
	isFilled bool
}

func mapFile(f *os.File, size int) (*mapping, error) {
	lastPageAt := (size - 1) &^ (os.Getpagesize() - 1)
	lastPage := make([]byte, size-lastPageAt)
	if err := readAt(f, lastPage, lastPageAt); err != nil {
		return nil, err
	}
	filled := len(bytes.TrimRight(lastPage, "\x00"))
	data, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	return &mapping{data: data, probeAt: lastPageAt + max(filled-1, 0), isFilled: filled > 0}, err
}

// shrank tells without a system call whether the file has lost its end. Pages
// that are cut off fault, and the rest of a page that is cut reads as zeros.
func (m *mapping) shrank() (lost bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { lost = recover() != nil || lost }()
	return byteAt(m.data, m.probeAt) == 0 && m.isFilled
}

// byteAt is a read that the compiler cannot leave out.
//
//go:noinline
func byteAt(data []byte, offset int) byte { return data[offset] }

var errShrank = diag.Errorf(diag.ErrChanged, "the file shrank while it was read; run again once it is left alone, or work on a copy")

// Verify returns an error if the file has shrunk since it was opened. What was
// read from it may then have been zeros. Growth is harmless.
func (in *Content) Verify() error {
	if err := VerifyAll(in.adopted); err != nil {
		return err
	}
	if in.mapped != nil && in.mapped.shrank() {
		return diag.InFile(in.Name, errShrank)
	}
	return nil
}

// VerifyAll returns the first error of [Content.Verify].
func VerifyAll(inputs []*Content) error {
	for _, in := range inputs {
		if err := in.Verify(); err != nil {
			return err
		}
	}
	return nil
}

// Guard runs work, which touches mapped inputs on this goroutine. If one of
// them shrinks meanwhile, it returns verify's error where the process would
// have crashed.
func Guard(verify, work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		thrown := recover()
		if shrank := verify(); shrank != nil {
			err = shrank
		} else if _, fault := thrown.(interface{ Addr() uintptr }); fault {
			err = diag.Errorf(diag.ErrChanged, "an input changed or became unreadable while it was read")
		} else if thrown != nil {
			panic(thrown)
		}
	}()
	return work()
}
