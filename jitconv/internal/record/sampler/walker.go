package sampler

import (
	"context"
	"debug/elf"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A walker turns the stack copy of a sample into a call chain.
//
// It needs none of a runtime's records, which may be in a buffer long after their code has run. Generated
// code keeps frame records, apart from CPython's trampolines, which are all alike, and a JVM's.
type walker struct {
	ctx       context.Context
	machine   *arch.Machine
	processes *procs.Tracker
	binaries  *native.Binaries
	jvms      *jvms
	// kernelLimit is the most frames in one of the kernel's chains.
	kernelLimit int

	cursor *unwind.Cursor
	stack  unwind.Stack[frame]
	// process is that of the current sample.
	process *procs.Process
	rules   map[codeAddress]*unwind.Rule
	// record, withinTrampoline and atTrampolineEdge are the rules for generated code.
	record, withinTrampoline, atTrampolineEdge *unwind.Rule

	// These hold what has been looked up since the mappings last changed.
	binaryOf       map[*perfdata.Mapping]*native.Binary
	hasTrampolines map[*procs.Process]bool
}

// A frame is an address on a stack.
type frame struct {
	addr     uint64
	isReturn bool
	mapping  *perfdata.Mapping
}

// A codeAddress is one in a binary.
type codeAddress struct {
	binary   *native.Binary
	addr     uint64
	isReturn bool
}

func newWalker(processes *procs.Tracker, jvms *jvms, keptIn string) *walker {
	m, host := arch.Host(), proc.Host()
	w := &walker{
		ctx: context.Background(), machine: m, processes: processes, jvms: jvms, kernelLimit: proc.Setting("perf_event_max_stack", 127),
		binaries: native.NewBinaries("", native.Kernel{Hostname: host.Name, Release: host.Release}),
		cursor:   unwind.NewCursor(m, proc.StackAddress()), rules: map[codeAddress]*unwind.Rule{}, record: unwind.ForRecord(m, m.ABI.Record),
		binaryOf: map[*perfdata.Mapping]*native.Binary{}, hasTrampolines: map[*procs.Process]bool{},
	}
	w.binaries.KeptIn = keptIn
	w.atTrampolineEdge, w.withinTrampoline = ruleForSize(m, 8), ruleForSize(m, 16)
	return w
}

// ruleForSize returns that for a frame which has saved only its return address.
func ruleForSize(m *arch.Machine, size int64) *unwind.Rule {
	rule := &unwind.Rule{CFA: unwind.Value{Base: m.ABI.SP, Offset: size}, Return: m.ABI.PC, Assumed: true}
	rule.Save(m.ABI.PC, unwind.Slot(unwind.CFA, -int64(m.WordSize())))
	return rule
}

// forget is for when files have been mapped, or a process has ended.
func (w *walker) forget() {
	clear(w.binaryOf)
	clear(w.hasTrampolines)
}

// chainOf returns a sample's stack. It reuses the memory of words.
func (w *walker) chainOf(s *perfdata.Sample, words []byte) perfdata.Chain {
	chain := s.StartChain(words)
	kernel, user := s.SplitChain()
	canWalk := s.WordSize() == w.machine.WordSize() && w.cursor.StartAt(s.Register, s.Stack)
	isAtLimit := framesIn(kernel)+framesIn(user) >= w.kernelLimit
	switch {
	case canWalk && (s.NeedsUnwinding() || w.jvms.of(w.processes.Running(s.PID), s.Time) != nil):
		ending := w.unwind(&chain, s.PID, s.Time)
		if ending == perfdata.Cut && len(s.Stack) < s.StackLimit() {
			ending = perfdata.Untouched
		}
		chain.End(ending)
	case canWalk && isAtLimit && w.extend(&chain, framesIn(user)):
	default:
		chain.Words = append(chain.Words[:len(kernel)], user...)
		if canWalk && isAtLimit {
			chain.End(perfdata.TooDeep)
		}
	}
	return chain
}

// framesIn counts those in one part of a chain, which starts with a marker.
func framesIn(part []byte) int { return max(len(part)/8-1, 0) }

// extend follows the frame pointers as the kernel does, and reports whether that gets further.
func (w *walker) extend(chain *perfdata.Chain, kernelsFrames int) bool {
	w.stack.Walk(w.cursor, framePointers{w.record})
	if len(w.stack.Levels) < kernelsFrames {
		return false
	}
	w.addLevels(chain)
	if w.stack.End == unwind.Cut {
		chain.End(perfdata.TooDeep)
	}
	return true
}

// framePointers takes all code to keep a frame record.
type framePointers struct{ record *unwind.Rule }

func (framePointers) FrameAt(addr uint64, isReturn bool) (frame, bool) {
	return frame{addr: addr, isReturn: isReturn}, addr != 0 && int64(addr) > 0
}

func (f framePointers) RuleOf(frame) *unwind.Rule { return f.record }

var endings = [...]perfdata.Ending{unwind.Whole: perfdata.Whole, unwind.Cut: perfdata.Cut, unwind.Lost: perfdata.Lost, unwind.Switched: perfdata.Switched}

// unwind adds the frames from the cursor's on, which a process had at a time.
func (w *walker) unwind(chain *perfdata.Chain, pid int, time uint64) perfdata.Ending {
	w.process = w.processes.Running(pid)
	if j := w.jvms.of(w.process, time); j != nil {
		return w.unwindJVM(chain, j, time)
	}
	w.stack.Walk(w.cursor, w)
	w.addLevels(chain)
	return endings[w.stack.End]
}

func (w *walker) addLevels(chain *perfdata.Chain) {
	for _, level := range w.stack.Levels {
		chain.AddUser(level.Frame.addr, level.Frame.isReturn)
	}
}

// FrameAt implements [unwind.Code].
func (w *walker) FrameAt(addr uint64, isReturn bool) (frame, bool) {
	addr &^= w.machine.ModeBit
	f := frame{addr, isReturn, w.process.Memory.At(addr)}
	return f, f.mapping != nil
}

// RuleOf implements [unwind.Code].
func (w *walker) RuleOf(f frame) *unwind.Rule {
	switch {
	case f.mapping == nil:
		return nil
	case f.mapping.Anonymous():
		return w.generatedRule()
	}
	binary := w.binary(f.mapping)
	if binary.Machine() != w.machine {
		return nil
	}
	at := codeAddress{binary, binary.AddressIn(f.mapping.Lo, f.mapping.Offset, f.addr, f.isReturn), f.isReturn}
	rule, known := w.rules[at]
	if !known {
		rule = binary.RuleAt(at.addr, at.isReturn)
		w.rules[at] = rule
	}
	// Of a waiting thread, only the stack pointer can be had from outside.
	if _, hasFP := w.cursor.Get(w.machine.ABI.FP); !hasFP && rule != nil && rule.CFA.Base == w.machine.ABI.FP {
		return binary.RuleFromCode(at.addr, at.isReturn)
	}
	return rule
}

func (w *walker) binary(m *perfdata.Mapping) *native.Binary {
	if w.binaryOf[m] == nil {
		w.binaryOf[m] = w.binaries.Open(w.ctx, native.FileOf(m), w.process.PID)
	}
	return w.binaryOf[m]
}

// generatedRule returns the rule for the generated code at the cursor.
func (w *walker) generatedRule() *unwind.Rule {
	hasTrampolines, known := w.hasTrampolines[w.process]
	if !known {
		r := w.process.Runtime()
		hasTrampolines = r != nil && r.Trampolines && w.machine.Target.Machine == elf.EM_X86_64
		w.hasTrampolines[w.process] = hasTrampolines
	}
	// A trampoline has one word beside its return address. In newer versions that is a frame
	// record. The stack is aligned to 16 bytes while it has that word, and not before or after.
	fp, _ := w.cursor.Get(w.machine.ABI.FP)
	switch sp := w.cursor.SP(); {
	case !hasTrampolines || fp == sp:
		return w.record
	case sp%16 == 0:
		return w.withinTrampoline
	}
	return w.atTrampolineEdge
}
