// Package runtimes describes the JIT runtimes that jitconv knows, one row each:
// how to recognise one, how it spells names, and how to turn its log on.
package runtimes

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Runtime is a JIT, as one program embeds it.
type Runtime struct {
	// Engine names the JIT. Several programs may share one.
	Engine string
	// Logging says how to make it write a dump or a map, or that nothing does.
	Logging string
	// Switch is nil if no variable turns its log on.
	Switch *Switch
	// Callers says how to get more callers than -g alone gives.
	Callers string
	// Flushing says how to keep the end of its log when it is killed.
	Flushing string
	// Trampolines is set if its functions are only ever seen as callers, above
	// an interpreter that may have no frame pointers.
	Trampolines bool
	// Frameless is set if frame pointers will not do for its stacks. Framed is set if its generated
	// code keeps a frame record at the frame pointer, on every machine.
	Frameless, Framed bool
	// IsOpaque is set if it hides what the reader of its engine needs.
	IsOpaque bool
	// HeldFrequency is 0 unless its frames lie on the heap. jitconv record then reads them so often in a second,
	// which costs a usual program a few percent of its time.
	HeldFrequency int
	// OwnStacks is set if its stacks start in generated code.
	OwnStacks bool

	hides hiding
	// program matches the base name of its executable or library.
	program pattern
	syntax  syntax
	// function matches the names of its functions.
	function pattern
	// stub matches those of them that are the runtime's own, and not the program's.
	stub pattern
	// idle matches the innermost functions of a pool's thread that waits for its next task, one on each line.
	idle pattern
	// oddStubs is set if it also has stubs with any kind of name.
	oddStubs bool
	// shapes takes those names apart. The first that matches counts.
	shapes []shape
	// label shortens them, or returns "".
	label func(Function) string
	roles roles
	tiers tiers
	// dumpName matches the names of its dumps, if they are not jit-PID.dump.
	// The first group is the pid.
	dumpName pattern
	// alwaysBiased is set if every version adds [LineBias].
	alwaysBiased bool
	// movable matches the functions that its map may misname, since that map is a
	// snapshot, and not a log.
	movable pattern
	// falseLines lists how the names start whose line rows hold no code offsets.
	falseLines []string
	// keepsCode is set if it never puts new code where other code was.
	keepsCode bool
}

// A hiding is a way in which a runtime keeps the program's functions out of its stacks.
type hiding struct {
	what string
	// in matches the name of a file that is mapped where that happens. It is nil if it always does.
	in pattern
	// onlyFromPointers is set if unwinding finds them.
	onlyFromPointers bool
}

// HiddenFrames says which functions are missing from the stacks of a process with these files, or is "".
func (r *Runtime) HiddenFrames(programs []string, isUnwound bool) string {
	if r.hides.in != nil && !slices.ContainsFunc(programs, r.hides.in.matches) || r.hides.onlyFromPointers && isUnwound {
		return ""
	}
	return r.hides.what
}

// A pattern is a regular expression that is compiled at its first use.
type pattern func() *regexp.Regexp

func re(expression string) pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// matches reports whether the pattern occurs in text. A nil pattern matches nothing.
func (p pattern) matches(text string) bool { return p != nil && p().MatchString(text) }

// GuessEngine returns the engine that most of the function names look like, or "".
func GuessEngine(functions []string) string {
	best, bestVotes := "", 0
	for _, r := range table {
		votes := 0
		for _, name := range functions {
			if r.function.matches(name) {
				votes++
			}
		}
		if votes > bestVotes {
			best, bestVotes = r.Engine, votes
		}
	}
	return best
}

// find returns the first runtime that passes a test, or nil.
func find(test func(*Runtime) bool) *Runtime {
	if i := slices.IndexFunc(table, test); i >= 0 {
		return table[i]
	}
	return nil
}

// OfFunction returns the runtime whose names look like a function's, or nil.
func OfFunction(name string) *Runtime {
	if strings.HasPrefix(name, "JS:") { // which spares most names of all a pattern
		return ofEngine(V8)
	}
	return find(func(r *Runtime) bool { return r.function.matches(start(name)) })
}

// IsStub reports whether one of r's functions is the runtime's own, and not the program's.
func (r *Runtime) IsStub(function string) bool {
	return r.stub.matches(start(function))
}

// AwaitsWork reports whether a stack is that of a pool's thread which waits for its next task.
// It takes the names of the functions that a runtime has compiled, innermost first.
func AwaitsWork(functions []string) bool {
	const telling = 12
	innermost := strings.Join(functions[:min(len(functions), telling)], "\n")
	return slices.ContainsFunc(table, func(r *Runtime) bool { return r.idle.matches(innermost) })
}

// HasHeapFrames reports whether jitconv record reads an engine's frames from the heap.
func HasHeapFrames(engine string) bool { return ofEngine(engine).HeldFrequency > 0 }

// LowestHeldFrequency returns the frequency that suits any runtime whose frames lie on the heap.
func LowestHeldFrequency() int {
	lowest := math.MaxInt
	for _, r := range table {
		lowest = min(lowest, cmp.Or(r.HeldFrequency, lowest))
	}
	return lowest
}

// HasOddStubs reports whether an engine also has stubs with any kind of name.
func HasOddStubs(engine string) bool {
	return slices.ContainsFunc(table, func(r *Runtime) bool { return r.oddStubs && r.Engine == engine })
}

// start returns as much of a name as tells its kind.
func start(name string) string { return name[:min(len(name), 1024)] }

// IsFramed reports whether a function is one of a runtime that always keeps frame records.
func IsFramed(function string) bool {
	return slices.ContainsFunc(table, func(r *Runtime) bool { return r.Framed && r.function.matches(start(function)) })
}

// WritesSnapshots reports whether r only writes its map when it is asked to. r may be nil.
func (r *Runtime) WritesSnapshots() bool { return r != nil && r.movable != nil }

// IsMovable reports whether a function in a map may have been elsewhere, or another in
// its place, before and after the moment at which that map was written.
func IsMovable(function string) bool {
	return slices.ContainsFunc(table, func(r *Runtime) bool { return r.movable.matches(start(function)) })
}

// KeepsCode reports whether the runtime of a function never reuses an address.
func KeepsCode(function string) bool {
	r := OfFunction(function)
	return r != nil && r.keepsCode
}

// HasFalseLines reports whether the line rows of a function are useless.
func HasFalseLines(function string) bool {
	startsName := func(prefix string) bool { return strings.HasPrefix(function, prefix) }
	return slices.ContainsFunc(table, func(r *Runtime) bool { return slices.ContainsFunc(r.falseLines, startsName) })
}

// MayHaveSnapshots reports whether a process with these programs is a JVM, embeds one, or
// is of no known runtime.
func MayHaveSnapshots(programs []string) bool {
	return OfPrograms(programs) == nil || HasJVM(programs)
}

// HasJVM reports whether a process with these programs is a JVM, or embeds one.
func HasJVM(programs []string) bool {
	return slices.ContainsFunc(programs, ofEngine(JVM).program.matches)
}

// OfPrograms returns the runtime of a process, or nil, given the base names of the files that it mapped.
func OfPrograms(programs []string) *Runtime {
	for _, program := range programs {
		if r := find(func(r *Runtime) bool { return r.program.matches(program) }); r != nil {
			return r
		}
	}
	return nil
}

// AddsLineBias reports whether the runtime of a function always adds [LineBias] to its rows' addresses.
func AddsLineBias(function string) bool {
	r := OfFunction(function)
	return r != nil && r.alwaysBiased
}
