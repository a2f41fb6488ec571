package files

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// searchOnly opens a directory without the right to list it.
const searchOnly = unix.O_PATH

func isInProc(dir int) bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(dir, &stat) == nil && stat.Type == unix.PROC_SUPER_MAGIC
}

// createUnnamed creates a file in a directory that has no name yet, so that not even
// SIGKILL can leave it behind. Not every file system can.
func createUnnamed(dir int, perm fs.FileMode) (*os.File, error) {
	f, err := entry{dir, "."}.open("", os.O_RDWR|unix.O_TMPFILE, perm)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(procPath(f)); err != nil { // giveName needs /proc
		f.Close()
		return nil, err
	}
	return f, nil
}

func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }

// giveName adds a name to an open file. It fails if that name is taken.
func giveName(f *os.File, at entry) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(f), at.dir, at.name, unix.AT_SYMLINK_FOLLOW)
}

// OpenElsewhere reports whether f's file is open other than as f, in any
// process. The kernel grants a write lease only if it is not.
func OpenElsewhere(f *os.File) (bool, error) {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if errors.Is(err, unix.EAGAIN) {
		return true, nil
	}
	if err == nil {
		_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return false, err
}
