package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// TryLock locks a file until it is closed, unless another process holds the lock.
// On a file system without locks it always succeeds.
func TryLock(f *os.File) bool {
	return !errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// LockDir waits until no other process holds the lock on a directory. Closing the result
// releases it. It is nil, without an error, if the directory has been removed meanwhile.
func LockDir(ctx context.Context, path string) (*os.File, error) {
	const pause = 5 * time.Millisecond
	dir, err := OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for ctx.Err() == nil && !TryLock(dir) {
		time.Sleep(pause)
	}
	if ctx.Err() == nil && IsAt(dir, path) {
		return dir, nil
	}
	dir.Close()
	return nil, ctx.Err()
}
