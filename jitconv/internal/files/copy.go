package files

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// LinkOrCopy makes the file at from appear at to, unless something is there
// already.
func LinkOrCopy(ctx context.Context, from, to string) error { return transfer(ctx, from, to, true) }

// Copy is LinkOrCopy for a file that may yet change.
func Copy(ctx context.Context, from, to string) error { return transfer(ctx, from, to, false) }

// transfer keeps the holes in a copy, and does not read them.
func transfer(ctx context.Context, from, to string, mayLink bool) error {
	in, err := OpenFile(from, os.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer in.Close()
	target, err := resolve(to, false)
	if err != nil {
		return diag.Cannot("write", to, err)
	}
	defer target.close()
	if _, err := os.Lstat(to); err == nil || mayLink && giveName(in, target) == nil {
		return nil
	}
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := Create(Output{Path: to}, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer out.Close()
	for offset := int64(0); offset < info.Size() && ctx.Err() == nil; {
		start, end := nextData(in, offset, info.Size())
		if _, err := io.Copy(io.NewOffsetWriter(out, start), io.NewSectionReader(in, start, end-start)); err != nil {
			return err
		}
		offset = end
	}
	return out.Commit(ctx)
}

// nextData returns the next stretch of a file that is no hole, or at least its last byte.
func nextData(f *os.File, offset, size int64) (start, end int64) {
	start, err := f.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size - 1, size
	} else if err != nil { // the file system cannot tell
		return offset, size
	}
	if end, err = f.Seek(start, unix.SEEK_HOLE); err != nil || end <= start {
		end = size
	}
	return start, end
}

// Duplicate returns a second descriptor of an open file, to be closed by itself.
func Duplicate(f *os.File) (*os.File, error) {
	descriptor, err := unix.FcntlInt(f.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "dup", Path: f.Name(), Err: err}
	}
	return os.NewFile(uintptr(descriptor), f.Name()), nil
}

// Symlink makes path a symbolic link to target, in the place of any that is there.
func Symlink(target, path string) error {
	link, err := resolve(path, false)
	if err != nil {
		return diag.Cannot("write", path, err)
	}
	defer link.close()
	temporary := temporaryName()
	if err := unix.Symlinkat(target, link.dir, temporary); err != nil {
		return diag.Cannot("write", path, err)
	}
	defer unix.Unlinkat(link.dir, temporary, 0) // it is gone if it was renamed
	return diag.Cannot("write", path, unix.Renameat(link.dir, temporary, link.dir, link.name))
}
