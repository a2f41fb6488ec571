package prologue

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

const x86SP, x86FP arch.Register = 7, 6

// x86Register returns the general register that arg is, or is a part of.
func x86Register(arg x86asm.Arg) (r arch.Register, whole bool) {
	numbers := [16]arch.Register{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}
	switch reg, _ := arg.(x86asm.Reg); {
	case reg >= x86asm.RAX && reg <= x86asm.R15:
		return numbers[reg-x86asm.RAX], true
	case reg >= x86asm.EAX && reg <= x86asm.R15L:
		return numbers[reg-x86asm.EAX], false
	}
	return arch.NoRegister, false
}

// x86Address returns the base and the offset of a memory operand without an index.
func x86Address(arg x86asm.Arg) (base arch.Register, offset int64, isMemory bool) {
	memory, isMemory := arg.(x86asm.Mem)
	base, whole := x86Register(memory.Base)
	if !whole || memory.Index != 0 {
		base = arch.NoRegister
	}
	return base, int64(int32(memory.Disp)), isMemory
}

func decodeX86(s *state, code []byte) instruction {
	const endBranch = "\xf3\x0f\x1e\xfa"
	if bytes.HasPrefix(code, []byte(endBranch)) {
		return instruction{size: len(endBranch)}
	}
	in, err := x86asm.Decode(code, 64)
	if err != nil || in.Op == 0 {
		return instruction{}
	}
	distance, isRelative := in.Args[0].(x86asm.Rel)
	result := instruction{size: in.Len, target: in.Len + int(distance)}
	switch {
	case in.Op == x86asm.CALL:
		result.flow = call
	case in.Op == x86asm.JMP && isRelative:
		result.flow = jump
	case in.Op == x86asm.JMP:
		result.flow = indirect
	case isRelative:
		result.flow = branch
	case in.Op == x86asm.RET || in.Op == x86asm.UD2 || in.Op == x86asm.HLT || in.Op == x86asm.INT:
		result.flow = stop
	default:
		applyX86(s, &in)
	}
	return result
}

func applyX86(s *state, in *x86asm.Inst) {
	dst, whole := x86Register(in.Args[0])
	src, srcIsWhole := x86Register(in.Args[1])
	number, isNumber := in.Args[1].(x86asm.Imm)
	switch in.Op {
	case x86asm.PUSH, x86asm.PUSHFQ:
		s.store(dst, s.at(x86SP, -8))
		s.add(x86SP, x86SP, -8)
	case x86asm.LEAVE:
		s.add(x86SP, x86FP, 0)
		dst = x86FP
		fallthrough
	case x86asm.POP, x86asm.POPFQ:
		s.load(dst, s.at(x86SP, 0))
		s.add(x86SP, x86SP, 8)
	case x86asm.ADD, x86asm.SUB:
		sign := signIf(in.Op == x86asm.SUB)
		if whole && isNumber {
			s.add(dst, dst, sign*int64(number))
		} else {
			s.addScaled(dst, dst, src, sign)
		}
	case x86asm.LEA:
		base, offset, _ := x86Address(in.Args[1])
		s.add(dst, base, offset)
	case x86asm.MOV:
		if base, offset, stores := x86Address(in.Args[0]); stores && srcIsWhole {
			s.store(src, s.at(base, offset))
		} else if base, offset, loads := x86Address(in.Args[1]); loads {
			s.load(dst, s.at(base, offset))
		} else if isNumber {
			s.setConstant(dst, int64(number))
		} else if srcIsWhole {
			s.add(dst, src, 0)
		} else {
			s.clobber(dst)
		}
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP:
	default:
		s.clobber(dst)
	}
}
