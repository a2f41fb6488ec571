// Package generated decides how to unwind through code that a runtime has generated.
// The same rules serve a stack that is unwound as it is sampled, and one that is unwound later.
package generated

import (
	"debug/elf"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Function is what is known of some generated code. Any part may be missing.
type Function struct {
	interval.Range
	Runtime *runtimes.Runtime
	// Frames is the function's unwind record.
	Frames []byte
	// Code is what its machine code does with the stack.
	Code func() *prologue.Function
}

// RuleAt tries the function's unwind record, then its machine code, and then its runtime's convention.
// isReturn says that a call returns to the address.
func RuleAt(m *arch.Machine, f Function, addr uint64, isReturn bool) *unwind.Rule {
	within := addr
	if isReturn && addr > f.Lo {
		within--
	}
	for _, entry := range cfi.OfFunction(m, f.Frames, f.Range) {
		if !entry.Contains(within) {
			continue
		}
		if rule := entry.RuleAt(within); rule != nil {
			return rule
		}
	}
	if f.Code != nil {
		if rule := f.Code().RuleAt(addr-f.Lo, isReturn); rule != nil {
			return rule
		}
	}
	switch {
	case f.Runtime == nil:
	case f.Runtime.Trampolines && m.Target.Machine == elf.EM_X86_64:
		return forTrampoline(m.ABI)
	case f.Runtime.Framed:
		return unwind.ForRecord(m, arch.FrameRecord{})
	}
	return unwind.ForRecord(m, m.ABI.Record)
}

// forTrampoline returns the rule at any instruction of CPython's trampolines. Each pushes one word, calls
// and pops that word, so the stack is aligned to 16 bytes only while the word is there. In newer
// versions the word is the caller's frame pointer, and the frame pointer then equals the stack pointer.
func forTrampoline(abi *arch.ABI) *unwind.Rule {
	type op = unwind.Operation
	sp, fp := op{Code: unwind.OpRegister, Register: abi.SP}, op{Code: unwind.OpRegister, Register: abi.FP}
	// (sp + 16) & -16
	top := []op{
		{Code: unwind.OpRegister, Register: abi.SP, Operand: 16}, {Code: unwind.OpConstant, Operand: -16},
		{Code: unwind.OpAnd},
	}
	// fp + (*sp - fp) * (fp == sp)
	callersFP := []op{
		fp,
		sp, {Code: unwind.OpLoad}, fp, {Code: unwind.OpMinus},
		fp, sp, {Code: unwind.OpEqual},
		{Code: unwind.OpTimes}, {Code: unwind.OpPlus},
	}
	rule := &unwind.Rule{CFA: unwind.Value{Base: abi.SP, Expression: top}, Return: abi.PC, Assumed: true}
	rule.Save(abi.PC, unwind.Slot(unwind.CFA, -8))
	rule.Save(abi.FP, unwind.Value{Expression: callersFP})
	return rule
}
