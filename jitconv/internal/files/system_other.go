//go:build !linux

package files

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_RDONLY

func isInProc(int) bool { return false }

func createUnnamed(int, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func giveName(*os.File, entry) error { return errors.ErrUnsupported }

// OpenElsewhere reports whether f's file is open other than as f. Only Linux
// can tell.
func OpenElsewhere(*os.File) (bool, error) { return false, errors.ErrUnsupported }
