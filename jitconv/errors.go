package jitconv

import (
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// Errors belong to these classes, which [errors.Is] tells apart. One from the
// system matches [io/fs.ErrNotExist] and its like, and the use of a closed [Dump]
// matches [io/fs.ErrClosed].
var (
	// ErrFormat is for a file that is not in a format that the call reads.
	ErrFormat = diag.ErrFormat
	// ErrDamaged is for a file in such a format, of which nothing can be saved.
	ErrDamaged = diag.ErrDamaged
	// ErrUnsupported is for a kind of recording, or a version, that is known and refused.
	ErrUnsupported = diag.ErrUnsupported
	// ErrLimit is for an input past a limit in docs/formats.md.
	ErrLimit = diag.ErrLimit
	// ErrChanged is for an input that shrank or changed while it was read.
	ErrChanged = diag.ErrChanged
	// ErrNoSymbols is for an input that leaves no symbol to write.
	ErrNoSymbols = diag.ErrNoSymbols
	// ErrNoTimes is for a question of time to a file whose times cannot answer it.
	ErrNoTimes = diag.ErrNoTimes
	// ErrRefused is for a path that is not safe to use, such as an output that is an input.
	ErrRefused = diag.ErrRefused
	// ErrSkipped is for a file in a tree that is left out on purpose, such as a FIFO or a zip file.
	ErrSkipped = files.ErrSkipped
)

// A FileError is an error that concerns one file; [errors.As] finds it. Its fields are:
//
//	Op     string // what could not be done, such as "write"; empty for reading
//	File   string
//	Offset int64  // where the fault lies in the decompressed file, or 0
//	Err    error
type FileError = diag.FileError
