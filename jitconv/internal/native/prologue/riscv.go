package prologue

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

const riscvLink, riscvSP arch.Register = 1, 2

func decodeRISCV(s *state, w word) instruction {
	s.setConstant(0, 0) // whatever was written to it
	if w&3 != 3 {
		return decodeCompressed(s, w&0xffff)
	}
	dst, first, second, operation := w.register(11, 7), w.register(19, 15), w.register(24, 20), w.field(14, 12)
	switch opcode := w.field(6, 0); {
	case opcode == 0x6f && dst == 0: // j
		return instruction{4, jump, int(w.signed(31, 31)<<20 | w.field(19, 12)<<12 | w.field(20, 20)<<11 | w.field(30, 21)<<1)}
	case opcode == 0x67 && dst == 0: // jr
		return riscvJumpThrough(first, 4)
	case opcode == 0x6f || opcode == 0x67: // jal, jalr
		return instruction{size: 4, flow: call}
	case opcode == 0x63:
		return instruction{4, branch, int(w.signed(31, 31)<<12 | w.field(7, 7)<<11 | w.field(30, 25)<<5 | w.field(11, 8)<<1)}
	case w == 0x00100073: // ebreak
		return instruction{size: 4, flow: stop}
	case (opcode == 0x13 || opcode == 0x1b) && operation == 0: // addi
		s.add(dst, first, w.signed(31, 20))
	case opcode == 0x37: // lui
		s.setConstant(dst, w.signed(31, 12)<<12)
	case w.is(0xbe00707f, 0x33): // add, sub
		s.addScaled(dst, first, second, signIf(w.bit(30)))
	case w.is(0xfe00707f, 0x6033) && second == 0: // or with zero, as V8 writes a move
		s.add(dst, first, 0)
	case opcode == 0x03 && operation == 3: // ld
		s.load(dst, s.at(first, w.signed(31, 20)))
	case opcode == 0x23 && operation == 3: // sd
		s.store(second, s.at(first, w.signed(31, 25)<<5|w.field(11, 7)))
	case slices.Contains([]int64{0x03, 0x13, 0x17, 0x1b, 0x2f, 0x33, 0x3b}, opcode):
		s.clobber(dst)
	}
	return instruction{size: 4}
}

func riscvJumpThrough(r arch.Register, size int) instruction {
	if r == riscvLink {
		return instruction{size: size, flow: stop}
	}
	return instruction{size: size, flow: indirect}
}

func decodeCompressed(s *state, w word) instruction {
	dst, src := w.register(11, 7), w.register(6, 2)
	// The shortest forms reach only x8 to x15.
	nearDst, nearBase := 8+w.register(4, 2), 8+w.register(9, 7)
	small := w.signed(12, 12)<<5 | w.field(6, 2)
	switch opcode := w & 0xe003; {
	case w == 0 || w == 0x9002: // illegal, c.ebreak
		return instruction{size: 2, flow: stop}
	case opcode == 0xa001: // c.j
		distance := w.signed(12, 12)<<11 | w.field(8, 8)<<10 | w.field(10, 9)<<8 | w.field(6, 6)<<7 |
			w.field(7, 7)<<6 | w.field(2, 2)<<5 | w.field(11, 11)<<4 | w.field(5, 3)<<1
		return instruction{2, jump, int(distance)}
	case opcode == 0xc001 || opcode == 0xe001: // c.beqz, c.bnez
		return instruction{2, branch, int(w.signed(12, 12)<<8 | w.field(6, 5)<<6 | w.field(2, 2)<<5 | w.field(11, 10)<<3 | w.field(4, 3)<<1)}
	case w.is(0xf07f, 0x8002): // c.jr
		return riscvJumpThrough(dst, 2)
	case w.is(0xf07f, 0x9002): // c.jalr
		return instruction{size: 2, flow: call}
	case w.is(0xf003, 0x8002): // c.mv
		s.add(dst, src, 0)
	case w.is(0xf003, 0x9002): // c.add
		s.addScaled(dst, dst, src, 1)
	case opcode == 0x0000: // c.addi4spn
		s.add(nearDst, riscvSP, w.field(10, 7)<<6|w.field(12, 11)<<4|w.field(5, 5)<<3|w.field(6, 6)<<2)
	case opcode == 0x0001 || opcode == 0x2001: // c.addi, c.addiw
		s.add(dst, dst, small)
	case opcode == 0x4001: // c.li
		s.setConstant(dst, small)
	case opcode == 0x6001 && dst == riscvSP: // c.addi16sp
		s.add(dst, dst, w.signed(12, 12)<<9|w.field(4, 3)<<7|w.field(5, 5)<<6|w.field(2, 2)<<5|w.field(6, 6)<<4)
	case opcode == 0x6001: // c.lui
		s.setConstant(dst, small<<12)
	case opcode == 0x6002: // c.ldsp
		s.load(dst, s.at(riscvSP, w.field(4, 2)<<6|w.field(12, 12)<<5|w.field(6, 5)<<3))
	case opcode == 0xe002: // c.sdsp
		s.store(src, s.at(riscvSP, w.field(9, 7)<<6|w.field(12, 10)<<3))
	case opcode == 0x6000: // c.ld
		s.load(nearDst, s.at(nearBase, w.field(6, 5)<<6|w.field(12, 10)<<3))
	case opcode == 0x4000: // c.lw
		s.clobber(nearDst)
	case opcode == 0x8001: // shifts and logic
		s.clobber(nearBase)
	case opcode == 0x0002 || opcode == 0x4002: // c.slli, c.lwsp
		s.clobber(dst)
	}
	return instruction{size: 2}
}
