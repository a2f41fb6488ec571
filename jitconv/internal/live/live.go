// Package live says what a reader of a running runtime is, and holds what all readers share.
//
// A reader works in three steps. It learns the [Layout] of a binary, once. It attaches to each
// [Process] that has loaded that binary. It then walks the runtime's frames in each sample's
// [Stack], and writes the code that it meets to the process's [Log]. A reader knows nothing of
// perf or of files, and takes nothing that it reads on trust.
package live

import (
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

var (
	// ErrStarting says that a runtime is not ready to be read yet.
	ErrStarting = errors.New("it has not started yet")
	// ErrLayout says that a runtime keeps its objects in a way that its reader does not know.
	ErrLayout = errors.New("jitconv does not know this version's layout")
)

// A Runtime is one that can be read from outside.
type Runtime struct {
	// Engine is its name in the package runtimes.
	Engine string
	// Signature is a symbol that only this runtime's binary exports.
	Signature string
	// Prefixes start the names of the symbols that the reader needs. A stripped binary has only its exports.
	Prefixes []string
	// Otherwise tells the user how to get names where the runtime cannot be read.
	Otherwise string
	// Learn finds a binary's layout. It may look at the first process that has loaded the binary.
	Learn func(*Process) (Layout, error)
}

// Symbols holds the addresses of a binary's variables and functions, as the file gives them.
type Symbols = map[string]interval.Range

// A Layout is what a reader has learned of one binary.
type Layout interface {
	Attach(*Process) (Reader, error)
}

// A Process is one that has loaded a runtime's binary.
type Process struct {
	Memory  remote.Memory
	Machine *arch.Machine
	// Symbols holds those that the reader has asked for. Base is what the loader has added to their addresses.
	Symbols Symbols
	Base    uint64
	// Untabled is the longest stretch of the binary's code that has no unwind table, in the file's addresses.
	Untabled interval.Range
	// Locate says where an address lies at the time of the current sample.
	Locate func(addr uint64) Place
	// Log takes the process's code, and has the samples' clock.
	Log *Log
	// Tell gives the user a remark, once for all processes. The text follows the words "process PID".
	Tell func(remark string)
	// Warn says that the runtime has turned out not to be readable, and what to do instead.
	Warn func(cause error)
}

// A Place says what code lies at an address. The zero value is that of all else.
type Place struct {
	// InBinary is the file's address for code in the runtime's binary, which may be mapped several times.
	InBinary uint64
	// IsGenerated is set for executable memory that belongs to no file.
	IsGenerated bool
	// IsShared is set for generated code in memory that processes share.
	IsShared bool
	// IsLogged is set for generated code if the runtime also writes a dump of its own.
	IsLogged bool
}

// Address returns where the process has a symbol, or 0.
func (p *Process) Address(symbol string) uint64 {
	if at, exists := p.Symbols[symbol]; exists {
		return p.Base + at.Lo
	}
	return 0
}

// CodeOf returns where the process has the symbols whose names match.
func (p *Process) CodeOf(matches func(name string) bool) *interval.Set {
	code := interval.NewSet()
	for name, at := range p.Symbols {
		if matches(name) {
			code.Add(interval.Range{Lo: p.Base + at.Lo, Hi: p.Base + at.Hi})
		}
	}
	return code
}

// A Reader reads one runtime in one process. Each is either a [StackReader] or a [HeapReader].
type Reader interface {
	// Owns reports whether the frame at an address is the runtime's.
	Owns(pc uint64) bool
}

// A StackReader walks frames that lie on the native stack. It is not safe for concurrent use.
type StackReader interface {
	Reader
	// Walk adds the frames from the stack's cursor on, as long as they are the reader's. It returns
	// [unwind.More] with the cursor at the native frame that has called them.
	Walk(*Stack) unwind.End
}

// A Scanner is a Reader that looks over the runtime's code now and then. That tells it when an
// address has been reused, also by code that no sample has hit.
type Scanner interface {
	Scan()
}

// A Surveyor is a Reader that can log all machine code, and not only that of the samples.
// A survey costs too much for a recording.
type Surveyor interface {
	// Survey logs the code that is now in a process's anonymous, executable mappings.
	Survey(generated []interval.Range)
}
