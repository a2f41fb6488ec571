package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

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
	// A file system without locks goes without.
	for ctx.Err() == nil && errors.Is(unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		time.Sleep(pause)
	}
	opened, err := dir.Stat()
	if current, statErr := os.Stat(path); err == nil && statErr == nil && os.SameFile(opened, current) && ctx.Err() == nil {
		return dir, nil
	}
	dir.Close()
	return nil, cmp.Or(err, ctx.Err())
}
