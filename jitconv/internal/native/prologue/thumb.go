package prologue

import "math/bits"

func decodeThumb(s *state, both word) instruction {
	w, apply := both&0xffff, applyNarrow
	if w >= 0xe800 {
		w, apply = w<<16|both>>16, applyWide
	}
	if s.conditional == 0 {
		return apply(s, w)
	}
	s.conditional--
	return onlyIf(s, func(s *state) instruction { return apply(s, w) })
}

func applyNarrow(s *state, w word) instruction {
	const push, pop = 0xe92d0000, 0xe8bd0000 // their wide forms
	low, high := w.register(2, 0), w.register(7, 7)<<3|w.register(2, 0)
	switch {
	case w.is(0xf800, 0xe000): // b
		return instruction{2, jump, 4 + 2*int(w.signed(10, 0))}
	case w == 0x4770, w.is(0xff00, 0xde00), w.is(0xff00, 0xbe00): // bx lr, udf, bkpt
		return instruction{size: 2, flow: stop}
	case w.is(0xff00, 0xdf00): // svc
	case w.is(0xf000, 0xd000): // b.cond
		return instruction{2, branch, 4 + 2*int(w.signed(7, 0))}
	case w.is(0xf500, 0xb100): // cbz
		return instruction{2, branch, 4 + int(w.field(9, 9)<<6|w.field(7, 3)<<1)}
	case w.is(0xff80, 0x4780): // blx
		return instruction{size: 2, flow: call}
	case w.is(0xff80, 0x4700), w.is(0xfd87, 0x4487): // bx, and add or mov to pc
		return instruction{size: 2, flow: indirect}
	case w.is(0xfe00, 0xb400):
		return applyMultiple(s, push|w&0xff|w>>8&1<<armLink, 2)
	case w.is(0xfe00, 0xbc00):
		return applyMultiple(s, pop|w&0xff|w>>8&1<<armPC, 2)
	case w.is(0xff00, 0xbf00) && w&0xf != 0: // it
		s.conditional = uint8(4 - bits.TrailingZeros32(uint32(w)))
	case w.is(0xff00, 0xb000): // add, sub to sp
		s.add(armSP, armSP, signIf(w.bit(7))*4*w.field(6, 0))
	case w.is(0xf800, 0xa800): // add from sp
		s.add(w.register(10, 8), armSP, 4*w.field(7, 0))
	case w.is(0xff00, 0x4600): // mov
		s.add(high, w.register(6, 3), 0)
	case w.is(0xff00, 0x4400): // add
		s.addScaled(high, high, w.register(6, 3), 1)
	case w.is(0xf800, 0x2000): // movs
		s.setConstant(w.register(10, 8), w.field(7, 0))
	case w.is(0xf000, 0x3000): // adds, subs
		s.add(w.register(10, 8), w.register(10, 8), signIf(w.bit(11))*w.field(7, 0))
	case w.is(0xf000, 0x9000): // ldr, str at sp
		transfer{load: w.bit(11), base: armSP, offset: 4 * w.field(7, 0)}.apply(s, 4, w.register(10, 8))
	case w.is(0xf800, 0x4800), w.is(0xf800, 0xa000): // ldr, adr from pc
		s.clobber(w.register(10, 8))
	case w.is(0xffc0, 0x4200), w.is(0xff80, 0x4280): // tst, cmp, cmn
	case w < 0x2000, w.is(0xfc00, 0x4000), w >= 0x5000 && w < 0x9000 && w.bit(11): // other arithmetic and loads
		s.clobber(low)
	}
	return instruction{size: 2}
}

