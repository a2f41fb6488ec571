// Package unwind steps from a frame to its caller. It knows no files and no perf:
// it takes registers, stack bytes and a rule for each frame, so it works for any
// machine on any host. The packages cfi, ehabi and prologue make the rules.
package unwind

import (
	"bytes"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// A Rule says how to find the caller's registers, at one address in a function.
type Rule struct {
	// CFA is the stack pointer as it was before the call.
	CFA Value
	// Saved lists the registers that have changed since. All others still hold
	// the caller's values.
	Saved []Saved
	// Return holds the return address, once the saved registers are restored.
	Return arch.Register
	// Signal is set if the caller was interrupted, and made no call.
	Signal bool
	// Outermost is set in the function that starts a thread.
	Outermost bool
	// Switches is set in one that has moved to another stack, and so has its caller on the old one.
	Switches bool
	// MovesSP is set if the caller's stack pointer is among the saved registers, and may differ from CFA.
	MovesSP bool
	// Floats is set if CFA is only a lower bound.
	Floats bool
	// Assumed is set if nothing but convention says that there is a frame record.
	Assumed bool
}

// Saved says where the caller's value of a register is.
type Saved struct {
	Register arch.Register
	Value
}

// A Value is a sum or an expression, or the word on the stack at that address.
type Value struct {
	Base   arch.Register
	Offset int64
	// Expression takes the place of the sum, if it is set.
	Expression []Operation
	Load       bool
}

// isSlot reports whether v is a word in the frame itself.
func (v *Value) isSlot() bool { return v.Load && v.Base == CFA && v.Expression == nil }

// CFA is the base of a value that counts from [Rule.CFA].
const CFA arch.Register = arch.Registers

// Undefined returns a value that cannot be recovered.
func Undefined() Value { return Value{Base: arch.NoRegister} }

// Slot returns the word at an offset from base.
func Slot(base arch.Register, offset int64) Value {
	return Value{Base: base, Offset: offset, Load: true}
}

// Save sets where a register is saved.
func (r *Rule) Save(register arch.Register, v Value) {
	for i := range r.Saved {
		if r.Saved[i].Register == register {
			r.Saved[i].Value = v
			return
		}
	}
	r.Saved = append(r.Saved, Saved{register, v})
}

// Forget says that a register holds the caller's value.
func (r *Rule) Forget(register arch.Register) {
	r.Saved = slices.DeleteFunc(r.Saved, func(s Saved) bool { return s.Register == register })
}

// Where returns where a register is saved, if it is.
func (r *Rule) Where(register arch.Register) (v Value, saved bool) {
	for _, s := range r.Saved {
		if s.Register == register {
			return s.Value, true
		}
	}
	return Value{}, false
}

// Depth returns the size of the frame, if that is a constant here.
func (r *Rule) Depth(abi *arch.ABI) (size uint64, constant bool) {
	cfa := r.CFA
	return uint64(cfa.Offset), cfa.Base == abi.SP && cfa.Offset >= 0 && cfa.Expression == nil && !cfa.Load && !r.Signal && !r.Floats && !r.Outermost && !r.Switches
}

// ForRecord returns the rule for code that is taken to keep a frame record.
func ForRecord(m *arch.Machine, record arch.FrameRecord) *Rule {
	abi, word := m.ABI, int64(m.WordSize())
	return &Rule{
		CFA:    Value{Base: abi.FP, Offset: record.Offset + 2*word},
		Saved:  []Saved{{abi.FP, Slot(CFA, -2*word)}, {abi.PC, Slot(CFA, -word)}},
		Return: abi.PC, Floats: record.Floats, Assumed: true,
	}
}

// ForTrampoline returns the rule for code that starts with the return from a signal
// handler, or nil. Tables for such code are missing or empty on most machines.
func ForTrampoline(m *arch.Machine, code []byte) *Rule {
	for _, t := range m.ABI.Trampolines {
		if !bytes.HasPrefix(code, []byte(t.Code)) {
			continue
		}
		rule := &Rule{Return: m.ABI.PC, Signal: true}
		for i, register := range t.Saved {
			rule.Save(register, Slot(m.ABI.SP, t.SavedAt+int64(i*m.WordSize())))
		}
		rule.CFA, _ = rule.Where(m.ABI.SP)
		return rule
	}
	return nil
}
