package stacks

import (
	"context"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/generated"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// rules finds and keeps the unwind rules of the code that no reader owns.
type rules struct {
	machine     *arch.Machine
	binaries    *native.Binaries
	frameRecord *unwind.Rule
	inBinaries  map[codeAddress]*unwind.Rule
	inGenerated map[*runtimes.Runtime]*unwind.Rule

	// These maps hold what has been looked up since the mappings last changed.
	binaryOf  map[*perfdata.Mapping]*native.Binary
	runtimeOf map[*procs.Process]*runtimes.Runtime
}

// A codeAddress is an address in a binary.
type codeAddress struct {
	binary   *native.Binary
	addr     uint64
	isReturn bool
}

func newRules(m *arch.Machine, binaries *native.Binaries) *rules {
	return &rules{
		machine: m, binaries: binaries, frameRecord: unwind.ForRecord(m, m.ABI.Record),
		inBinaries: map[codeAddress]*unwind.Rule{}, inGenerated: map[*runtimes.Runtime]*unwind.Rule{},
		binaryOf: map[*perfdata.Mapping]*native.Binary{}, runtimeOf: map[*procs.Process]*runtimes.Runtime{},
	}
}

// Forget must be called when a file has been mapped, or a process has ended.
func (r *rules) Forget() {
	clear(r.binaryOf)
	clear(r.runtimeOf)
}

// ruleAt returns the rule at an address in a mapping, or nil. hasFP says whether the frame pointer is known.
func (r *rules) ruleAt(p *procs.Process, m *perfdata.Mapping, addr uint64, isReturn, hasFP bool) *unwind.Rule {
	switch {
	case m == nil:
		return nil
	case m.Anonymous():
		return r.generatedRule(r.runtime(p))
	}
	if r.binaryOf[m] == nil {
		r.binaryOf[m] = r.binaries.Open(context.Background(), native.FileOf(m), p.PID)
	}
	binary := r.binaryOf[m]
	if binary.Machine() != r.machine {
		return nil
	}
	at := codeAddress{binary, binary.AddressIn(m.Lo, m.Offset, addr, isReturn), isReturn}
	rule, isKnown := r.inBinaries[at]
	if !isKnown {
		rule = binary.RuleAt(at.addr, isReturn)
		r.inBinaries[at] = rule
	}
	// Of a waiting thread, only the stack pointer can be had from outside.
	if !hasFP && rule != nil && rule.CFA.Base == r.machine.ABI.FP {
		return binary.RuleFromCode(at.addr, isReturn)
	}
	return rule
}

// generatedRule goes by the runtime alone, whose log may lie in a buffer long after its code has run.
func (r *rules) generatedRule(runtime *runtimes.Runtime) *unwind.Rule {
	if r.inGenerated[runtime] == nil {
		r.inGenerated[runtime] = generated.RuleAt(r.machine, generated.Function{Runtime: runtime}, 0, false)
	}
	return r.inGenerated[runtime]
}

// lacksFramePointers reports whether the kernel's chain is of no use in a process.
func (r *rules) lacksFramePointers(p *procs.Process) bool {
	runtime := r.runtime(p)
	return runtime != nil && runtime.Frameless
}

func (r *rules) runtime(p *procs.Process) *runtimes.Runtime {
	runtime, isKnown := r.runtimeOf[p]
	if !isKnown {
		runtime = p.Runtime()
		r.runtimeOf[p] = runtime
	}
	return runtime
}
