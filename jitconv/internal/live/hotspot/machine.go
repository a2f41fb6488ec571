package hotspot

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// A machine is how HotSpot uses one kind of processor.
type machine struct {
	abi *arch.ABI
	// returnSize is what a call puts on the stack.
	returnSize uint64
	// The interpreter keeps its method, its bytecode and its caller's stack pointer in these registers.
	method, bytecode, callersSP arch.Register
	// bytecodeSlot is how many words below the frame pointer the interpreter saves the bytecode's address.
	bytecodeSlot uint64
	// returns and stacks are the registers that may hold the caller's address and stack pointer, while there is no frame.
	returns, stacks []arch.Register
	// callSizes are the lengths that a call can have.
	callSizes []int
	decode    func(code []byte) instruction
}

// An instruction is described by what it does to a frame.
type instruction struct {
	// size is 0 if the instruction cannot be decoded.
	size int
	// grows is how far it lowers the stack pointer.
	grows int64
	// saves and restores are set if it stores or loads the frame pointer, with any link register.
	saves, restores bool
	// leaves is set if it sets the stack pointer in a way that only a register knows.
	leaves                bool
	calls, jumps, returns bool
}

// newMachine returns nil for a processor whose frames are unknown.
func newMachine(of *arch.Machine, version int) (m *machine) {
	switch of.Name {
	case "x86-64":
		const rax, rbx, r13 = 0, 3, 13
		m = &machine{
			returnSize: wordSize, method: rbx, bytecode: r13, callersSP: r13, bytecodeSlot: 8,
			returns: []arch.Register{rax, r13}, stacks: []arch.Register{r13, rbx},
			callSizes: []int{5, 2, 3, 4, 6, 7}, decode: decodeX86,
		}
	case "aarch64":
		const scratch, expressionStack = 9, 20
		m = &machine{method: 12, bytecode: 22, callersSP: 13, bytecodeSlot: 9, callSizes: []int{4}, decode: decodeAArch64}
		if version >= 20 {
			m.callersSP = 19
		}
		m.returns, m.stacks = []arch.Register{of.ABI.Link}, []arch.Register{m.callersSP, expressionStack, scratch}
	default:
		return nil
	}
	if m.abi = of.ABI; version == 8 {
		m.bytecodeSlot = 7
	}
	return m
}

func decodeX86(code []byte) instruction {
	in, err := x86asm.Decode(code, 64)
	if err != nil || in.Op == 0 {
		return instruction{}
	}
	result := instruction{size: in.Len}
	target, source := in.Args[0], in.Args[1]
	number, isNumber := source.(x86asm.Imm)
	switch op := in.Op; {
	case op == x86asm.PUSH:
		result.grows, result.saves = wordSize, target == x86asm.RBP
	case op == x86asm.POP:
		result.grows, result.restores = -wordSize, target == x86asm.RBP
	case op == x86asm.SUB && target == x86asm.RSP && isNumber:
		result.grows = int64(number)
	case op == x86asm.ADD && target == x86asm.RSP && isNumber:
		result.grows = -int64(number)
	case op == x86asm.LEAVE, op != x86asm.CMP && target == x86asm.RSP:
		result.leaves = true
	case op == x86asm.MOV:
		slot, _ := target.(x86asm.Mem)
		result.saves = slot.Base == x86asm.RSP && source == x86asm.RBP
	default:
		result.calls, result.jumps, result.returns = op == x86asm.CALL, op == x86asm.JMP, op == x86asm.RET
	}
	return result
}

func decodeAArch64(code []byte) instruction {
	const size, sp, fp, link = 4, 31, 29, 30
	if len(code) < size {
		return instruction{}
	}
	word, result := order.Uint32(code), instruction{size: size}
	bits := func(low, count int) uint32 { return word >> low & (1<<count - 1) }
	switch {
	case word&0xbf800000 == 0x91000000 && bits(0, 5) == sp: // add or sub, with a number
		result.grows = int64(bits(10, 12)) << (12 * bits(22, 1))
		if isAdd := bits(30, 1) == 0; isAdd {
			result.grows = -result.grows
		}
		result.leaves = bits(5, 5) != sp
	case word&0xbfe0001f == 0x8b20001f: // the same with a register
		result.leaves = true
	case word&0xfe000000 == 0xa8000000 && bits(5, 5) == sp: // stp or ldp
		if movesSP := bits(23, 1) == 1; movesSP {
			result.grows = -int64(int32(word<<10)>>25) * wordSize
		}
		isRecord, isLoad := bits(0, 5) == fp && bits(10, 5) == link, bits(22, 1) == 1
		result.saves, result.restores = isRecord && !isLoad, isRecord && isLoad
	default:
		result.calls = word&0xfc000000 == 0x94000000 || word&0xfffffc1f == 0xd63f0000
		result.jumps = word&0xfc000000 == 0x14000000 || word&0xfffffc1f == 0xd61f0000
		result.returns = word == 0xd65f03c0
	}
	return result
}

// endsInCall reports whether the last instruction of some code is a call.
func (m *machine) endsInCall(code []byte) bool {
	return slices.ContainsFunc(m.callSizes, func(size int) bool {
		in := m.decode(code[max(len(code)-size, 0):])
		return in.calls && in.size == size
	})
}

// A shape is how much of a frame there is at some instruction.
type shape struct {
	// depth is how far the stack pointer has moved since the call.
	depth uint64
	// isSaved is set if the two words at the frame's top hold the caller's frame pointer and address.
	isSaved bool
}

// afterPrologue returns the shape after the first instructions of a method, unless the frame is complete by then.
func (m *machine) afterPrologue(code []byte, complete shape) (s shape, found bool) {
	for len(code) > 0 && s != complete {
		in := m.decode(code)
		// A method that may no longer be entered starts with a jump, and one that checks its class has one.
		if in.size == 0 || in.leaves || in.calls || in.grows < 0 {
			return s, false
		}
		s.depth += uint64(in.grows)
		s.isSaved = s.isSaved || in.saves
		code = code[in.size:]
	}
	return s, s != complete
}

// beforeEpilogue returns the shape before some code, if that leaves the method at once.
func (m *machine) beforeEpilogue(code []byte) (s shape, found bool) {
	for {
		in := m.decode(code)
		switch {
		case in.returns, in.jumps && s.isSaved:
			return s, true
		case in.size == 0, in.leaves, in.calls, in.jumps, in.grows > 0:
			return s, false
		}
		s.depth += uint64(-in.grows)
		s.isSaved = s.isSaved || in.restores
		code = code[in.size:]
	}
}
