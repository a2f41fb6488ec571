package prologue

import (
	"encoding/binary"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// A word is an instruction of fixed width.
type word uint32

// byWord returns a decoder that gives decode the next four bytes. A short instruction is their low half.
func byWord(decode func(*state, word) instruction) decoder {
	return func(s *state, code []byte) instruction {
		var padded [4]byte
		copy(padded[:], code)
		if in := decode(s, word(binary.LittleEndian.Uint32(padded[:]))); in.size <= len(code) {
			return in
		}
		return instruction{}
	}
}

// is reports whether the bits of w in mask are those of pattern.
func (w word) is(mask, pattern word) bool { return w&mask == pattern }

// field returns the bits from high down to low.
func (w word) field(high, low int) int64 { return int64(w >> low & (1<<(high-low+1) - 1)) }

func (w word) bit(n int) bool { return w>>n&1 != 0 }

// signed is field for a number in two's complement.
func (w word) signed(high, low int) int64 { return extend(w.field(high, low), high-low+1) }

func (w word) register(high, low int) arch.Register { return arch.Register(w.field(high, low)) }

// extend spreads the sign of a number that has the given width.
func extend(n int64, width int) int64 { return n << (64 - width) >> (64 - width) }

// signIf returns -1 if negative is set, and else 1.
func signIf(negative bool) int64 {
	if negative {
		return -1
	}
	return 1
}

// A transfer is a load or a store of neighbouring words.
type transfer struct {
	load   bool
	base   arch.Register
	offset int64
	// With writeBack the offset is added to the base: before the access, or after
	// it if late is set.
	writeBack, late bool
}

// apply moves registers of the given size, which may be NoRegister.
func (t transfer) apply(s *state, size int64, registers ...arch.Register) {
	base := s.get(t.base) // which may be among the registers that are loaded
	first := base.plus(t.offset)
	if t.late {
		first = base
	}
	for i, r := range registers {
		if addr := first.plus(int64(i) * size); t.load {
			s.load(r, addr)
		} else {
			s.store(r, addr)
		}
	}
	if t.writeBack {
		s.set(t.base, base.plus(t.offset))
	}
}
