package prologue

import "github.com/jitconv/jitconv/jitconv/internal/arch"

func decodeAArch64(s *state, w word) instruction {
	switch {
	case w.is(0xfc000000, 0x14000000): // b
		return instruction{4, jump, 4 * int(w.signed(25, 0))}
	case w.is(0xfc000000, 0x94000000), w.is(0xfeff0000, 0xd63f0000): // bl, blr
		return instruction{size: 4, flow: call}
	case w.is(0xff000000, 0x54000000), w.is(0x7e000000, 0x34000000): // b.cond, cbz
		return instruction{4, branch, 4 * int(w.signed(23, 5))}
	case w.is(0x7e000000, 0x36000000): // tbz
		return instruction{4, branch, 4 * int(w.signed(18, 5))}
	case w.is(0xfeff0000, 0xd61f0000): // br
		return instruction{size: 4, flow: indirect}
	case w.is(0xffff0000, 0xd65f0000), w.is(0xffe0001f, 0xd4200000), w.is(0xffff0000, 0): // ret, brk, udf
		return instruction{size: 4, flow: stop}
	case w.is(0x0a000000, 0x08000000):
		applyAArch64Transfer(s, w)
	case w.is(0x1c000000, 0x10000000), w.is(0x0e000000, 0x0a000000):
		applyAArch64Arithmetic(s, w)
	}
	return instruction{size: 4}
}

// orZero reads register 31 as the zero register, and not as the stack pointer.
func orZero(r arch.Register) arch.Register {
	if r == 31 {
		return arch.NoRegister
	}
	return r
}

func applyAArch64Arithmetic(s *state, w word) {
	dst, first, second, sign := w.register(4, 0), w.register(9, 5), orZero(w.register(20, 16)), signIf(w.bit(30))
	shift := 16 * w.field(22, 21)
	switch {
	case w.is(0xbf800000, 0x91000000): // add, sub with a constant
		s.add(dst, first, sign*w.field(21, 10)<<(12*w.field(22, 22)))
	case w.is(0xbfe00000, 0x8b200000): // add, sub with an extended register
		s.addScaled(dst, first, second, sign<<w.field(12, 10))
	case w.is(0xffe0ffe0, 0xaa0003e0): // mov
		s.add(orZero(dst), second, 0)
	case w.is(0x7f800000, 0x52800000): // movz
		s.setConstant(orZero(dst), w.field(20, 5)<<shift)
	case w.is(0xff800000, 0x92800000): // movn
		s.setConstant(orZero(dst), ^(w.field(20, 5) << shift))
	case w.is(0x7f800000, 0x72800000) && s.get(dst).kind == constant: // movk
		s.setConstant(dst, int64(s.get(dst).n)&^(0xffff<<shift)|w.field(20, 5)<<shift)
	case w.is(0xff800000, 0x92000000): // and, which may align the stack pointer
		s.clobber(dst)
	case w.is(0x1fe00000, 0x1a400000): // ccmp
	default:
		s.clobber(orZero(dst))
	}
}

func applyAArch64Transfer(s *state, w word) {
	t := transfer{load: w.bit(22), base: w.register(9, 5)}
	first, second, isVector := orZero(w.register(4, 0)), orZero(w.register(14, 10)), w.bit(26)
	if isVector {
		first, second = arch.NoRegister, arch.NoRegister
	}
	switch {
	case w.is(0x3a000000, 0x28000000): // ldp, stp
		size := int64(4) << w.field(31, 31)
		if isVector {
			size = 4 << w.field(31, 30)
		}
		t.offset, t.writeBack, t.late = size*w.signed(21, 15), w.bit(23), w.field(24, 23) == 1
		t.apply(s, size, first, second)
	case w.is(0x3b200000, 0x38000000): // ldr, str with a small offset
		t.offset, t.writeBack, t.late = w.signed(20, 12), w.bit(10), w.field(11, 10) == 1
		t.apply(s, 8, first)
	case w.is(0xff800000, 0xf9000000): // ldr, str with a scaled offset
		t.offset = 8 * w.field(21, 10)
		t.apply(s, 8, first)
	case w.is(0xffc00000, 0xf9800000): // prfm
	case t.load || w.is(0x3b000000, 0x18000000):
		s.clobber(first)
	}
}
