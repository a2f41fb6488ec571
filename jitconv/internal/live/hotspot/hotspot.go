// Package hotspot reads a running JVM from outside: its code, the methods and lines behind
// that code, and its frames.
//
// HotSpot exports VMStructs, tables for debuggers that give the place of each field in its own
// objects. All offsets come from those tables, so one decoder serves JDK 8 and later.
package hotspot

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Runtime is the JVM's row in the list of readers.
var Runtime = &live.Runtime{
	Engine: runtimes.JVM, Signature: exportPrefix + "Structs", Prefixes: []string{exportPrefix}, Learn: learn,
	Otherwise: "have it write a map before the recording ends, with jcmd PID Compiler.perfmap",
}

type field = remote.Field

const wordSize = remote.WordSize

var order = binary.LittleEndian

// A jvm is one that is being read.
type jvm struct {
	memory remote.Memory
	// base is where libjvm.so is loaded. The offsets of static fields count from there.
	base    uint64
	log     *live.Log
	judge   *live.Judge
	layout  *layout
	machine *machine
	heaps   []heap
	// callStubReturn is the return address of a Java frame that native code has called.
	callStubReturn uint64
	// methodEntries is read at its first use, when the interpreter is sure to be complete.
	methodEntries func() *interval.Set

	// blobs holds what was in the code cache at the last look, and former what was there before.
	blobs, former *interval.Tree[*blob]
	blobNames     map[uint64]string
	// scanned is when the last scan began.
	scanned uint64
	// methods holds each by the address of its Method, and interpreted the logged ones by their bytecodes.
	methods     map[uint64]*method
	interpreted *interval.Tree[*method]
	// classes holds the pages of class metadata that have been read since the time classesRead.
	classes     *remote.Cache
	classesRead uint64
	smaps       map[classID]smap

	batch remote.Batch
}

// Attach implements [live.Layout].
func (l *layout) Attach(p *live.Process) (live.Reader, error) {
	vm := &jvm{
		memory: p.Memory, base: p.Base, log: p.Log, layout: l, machine: newMachine(p.Machine, l.version),
		blobs: interval.NewTree[*blob](), former: interval.NewTree[*blob](), blobNames: map[uint64]string{},
		scanned: p.Log.Start, methods: map[uint64]*method{}, interpreted: interval.NewTree[*method](),
		classes: remote.NewCache(p.Memory), smaps: map[classID]smap{},
	}
	if vm.machine == nil {
		return nil, fmt.Errorf("jitconv does not know its frames on %s", p.Machine.Name)
	}
	r := vm.cachingReader()
	if vm.callStubReturn = r.Number(p.Base, l.callStubReturn); vm.callStubReturn == 0 {
		return nil, live.ErrStarting
	}
	if vm.heaps = l.heap.readHeaps(r, p.Base); r.Failed || !vm.Owns(vm.callStubReturn) {
		return nil, fmt.Errorf("%w: its code cache makes no sense", live.ErrLayout)
	}
	vm.methodEntries = sync.OnceValue(func() *interval.Set { return l.codelets.methodEntries(vm.cachingReader(), p.Base) })
	vm.judge = live.NewJudge(p.Log, (&unloadings{vm: vm}).count)
	// Without this flag, the compilers describe only the code at calls and safepoints.
	if !l.flags.isSet(r, p.Base, "DebugNonSafepoints") {
		const remark = "is a JVM without %s, so time in inlined methods may go to their neighbours and callers"
		p.Tell(fmt.Sprintf(remark, runtimes.JVMExactInlining))
	}
	return vm, nil
}

func (vm *jvm) reader() *remote.Reader { return &remote.Reader{Memory: vm.memory} }

// cachingReader suits a run of small reads that lie close together.
func (vm *jvm) cachingReader() *remote.Reader {
	return &remote.Reader{Memory: remote.NewCache(vm.memory)}
}

// hasEnded reports whether the JVM's memory is gone.
func (vm *jvm) hasEnded() bool {
	return vm.reader().Number(vm.base, vm.layout.callStubReturn) != vm.callStubReturn
}
