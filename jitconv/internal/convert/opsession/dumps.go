package opsession

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

var errLocked = errors.New("skipped, because its writer holds it locked; run again later")

// openDump follows no symbolic link: the dump directory is open to all, and the
// converter often runs as root.
func openDump(path string) (*os.File, fs.FileInfo, error) {
	f, err := files.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK)
	if errors.Is(err, unix.ELOOP) {
		return nil, nil, diag.Errorf(diag.ErrRefused, "refused, because it is a symbolic link")
	} else if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = diag.Errorf(diag.ErrRefused, "refused, because it is not a regular file")
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// snapshot opens a dump between two records. The agent locks it for each record
// and only appends, so the length seen under the lock stays good without it.
func snapshot(ctx context.Context, path string) (*files.Content, error) {
	f, _, err := openDump(path)
	if err != nil {
		return nil, diag.InFile(path, err)
	}
	defer f.Close()
	if err := acquire(ctx, int(f.Fd())); err != nil {
		return nil, diag.InFile(path, err)
	}
	defer unix.Flock(int(f.Fd()), unix.LOCK_UN) // a mapping of the file would keep the lock
	return files.FromFile(ctx, path, f)
}

func acquire(ctx context.Context, fd int) error {
	const tries, pause = 100, 5 * time.Millisecond
	for range tries {
		if err := unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return errLocked
}

// remove deletes a dump, if that loses nothing.
func remove(path string, converted fs.FileInfo, outputs []string, onlyOwn bool) error {
	for _, output := range outputs {
		if err := errors.Join(syncFile(output), syncFile(filepath.Dir(output))); err != nil {
			return err
		}
	}
	f, info, err := openDump(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if onlyOwn && files.Owner(info) != os.Geteuid() {
		return errors.New("it belongs to another user")
	}
	if open, err := files.OpenElsewhere(f); err != nil {
		return fmt.Errorf("there is no telling whether a process has it open (%w)", err)
	} else if open {
		return errors.New("a process has it open")
	}
	if info, err = f.Stat(); err != nil {
		return err
	} else if !os.SameFile(info, converted) || info.Size() != converted.Size() {
		return errors.New("it has changed since it was converted")
	}
	return files.Remove(path)
}

func syncFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
