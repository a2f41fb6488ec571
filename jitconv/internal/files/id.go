package files

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// An ID is the same for all paths that lead to one file.
type ID struct{ Device, Inode uint64 }

// IDOf returns the ID of a file on disk.
func IDOf(info fs.FileInfo) ID {
	stat := info.Sys().(*syscall.Stat_t)
	return ID{uint64(stat.Dev), stat.Ino}
}

// IsAt reports whether a path leads to an open file.
func IsAt(f *os.File, path string) bool {
	opened, openedErr := f.Stat()
	named, namedErr := os.Stat(path)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

// Owner returns the user that a file on disk belongs to.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// HasOtherNames reports whether a file on disk has more than one hard link.
func HasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

// IsTrusted reports whether a user is root or the caller.
func IsTrusted(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// UserName returns what messages call a user.
func UserName(uid int) string {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return fmt.Sprintf("user %s (uid %d)", u.Username, uid)
	}
	return fmt.Sprintf("uid %d", uid)
}
