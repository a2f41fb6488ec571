// Package files reads inputs through memory maps, and writes outputs
// atomically.
package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// An Input says where an input comes from: Reader if it is set, else Path.
type Input struct {
	Path   string
	Reader io.Reader
}

// Name returns what messages call the source.
func (s Input) Name() string { return cmp.Or(s.Path, "standard input") }

// A Content is the content of a file, decompressed, as it was when opened.
// Touch Data only within [Guard].
type Content struct {
	Name string
	Data []byte
	// Info is nil for a stream.
	Info fs.FileInfo
	// Damage is why decompression ended early, if it did.
	Damage error

	// mapped is set if Data is mapped memory.
	mapped  *mapping
	spooled bool
	// adopted holds the files that are read along with this one.
	adopted []*Content
}

// mapFrom is the size from which mapping a file is cheaper than reading it.
const mapFrom = 256 << 10

// Open opens a source. Streams and compressed files are spooled to a temporary
// file, so they cost no more memory than a plain one.
func Open(ctx context.Context, src Input) (*Content, error) {
	if src.Reader != nil {
		return openStream(ctx, src.Name(), func() (io.ReadCloser, error) { return io.NopCloser(src.Reader), nil })
	}
	info, err := os.Stat(src.Path)
	switch {
	case err != nil:
		return nil, diag.InFile(src.Path, err)
	case info.IsDir():
		return nil, diag.InFile(src.Path, unix.EISDIR)
	case info.Mode()&fs.ModeNamedPipe != 0:
		return openStream(ctx, src.Path, func() (io.ReadCloser, error) { return OpenFile(src.Path, os.O_RDONLY) })
	case !info.Mode().IsRegular():
		return nil, diag.InFile(src.Path, diag.Errorf(diag.ErrFormat, "is a device or socket, not a file"))
	}
	// O_NONBLOCK, in case a FIFO has just taken the file's place.
	f, err := OpenFile(src.Path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, diag.InFile(src.Path, err)
	}
	defer f.Close()
	return FromFile(ctx, src.Path, f)
}

// OpenRaw opens a regular file, and leaves it compressed if it is.
func OpenRaw(path string) (*Content, error) {
	// Even opening a FIFO would disturb its writer.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, diag.InFile(path, cmp.Or(err, errIrregular))
	}
	f, err := OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, diag.InFile(path, err)
	}
	defer f.Close()
	return load(path, f)
}

// FromFile is Open for a regular file that is open already. The caller closes f.
func FromFile(ctx context.Context, name string, f *os.File) (*Content, error) {
	in, err := load(name, f)
	if err != nil {
		return nil, err
	}
	return decompress(ctx, in)
}

// load reads or maps f.
func load(name string, f *os.File) (*Content, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, diag.InFile(name, err)
	}
	in := &Content{Name: name, Info: info}
	if info.Size() < mapFrom {
		in.Data = make([]byte, info.Size())
		err = readAt(f, in.Data, 0)
	} else if in.mapped, err = mapFile(f, int(info.Size())); err == nil {
		in.Data = in.mapped.data
	}
	if err != nil {
		return nil, diag.InFile(name, err)
	}
	return in, nil
}

// readAt fills b from a part of f that was there a moment ago.
func readAt(f *os.File, b []byte, offset int) error {
	_, err := f.ReadAt(b, int64(offset))
	if errors.Is(err, io.EOF) {
		return errShrank
	}
	return err
}

// Close releases Data.
func (in *Content) Close() error {
	for _, other := range in.adopted {
		other.Close()
	}
	mapped := in.mapped
	in.Data, in.mapped = nil, nil
	if mapped == nil {
		return nil
	}
	return unix.Munmap(mapped.data)
}

// Adopt makes another file part of this input: it is verified, kept from being written
// over, and closed with it.
func (in *Content) Adopt(other *Content) { in.adopted = append(in.adopted, other) }

// IsPlainFile reports whether other programs find the same bytes at in.Name.
func (in *Content) IsPlainFile() bool { return !in.spooled }

// Perm returns the widest permissions that a file made from in may have.
func (in *Content) Perm() fs.FileMode {
	if in.Info == nil {
		return 0o600
	}
	return in.Info.Mode().Perm() & 0o666
}

// IsPublic reports whether every user may read the file at a path.
func IsPublic(path string) bool {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	for needed := fs.FileMode(0o004); err == nil; path, needed = filepath.Dir(path), 0o001 {
		if info, err := os.Stat(path); err != nil || info.Mode()&needed == 0 {
			return false
		}
		if path == filepath.Dir(path) {
			return true
		}
	}
	return false
}
