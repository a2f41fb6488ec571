// Package cpython reads the frames of a running CPython from outside, with their functions and lines.
//
// The way to a thread's frames starts at _PyRuntime, which lists the interpreters. Each of those lists the
// states of its threads, and a state points to its innermost frame.
package cpython

import (
	"slices"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Runtime is CPython's row in the list of readers.
var Runtime = &live.Runtime{
	Engine: runtimes.CPython, Signature: "PyEval_EvalCode", Learn: learn,
	Prefixes:  slices.Concat([]string{runtimeSymbol, versionSymbol}, loopPrefixes, newSymbols[:]),
	Otherwise: "start it with jitconv record --runtime python, which works from 3.12 on",
}

const runtimeSymbol, versionSymbol = "_PyRuntime", "Py_Version"

// loopPrefixes start the names of the functions that run bytecode: the loop, the instructions of a build
// that dispatches by tail calls, and the way into the JIT's code.
var loopPrefixes = []string{"_PyEval_EvalFrameDefault", "_TAIL_CALL_", "_PyJIT_Entry"}

// An interpreter is the CPython in one process.
type interpreter struct {
	*layout
	// runtime is the address of _PyRuntime.
	runtime uint64
	loop    *interval.Set
	// functions holds a *function for the address of each code object that has been seen.
	functions sync.Map
}

var _ live.HeapReader = (*interpreter)(nil)

// Attach implements [live.Layout].
func (l *layout) Attach(p *live.Process) (live.Reader, error) {
	return &interpreter{layout: l, runtime: p.Address(runtimeSymbol), loop: p.CodeOf(isLoop)}, nil
}

// isLoop reports whether a symbol names a function that runs bytecode.
func isLoop(name string) bool {
	return slices.ContainsFunc(loopPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Owns implements [live.Reader].
func (in *interpreter) Owns(pc uint64) bool { return in.loop.Contains(pc) }

// Follow implements [live.HeapReader].
func (in *interpreter) Follow(tid int) live.ThreadReader {
	return &thread{interpreter: in, tid: uint64(tid), newest: map[uint64]uint64{}}
}
