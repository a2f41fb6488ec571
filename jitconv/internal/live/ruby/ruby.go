// Package ruby reads the frames of a running CRuby from outside, with their classes, methods and lines.
//
// Each fiber has an execution context, which points to an array of control frames. Few builds export a way to
// those contexts, so the reader finds them among the registers and on the native stack of a sample.
package ruby

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Runtime is Ruby's row in the list of readers.
var Runtime = &live.Runtime{
	Engine: runtimes.Ruby, Signature: "ruby_init_loadpath", Learn: learn,
	Prefixes:  slices.Concat([]string{versionSymbol, dataSymbol, objectSymbol}, loopPrefixes),
	Otherwise: "start it with jitconv record --runtime ruby, which names what YJIT compiles",
}

const (
	versionSymbol = "ruby_version"
	// dataSymbol is an exported variable that lies near the table of names.
	dataSymbol = "OnigDefaultSyntax"
	// objectSymbol is 0 until Ruby has started.
	objectSymbol = "rb_cObject"
)

// loopPrefixes are the functions that run the frames up to an entry. A stripped binary lacks both from 3.3 on.
var loopPrefixes = []string{"rb_vm_exec", "vm_exec_core"}

// An interpreter is the Ruby in one process.
type interpreter struct {
	*offsets
	// names is the address of the variable that points to the names of all IDs.
	names uint64
	loop  *interval.Set
	// guess is nil unless a reading has had to show which tags are the loop's.
	guess atomic.Pointer[loopGuess]
	// functions holds a *function for each functionKey that has been seen.
	functions sync.Map
}

var _ live.HeapReader = (*interpreter)(nil)

// Attach implements [live.Layout].
func (o *offsets) Attach(p *live.Process) (live.Reader, error) {
	in := &interpreter{offsets: o, loop: p.CodeOf(isLoop)}
	heap := objects{offsets: o, r: remote.Reader{Memory: p.Memory}}
	hasStarted := heap.r.Pointer(p.Address(objectSymbol)) != 0
	if in.names = heap.findNames(p.Address(dataSymbol)); in.names != 0 {
		return in, nil
	}
	if !hasStarted {
		return nil, live.ErrStarting
	}
	return nil, fmt.Errorf("%w: its table of names was not found", live.ErrLayout)
}

// isLoop reports whether a symbol names one of the loop's functions, or the cold part of one.
func isLoop(name string) bool {
	function, _, _ := strings.Cut(name, ".")
	return slices.Contains(loopPrefixes, function)
}

// Owns implements [live.Reader].
func (in *interpreter) Owns(pc uint64) bool { return in.loop.Contains(pc) }

// Follow implements [live.HeapReader]. A thread is known by its stack, since Ruby may move it to another tid.
func (in *interpreter) Follow(int) live.ThreadReader {
	return &thread{in: in, objects: objects{offsets: in.offsets, names: in.names}, sightings: map[call]sighting{}}
}
