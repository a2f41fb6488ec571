// Package hotspot reads a running JVM from outside: its code, the methods and lines behind
// that, and its frames. It only reads, and takes nothing that it reads on trust.
//
// HotSpot exports tables for debuggers that give the place of each field in its own objects.
// All offsets come from those, so one decoder serves JDK 8 and later.
package hotspot

import (
	"errors"
	"fmt"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

var (
	// ErrStarting says that the JVM has generated no code yet.
	ErrStarting = errors.New("it has not started yet")
	// ErrUnknownTables says that it does not describe itself in a known way.
	ErrUnknownTables = errors.New("its tables are not those of a HotSpot that jitconv knows")
)

// A Process is one that has loaded libjvm.so.
type Process struct {
	Memory  Memory
	Machine *arch.Machine
	// Exports holds the addresses of that library's variables that start with [ExportPrefix].
	Exports map[string]uint64
	// Now returns the time on the samples' clock, and Start is one before the first sample.
	Now   func() uint64
	Start uint64
}

// A VM is a JVM that is being read. It is not safe for concurrent use.
type VM struct {
	// Log takes its code, and must be set before any other use.
	Log Log

	memory  Memory
	now     func() uint64
	layout  *layout
	machine *machine
	heaps   []heap
	// callStubReturn is the return address of a Java frame that native code has called.
	callStubReturn uint64
	// methodEntries is read at its first use, when the interpreter is sure to be complete.
	methodEntries func() *interval.Set

	// blobs holds what was in the code cache at the last look, and former what was there before.
	blobs, former *interval.Tree[*blob]
	unlogged      []*blob
	blobNames     map[uint64]string
	// scanned is when the last scan began.
	scanned uint64
	// methods holds them by their own addresses, and interpreted the logged ones by their bytecodes'.
	methods     map[uint64]*method
	interpreted *interval.Tree[*method]
	marks       map[Mark]bool
	// classes holds the pages with methods that have been read since classesRead.
	classes     *pageCache
	classesRead uint64

	pieces []Piece
	buffer []byte
}

// Supports reports whether JVMs on a machine can be read.
func Supports(m *arch.Machine) bool { return newMachine(m, 0) != nil }

// Open starts to read a JVM on such a machine.
func Open(p Process) (*VM, error) {
	r := &reader{memory: newPageCache(p.Memory)}
	t := readTables(r, p.Exports)
	if r.failed {
		return nil, ErrUnknownTables
	}
	l, err := readLayout(r, t)
	if err != nil {
		return nil, err
	}
	vm := &VM{
		memory: p.Memory, now: p.Now, layout: l, machine: newMachine(p.Machine, l.version), scanned: p.Start,
		blobs: interval.NewTree[*blob](), former: interval.NewTree[*blob](), blobNames: map[uint64]string{},
		methods: map[uint64]*method{}, interpreted: interval.NewTree[*method](), marks: map[Mark]bool{},
		classes: newPageCache(p.Memory),
	}
	if vm.callStubReturn = r.number(0, l.callStubReturn); vm.callStubReturn == 0 {
		return nil, ErrStarting
	}
	r = vm.reader()
	if vm.heaps = l.heap.readHeaps(r); r.failed || !vm.Holds(vm.callStubReturn) {
		return nil, fmt.Errorf("%w: its code cache makes no sense", ErrUnknownTables)
	}
	vm.methodEntries = sync.OnceValue(func() *interval.Set {
		return l.codelets.methodEntries(&reader{memory: newPageCache(p.Memory)})
	})
	return vm, nil
}

func (vm *VM) reader() *reader { return &reader{memory: vm.memory} }

// HasEnded reports whether the JVM's memory is gone.
func (vm *VM) HasEnded() bool {
	return vm.reader().number(0, vm.layout.callStubReturn) != vm.callStubReturn
}

// HasExactInlining reports whether its compilers describe all code, and not only that at calls and safepoints.
func (vm *VM) HasExactInlining() bool {
	return vm.layout.flags.isSet(&reader{memory: newPageCache(vm.memory)}, "DebugNonSafepoints")
}

// A Mark is a frame that stands for missing ones.
type Mark uint8

const (
	// Unmounted stands for those that a virtual thread had when it last yielded.
	Unmounted Mark = iota
	// TooDeep stands for those beyond a sample's copy of the stack.
	TooDeep
)

// Mark returns the return address for a mark. It lies in the header of the cache's first block, where no code can.
func (vm *VM) Mark(m Mark, time uint64) uint64 {
	const size = 2
	addr := vm.heaps[0].Lo + size*uint64(m)
	if !vm.marks[m] {
		vm.marks[m] = true
		name := [...]string{Unmounted: "[earlier frames of a virtual thread]", TooDeep: "[deeper than the stack copy]"}[m]
		vm.Log.Load(&dump.Observed{Range: interval.Range{Lo: addr, Hi: addr + size}, Name: name, Time: time})
	}
	return addr + 1
}
