package prologue

import (
	"math/bits"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

const armSP, armLink, armPC arch.Register = 13, 14, 15

// onlyIf gives the effect of an instruction that may be skipped, on the path that goes on.
func onlyIf(s *state, decode func(*state) instruction) instruction {
	skipped := *s
	in := decode(s)
	switch {
	case in.flow == jump:
		in.flow = branch
	case in.flow == stop || in.flow == indirect:
		in.flow = next
		*s = skipped
	case s.registers[armSP] != skipped.registers[armSP]: // part of a conditional return
		*s = skipped
	}
	for r := range s.registers {
		if s.registers[r] != skipped.registers[r] {
			s.registers[r] = value{}
		}
	}
	return in
}

func decodeARM(s *state, w word) instruction {
	switch condition := w.field(31, 28); {
	case w.is(0xfe000000, 0xfa000000): // blx
		return instruction{size: 4, flow: call}
	case condition == 0xf:
		return instruction{size: 4}
	case condition == 0xe:
		return applyARM(s, w)
	}
	return onlyIf(s, func(s *state) instruction { return applyARM(s, w) })
}

func applyARM(s *state, w word) instruction {
	dst, base := w.register(15, 12), w.register(19, 16)
	t := transfer{load: w.bit(20), base: base, writeBack: w.bit(21) || !w.bit(24), late: !w.bit(24)}
	switch {
	case w.is(0x0f000000, 0x0a000000): // b
		return instruction{4, jump, 8 + 4*int(w.signed(23, 0))}
	case w.is(0x0f000000, 0x0b000000), w.is(0x0ffffff0, 0x012fff30): // bl, blx
		return instruction{size: 4, flow: call}
	case w.is(0x0fffffff, 0x012fff1e), w.is(0x0ff000f0, 0x07f000f0), w.is(0x0ff000f0, 0x01200070): // bx lr, udf, bkpt
		return instruction{size: 4, flow: stop}
	case w.is(0x0ffffff0, 0x012fff10): // bx
		return instruction{size: 4, flow: indirect}
	case w.is(0x0e000000, 0x08000000):
		return applyMultiple(s, w, 4)
	case w.is(0x0e000e00, 0x0c000a00):
		applyVectorTransfer(s, w)
		return instruction{size: 4}
	case w.is(0x0e400000, 0x04000000): // ldr, str
		t.offset = signIf(!w.bit(23)) * w.field(11, 0)
		t.apply(s, 4, dst)
	case w.is(0x0e5000d0, 0x004000d0): // ldrd, strd
		t.load, t.offset = !w.bit(5), signIf(!w.bit(23))*(w.field(11, 8)<<4|w.field(3, 0))
		t.apply(s, 4, dst, dst+1)
	case w.is(0x0c000000, 0x04000000), w.is(0x0e000090, 0x00000090): // other loads and stores, and multiplication
		if t.load {
			s.clobber(dst)
		}
	case w.is(0x0ff00000, 0x03000000): // movw
		s.setConstant(dst, w.field(19, 16)<<12|w.field(11, 0))
	case w.is(0x0ff00000, 0x03400000): // movt
		s.clobber(dst)
	case w.is(0x0d800000, 0x01000000), !w.is(0x0c000000, 0): // comparisons and hints; the rest
		return instruction{size: 4}
	default:
		applyARMArithmetic(s, w)
		t.load = true
	}
	return afterWriting(dst, t.load, base, 4)
}

// afterWriting returns the flow of an instruction that may have written to dst.
func afterWriting(dst arch.Register, written bool, base arch.Register, size int) instruction {
	switch {
	case dst != armPC || !written:
		return instruction{size: size}
	case base == armSP:
		return instruction{size: size, flow: stop}
	}
	return instruction{size: size, flow: indirect}
}

func applyARMArithmetic(s *state, w word) {
	const subtract, add, move = 2, 4, 13
	dst, first, second, operation := w.register(15, 12), w.register(19, 16), w.register(3, 0), w.field(24, 21)
	number := int64(int32(bits.RotateLeft32(uint32(w.field(7, 0)), -2*int(w.field(11, 8)))))
	isNumber, isRegister, isSum := w.bit(25), w.field(11, 4) == 0, operation == add || operation == subtract
	switch sign := signIf(operation == subtract); {
	case isSum && isNumber:
		s.add(dst, first, sign*number)
	case isSum && isRegister:
		s.addScaled(dst, first, second, sign)
	case operation == move && isNumber:
		s.setConstant(dst, number)
	case operation == move && isRegister:
		s.add(dst, second, 0)
	default:
		s.clobber(dst)
	}
}

// applyMultiple applies ldm or stm, which A32 and Thumb-2 encode alike.
func applyMultiple(s *state, w word, size int) instruction {
	var registers []arch.Register
	for r := range armPC + 1 {
		if w.bit(int(r)) {
			registers = append(registers, r)
		}
	}
	base, before, up, length := w.register(19, 16), w.bit(24), w.bit(23), 4*int64(len(registers))
	after := s.at(base, signIf(!up)*length)
	t := transfer{load: w.bit(20), base: base}
	if !up {
		t.offset = -length
	}
	if before == up {
		t.offset += 4
	}
	t.apply(s, 4, registers...)
	if w.bit(21) {
		s.set(base, after)
	} else if t.load && w.bit(int(armSP)) { // an APCS record holds the caller's stack pointer
		s.set(armSP, value{onStack, 0})
	}
	return afterWriting(armPC, t.load && w.bit(int(armPC)), armSP, size)
}

// applyVectorTransfer applies vpush and vpop, which A32 and Thumb-2 encode alike.
func applyVectorTransfer(s *state, w word) {
	if base := w.register(19, 16); w.bit(21) {
		s.add(base, base, signIf(!w.bit(23))*4*w.field(7, 0))
	}
}
