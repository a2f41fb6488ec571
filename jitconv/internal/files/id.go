package files

import (
	"io/fs"
	"syscall"
)

// An ID is the same for all paths that lead to one file.
type ID struct{ Device, Inode uint64 }

// IDOf returns the ID of a file on disk.
func IDOf(info fs.FileInfo) ID {
	stat := info.Sys().(*syscall.Stat_t)
	return ID{uint64(stat.Dev), stat.Ino}
}
