//go:build !linux

package files

import (
	"errors"
	"io/fs"
	"os"
)

func createUnnamed(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func nameFile(*os.File, string) error { return errors.ErrUnsupported }

// OpenElsewhere reports whether f's file is open other than as f. Only Linux
// can tell.
func OpenElsewhere(*os.File) (bool, error) { return false, errors.ErrUnsupported }
