// Package files reads inputs through memory maps, and writes outputs
// atomically.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// A Source says where an input comes from: Reader if it is set, else Path.
type Source struct {
	Path   string
	Reader io.Reader
}

// Name returns what messages call the source.
func (s Source) Name() string {
	if s.Path == "" {
		return "standard input"
	}
	return s.Path
}

// An Input is the content of a file, decompressed, as it was when opened.
// Touch Data only within [Guard].
type Input struct {
	Name string
	Data []byte
	// Info is nil for a stream.
	Info fs.FileInfo
	// Damage is why decompression ended early, if it did.
	Damage error

	mapped  *os.File
	spooled bool
}

// mapFrom is the size from which mapping a file is cheaper than reading it.
const mapFrom = 256 << 10

// Open opens a source. Streams and compressed files are spooled to a temporary
// file, so they cost no more memory than a plain one.
func Open(ctx context.Context, src Source) (*Input, error) {
	if src.Reader != nil {
		return openStream(ctx, src.Name(), func() (io.ReadCloser, error) { return io.NopCloser(src.Reader), nil })
	}
	info, err := os.Stat(src.Path)
	switch {
	case err != nil:
		return nil, Describe(src.Path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s: %w", src.Path, unix.EISDIR)
	case info.Mode()&fs.ModeNamedPipe != 0:
		return openStream(ctx, src.Path, func() (io.ReadCloser, error) { return os.Open(src.Path) })
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s: is a device or socket, not a file", src.Path)
	}
	// O_NONBLOCK, in case a FIFO has just taken the file's place.
	f, err := os.OpenFile(src.Path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, Describe(src.Path, err)
	}
	return FromFile(ctx, src.Path, f)
}

// FromFile is Open for a regular file that is open already. It takes f over.
func FromFile(ctx context.Context, name string, f *os.File) (*Input, error) {
	in, err := load(name, f)
	if err != nil {
		return nil, err
	}
	return decompress(ctx, in)
}

// load reads or maps f, which it takes over.
func load(name string, f *os.File) (*Input, error) {
	in := &Input{Name: name}
	var err error
	if in.Info, err = f.Stat(); err == nil && in.Info.Size() >= mapFrom {
		if in.Data, err = unix.Mmap(int(f.Fd()), 0, int(in.Info.Size()), unix.PROT_READ, unix.MAP_SHARED); err == nil {
			in.mapped = f
			return in, nil
		}
	} else if err == nil {
		in.Data = make([]byte, in.Info.Size())
		if _, err = f.ReadAt(in.Data, 0); errors.Is(err, io.EOF) {
			err = errShrank
		}
	}
	f.Close()
	if err != nil {
		return nil, Describe(name, err)
	}
	return in, nil
}

// Close releases Data.
func (in *Input) Close() error {
	data, f := in.Data, in.mapped
	in.Data, in.mapped = nil, nil
	if f == nil {
		return nil
	}
	return errors.Join(unix.Munmap(data), f.Close())
}

// IsPlainFile reports whether other programs find the same bytes at in.Name.
func (in *Input) IsPlainFile() bool { return !in.spooled }

// Perm returns the widest permissions that a file made from in may have.
func (in *Input) Perm() fs.FileMode {
	if in.Info == nil {
		return 0o600
	}
	return in.Info.Mode().Perm() & 0o666
}

var errShrank = errors.New("the file shrank while it was read; run again once it is left alone, or work on a copy")

// Verify returns an error if the file has shrunk since it was opened. What was
// read from it may then have been zeros. Growth is harmless.
func (in *Input) Verify() error {
	if in.mapped == nil {
		return nil
	}
	info, err := in.mapped.Stat()
	if err == nil && info.Size() < int64(len(in.Data)) {
		err = errShrank
	}
	return Describe(in.Name, err)
}

// VerifyAll returns the first error of [Input.Verify].
func VerifyAll(inputs []*Input) error {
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
			err = errors.New("an input changed or became unreadable while it was read")
		} else if thrown != nil {
			panic(thrown)
		}
	}()
	return work()
}

// Describe puts name in front of err, in place of the system call and path
// that it may carry. It keeps nil.
func Describe(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