func applyWide(s *state, w word) instruction {
	base, moved := w.register(19, 16), w.register(15, 12)
	t := transfer{load: w.bit(20), base: base}
	switch {
	case w.is(0xf8008000, 0xf0008000):
		return wideBranch(w)
	case w.is(0xfff0ffe0, 0xe8d0f000): // tbb, tbh
		return instruction{size: 4, flow: indirect}
	case w.is(0xfe400000, 0xe8000000):
		return applyMultiple(s, w, 4)
	case w.is(0xfe400000, 0xe8400000) && (w.bit(24) || w.bit(21)): // ldrd, strd
		t.offset, t.writeBack, t.late = signIf(!w.bit(23))*4*w.field(7, 0), w.bit(21), !w.bit(24)
		t.apply(s, 4, moved, w.register(11, 8))
	case w.is(0xfe000e00, 0xec000a00):
		applyVectorTransfer(s, w)
	case w.is(0xffe00000, 0xf8c00000): // ldr, str
		t.offset = w.field(11, 0)
		t.apply(s, 4, moved)
		return afterWriting(moved, t.load, base, 4)
	case w.is(0xffe00800, 0xf8400800) && base != armPC: // ldr, str with a small offset
		t.offset, t.writeBack, t.late = signIf(!w.bit(9))*w.field(7, 0), w.bit(8), !w.bit(10)
		t.apply(s, 4, moved)
		return afterWriting(moved, t.load, base, 4)
	case w.is(0xfe100000, 0xf8100000): // other loads; those of less than a word to pc are hints
		s.clobber(moved)
		return afterWriting(moved, w.bit(22), base, 4)
	case w.is(0xf8008000, 0xf0000000), w.is(0xfe000000, 0xea000000), w.is(0xfe000000, 0xfa000000):
		applyWideArithmetic(s, w)
	}
	return instruction{size: 4}
}

func wideBranch(w word) instruction {
	sign, j1, j2 := w.field(26, 26), w.field(13, 13), w.field(11, 11)
	switch {
	case w.bit(14): // bl, blx
		return instruction{size: 4, flow: call}
	case w.bit(12): // b
		distance := sign<<24 | (j1^sign^1)<<23 | (j2^sign^1)<<22 | w.field(25, 16)<<12 | w.field(10, 0)<<1
		return instruction{4, jump, 4 + int(extend(distance, 25))}
	case w.field(25, 23) == 7: // hints and barriers
		return instruction{size: 4}
	}
	distance := sign<<20 | j2<<19 | j1<<18 | w.field(21, 16)<<12 | w.field(10, 0)<<1
	return instruction{4, branch, 4 + int(extend(distance, 21))}
}

func applyWideArithmetic(s *state, w word) {
	dst, first := w.register(11, 8), w.register(19, 16)
	number := w.field(26, 26)<<11 | w.field(14, 12)<<8 | w.field(7, 0)
	// Frame sizes use only the plain and the rotated form of a constant.
	expanded, isSize := number, number < 0x100 || number >= 0x400
	if number >= 0x400 {
		expanded = int64(int32(bits.RotateLeft32(uint32(0x80|number&0x7f), -int(number>>7))))
	}
	switch sign := signIf(w.bit(23)); {
	case isSize && (w.is(0xfbe00000, 0xf1000000) || w.is(0xfbe00000, 0xf1a00000)): // add, sub
		s.add(dst, first, sign*expanded)
	case w.is(0xfbf00000, 0xf2000000), w.is(0xfbf00000, 0xf2a00000): // addw, subw
		s.add(dst, first, sign*number)
	case w.is(0xffe070f0, 0xeb000000), w.is(0xffe070f0, 0xeba00000): // add, sub with a register
		s.addScaled(dst, first, w.register(3, 0), sign)
	case isSize && w.is(0xfbef0000, 0xf04f0000): // mov
		s.setConstant(dst, expanded)
	case w.is(0xfbf00000, 0xf2400000): // movw
		s.setConstant(dst, w.field(19, 16)<<12|number)
	case w.is(0xffef70f0, 0xea4f0000): // mov with a register
		s.add(dst, w.register(3, 0), 0)
	default:
		s.clobber(dst)
	}
}
