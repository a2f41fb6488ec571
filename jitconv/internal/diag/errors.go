package diag

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// The classes of error. The public package explains each.
var (
	ErrFormat      = errors.New("not in a format that this call reads")
	ErrDamaged     = errors.New("damaged beyond use")
	ErrUnsupported = errors.New("not supported")
	ErrLimit       = errors.New("past a limit")
	ErrChanged     = errors.New("changed while it was read")
	ErrNoSymbols   = errors.New("no symbols")
	ErrNoTimes     = errors.New("no usable times")
	ErrRefused     = errors.New("refused as unsafe")
)

// ErrNoMatch is for an input that has none of the samples which the user has selected.
var ErrNoMatch = errors.New("no sample matches")

// A classified error has a message of its own, and belongs to a class.
type classified struct {
	error
	class error
}

func (c classified) Unwrap() []error { return []error{c.class, c.error} }

// Errorf is [fmt.Errorf] for an error of a class.
func Errorf(class error, format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), class}
}

// A FileError is an error that concerns one file.
type FileError struct {
	// Op is what could not be done, such as "write". It is empty for reading.
	Op   string
	File string
	// Offset is where the fault lies in the decompressed file, or 0.
	Offset int64
	Err    error
}

func (e *FileError) Error() string {
	where := e.File
	if e.Op != "" {
		where = "cannot " + e.Op + " " + where
	}
	if e.Offset > 0 {
		where += fmt.Sprintf(": offset %d", e.Offset)
	}
	return where + ": " + e.Err.Error()
}

func (e *FileError) Unwrap() error { return e.Err }

// AtOffset says where err lies. [InFile] adds the file later.
func AtOffset(offset int, err error) error { return &FileError{Offset: int64(offset), Err: err} }

// InFile says which file err concerns. It keeps nil.
func InFile(name string, err error) error { return Cannot("", name, err) }

// Cannot is InFile for an operation other than reading. The name takes the place
// of the system call and path that err may carry.
func Cannot(op, name string, err error) error {
	located := &FileError{Op: op, File: name, Err: err}
	switch cause := err.(type) {
	case nil:
		return nil
	case *fs.PathError:
		located.Err = cause.Err
	case *os.LinkError:
		located.Err = cause.Err
	case *FileError:
		if cause.File == "" {
			located.Offset, located.Err = cause.Offset, cause.Err
		}
	}
	return located
}
