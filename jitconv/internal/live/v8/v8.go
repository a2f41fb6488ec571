// Package v8 reads a running Node from outside: its functions with their lines, inlined calls and scripts, and
// its frames.
//
// Node exports the places of V8's fields for debuggers, as constants whose names start with "v8dbg_". So one
// decoder serves all versions. The few places that are not exported are assumed, and checked on the first functions.
//
// The collector moves and frees what a frame refers to, and the reader only looks some milliseconds after a
// sample. A frame is therefore known by its code or its bytecode, which live long. Its closure, which may be gone
// at once, is only a witness. A frame that cannot be confirmed gets a mark, and never a guess.
package v8

import (
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Runtime is Node's row in the list of readers.
var Runtime = &live.Runtime{
	Engine: runtimes.V8, Signature: constantPrefix + "HeapObjectTag", Learn: learn,
	Prefixes:  []string{constantPrefix, builtinPrefix, bytecodeSizesSymbol},
	Otherwise: otherwise,
}

const otherwise = "have jitconv start it with --runtime node, which turns its log on"

// A reader reads all isolates of one process.
type reader struct {
	*layout
	process     *live.Process
	frameRecord *unwind.Rule

	// pages and functionIn hold what has been read since the time looked. functionIn
	// has the SharedFunctionInfo that each closure points to.
	pages      *remote.Cache
	functionIn map[object]object
	looked     uint64
	batch      remote.Batch
	word       [remote.WordSize]byte

	// known holds the latest code that was found at each address, and logged the latest that the dump has there.
	known   *codeIndex
	logged  *interval.Tree[*code]
	scripts scripts
	modules wasmModules
	// callers says what kind of frame the builtin has that each return address lies in, once that is known.
	callers map[uint64]callerKind
	// barren holds the pages of generated code that are not V8's, with the time at which that was found.
	barren map[uint64]uint64
}

// Attach implements [live.Layout].
func (l *layout) Attach(p *live.Process) (live.Reader, error) {
	if p.Untabled.Len() < fewestBuiltinBytes {
		return nil, errors.New("jitconv cannot find its builtins")
	}
	return &reader{
		layout: l, process: p, frameRecord: unwind.ForRecord(p.Machine, p.Machine.ABI.Record),
		pages: remote.NewCache(p.Memory), functionIn: map[object]object{},
		known: newCodeIndex(), logged: interval.NewTree[*code](),
		callers: map[uint64]callerKind{}, barren: map[uint64]uint64{},
	}, nil
}

// Owns implements [live.Reader].
func (r *reader) Owns(pc uint64) bool {
	place := r.process.Locate(pc)
	return place.IsGenerated || r.process.Untabled.Contains(place.InBinary)
}

// lookAfter makes sure that whatever is read from now on shows the heap as it was after a time.
func (r *reader) lookAfter(time uint64) {
	if r.looked < time {
		r.pages.Empty()
		clear(r.functionIn)
		r.looked = max(r.process.Log.Now(), time)
	}
}

// traitsOf returns those of a function in a tier.
func traitsOf(tier runtimes.Tier) dump.Traits { return dump.Traits{Runtime: runtimes.V8, Tier: tier} }
