package unwind_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const bottom = 0x8000

func start(m *arch.Machine, registers map[arch.Register]uint64, stack ...uint64) *unwind.Cursor {
	c := unwind.NewCursor(m, 0)
	c.Set(m.ABI.SP, bottom)
	c.Set(m.ABI.PC, 0x100)
	for register, value := range registers {
		c.Set(register, value)
	}
	var data []byte
	for _, word := range stack {
		data = binary.LittleEndian.AppendUint64(data, word)[:len(data)+m.WordSize()]
	}
	c.Start(data)
	return c
}

func TestImplausibleStepsEndTheStack(t *testing.T) {
	m := arch.Named("x86-64")
	for fp, want := range map[uint64]unwind.End{
		bottom: unwind.More, bottom + 8: unwind.Cut, bottom + 3: unwind.Lost, bottom - 32: unwind.Lost,
		bottom + 1<<30: unwind.Lost, math.MaxUint64 - 7: unwind.Lost, 0: unwind.Lost,
	} {
		c := start(m, map[arch.Register]uint64{m.ABI.FP: fp}, 0, 0x200)
		Equal(t, fmt.Sprintf("the end with a frame pointer of %#x", fp), c.Step(unwind.ForRecord(m, m.ABI.Record)), want)
	}
}

func TestOnlyALeafMayKeepTheStackPointer(t *testing.T) {
	m := arch.Named("aarch64")
	leaf := &unwind.Rule{CFA: unwind.Value{Base: m.ABI.SP}, Return: m.ABI.Link}
	c := start(m, map[arch.Register]uint64{m.ABI.Link: 0x0012_0000_0000_0200})
	Equal(t, "the leaf", c.Step(leaf), unwind.More)
	Equal(t, "its caller, without the signature", c.PC(), 0x200)
	Equal(t, "the caller", c.Step(leaf), unwind.Lost)
	Equal(t, "a leaf that returns to itself", start(m, map[arch.Register]uint64{m.ABI.Link: 0x100}).Step(leaf), unwind.Lost)
}

func TestSignaturesGoForEachSizeOfAddressSpace(t *testing.T) {
	for _, width := range []int{39, 42, 47, 48, 52} {
		library := uint64(1)<<width - 0x1234_5000
		signed := library | 0x007f_ffff_ffff_ffff>>width<<width
		Equal(t, fmt.Sprint(width, " bits"), unwind.NewCursor(arch.Named("aarch64"), library).Plain(signed), library)
	}
}

func TestASignalHandlersOwnStackIsNotCut(t *testing.T) {
	m := arch.Named("x86-64")
	for interruptedSP, want := range map[uint64]unwind.End{bottom + 0x400: unwind.Cut, bottom + 1<<30: unwind.Switched, 0x1000: unwind.Switched} {
		stack := make([]uint64, 22)
		stack[21], stack[20] = 0x300, interruptedSP
		c := start(m, nil, stack...)
		Equal(t, "the trampoline", c.Step(unwind.ForTrampoline(m, []byte(m.ABI.Trampolines[0].Code))), unwind.More)
		leaf := &unwind.Rule{CFA: unwind.Value{Base: m.ABI.SP, Offset: 8}, Return: m.ABI.PC}
		leaf.Save(m.ABI.PC, unwind.Slot(unwind.CFA, -8))
		Equal(t, fmt.Sprintf("the end for %#x", interruptedSP), c.Step(leaf), want)
	}
}

func TestSignalFramesOnEachMachine(t *testing.T) {
	// The words of the saved pc and sp, from the kernel's layouts.
	for name, at := range map[string]struct{ pc, sp int }{"x86-64": {21, 20}, "aarch64": {71, 70}, "arm": {23, 21}, "riscv64": {38, 40}} {
		m, stack := arch.Named(name), make([]uint64, 80)
		stack[at.pc], stack[at.sp] = 0x300, bottom+0x400
		c := start(m, nil, stack...)
		Equal(t, name, c.Step(unwind.ForTrampoline(m, []byte(m.ABI.Trampolines[0].Code))), unwind.More)
		Equal(t, name, []uint64{c.PC(), c.SP()}, []uint64{0x300, bottom + 0x400})
		Equal(t, "interrupted", c.Interrupted, true)
	}
}

// framedCode has a frame record at each address below 0x1000, and its threads start at 0x300.
type framedCode struct{ machine *arch.Machine }

func (framedCode) FrameAt(addr uint64, isReturn bool) (string, bool) {
	return fmt.Sprintf("%x %t", addr, isReturn), addr < 0x1000
}

func (c framedCode) RuleOf(frame string) *unwind.Rule {
	if frame == "300 true" {
		return &unwind.Rule{Outermost: true}
	}
	return unwind.ForRecord(c.machine, c.machine.ABI.Record)
}

func TestAWalkSaysHowItEnds(t *testing.T) {
	type level = unwind.Level[string]
	m := arch.Named("x86-64")
	for end, c := range map[unwind.End]struct {
		rest []uint64
		want []level
	}{
		unwind.Whole: {[]uint64{0, 0, 0x300}, []level{{"100 false", 16}, {"200 true", 24}, {"300 true", 0}}},
		unwind.Cut:   {[]uint64{0}, []level{{"100 false", 16}, {"200 true", 24}}},
		unwind.Lost:  {[]uint64{0, 0, 0x5000}, []level{{"100 false", 16}, {"200 true", 0}}},
	} {
		var stack unwind.Stack[string]
		stack.Walk(start(m, map[arch.Register]uint64{m.ABI.FP: bottom}, append([]uint64{bottom + 24, 0x200}, c.rest...)...), framedCode{m})
		Equal(t, "levels", stack.Levels, c.want)
		Equal(t, "end", stack.End, end)
	}
}
