package prologue

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A value is what is known of a register's content.
type value struct {
	kind kind
	// n is a constant, an offset from the CFA, or a register.
	n int32
}

type kind uint8

const (
	unknown kind = iota
	constant
	// onStack is an address n bytes above the CFA.
	onStack
	// original is what register n held when the function was entered.
	original
)

// A state is what a function has done to its registers and its frame so far.
// Decoders describe each instruction to it.
type state struct {
	abi       *arch.ABI
	registers [arch.Registers]value
	// slots holds where each register's original value is saved, from the CFA, or 0.
	slots [arch.Registers]int32
	// conditional counts the Thumb instructions that an IT still governs.
	conditional uint8
}

func entryState(m *arch.Machine) state {
	s := state{abi: m.ABI}
	for r := range s.registers {
		s.registers[r] = value{original, int32(r)}
	}
	s.registers[s.abi.PC] = value{}
	s.registers[s.abi.SP] = value{onStack, 0}
	if s.abi.Link == arch.NoRegister { // the call has pushed the return address
		s.registers[s.abi.SP].n = -int32(m.WordSize())
		s.slots[s.abi.PC] = s.registers[s.abi.SP].n
	}
	return s
}

// returnRegister stands for the return address.
func (s *state) returnRegister() arch.Register {
	if s.abi.Link == arch.NoRegister {
		return s.abi.PC
	}
	return s.abi.Link
}

// matters reports whether the caller needs a register's original value.
func (s *state) matters(r arch.Register) bool {
	return s.abi.Preserved>>r&1 != 0 || r == s.returnRegister()
}

func (s *state) get(r arch.Register) value {
	if r >= arch.Registers {
		return value{}
	}
	return s.registers[r]
}

func (s *state) set(r arch.Register, v value) {
	if r >= arch.Registers {
		return
	}
	if old := s.registers[r]; r == s.abi.SP && v.kind == onStack && (old.kind != onStack || v.n > old.n) {
		for saved, slot := range s.slots {
			if slot < v.n { // it has been popped
				s.slots[saved] = 0
			}
		}
	}
	s.registers[r] = v
}

func (s *state) clobber(r arch.Register) { s.set(r, value{}) }

func (v value) plus(offset int64) value {
	sum := int64(v.n) + offset
	switch {
	case offset == 0:
		return v
	case v.kind == original || v.kind == unknown || sum != int64(int32(sum)):
		return value{}
	}
	return value{v.kind, int32(sum)}
}

func (s *state) setConstant(r arch.Register, n int64) { s.set(r, value{kind: constant}.plus(n)) }

// add does dst = src + offset.
func (s *state) add(dst, src arch.Register, offset int64) { s.set(dst, s.get(src).plus(offset)) }

// addScaled does dst = a + b*scale.
func (s *state) addScaled(dst, a, b arch.Register, scale int64) {
	switch x, y := s.get(a), s.get(b); {
	case y.kind == constant:
		s.set(dst, x.plus(int64(y.n)*scale))
	case x.kind == constant && scale == 1:
		s.set(dst, y.plus(int64(x.n)))
	default:
		s.clobber(dst)
	}
}

// at returns the address at an offset from base.
func (s *state) at(base arch.Register, offset int64) value { return s.get(base).plus(offset) }

func (s *state) store(src arch.Register, addr value) {
	v := s.get(src)
	if v.kind == original && addr.kind == onStack && addr.n < 0 && s.matters(arch.Register(v.n)) && s.slots[v.n] == 0 {
		s.slots[v.n] = addr.n
	}
}

func (s *state) load(dst arch.Register, addr value) {
	var loaded value
	if saved := slices.Index(s.slots[:], addr.n); addr.kind == onStack && addr.n < 0 && saved >= 0 {
		loaded = value{original, int32(saved)}
	}
	s.set(dst, loaded)
}

// call forgets what a callee may change.
func (s *state) call() {
	for r := range arch.Register(arch.Registers) {
		if s.abi.Preserved>>r&1 == 0 && r != s.abi.SP {
			s.clobber(r)
		}
	}
}

// depth returns the size of the frame so far.
func (s *state) depth() (size uint64, known bool) {
	sp := s.registers[s.abi.SP]
	return uint64(-sp.n), sp.kind == onStack && sp.n <= 0
}

// endOfProbes returns where a loop ends that touches each page of a large frame, and
// takes step bytes a turn. Compilers put that address in a register first.
func (s *state) endOfProbes(step int32) (end value, found bool) {
	const page = 4096
	sp := s.registers[s.abi.SP]
	i := slices.IndexFunc(s.registers[:], func(v value) bool { return v.kind == onStack && v.n < sp.n && (sp.n-v.n)%step == 0 })
	if i < 0 || step < page {
		return end, false
	}
	return s.registers[i], true
}

// onlyConstant returns the number in a register, if just one holds a number.
func (s *state) onlyConstant() (n int32, found bool) {
	numbers := slices.DeleteFunc(slices.Clone(s.registers[:]), func(v value) bool { return v.kind != constant })
	if len(numbers) != 1 {
		return 0, false
	}
	return numbers[0].n, true
}

// hasRecord reports whether the frame pointer points at a frame record, or just above it.
func (s *state) hasRecord() bool {
	const farthest = 16
	fp, slot := s.registers[s.abi.FP], s.slots[s.abi.FP]
	return fp.kind == onStack && slot != 0 && fp.n >= slot && fp.n-slot <= farthest
}

// rule returns the rule for this state, or nil if the caller cannot be found.
func (s *state) rule() *unwind.Rule {
	rule := &unwind.Rule{Return: s.returnRegister()}
	if base := s.frameBase(); base != arch.NoRegister {
		rule.CFA = unwind.Value{Base: base, Offset: -int64(s.registers[base].n)}
	} else { // as when a callee drops its arguments before it returns
		rule.CFA, rule.Floats = unwind.Value{Base: s.abi.SP}, true
	}
	for r := range arch.Register(arch.Registers) {
		if !s.matters(r) {
			continue
		}
		switch holder := slices.Index(s.registers[:], value{original, int32(r)}); {
		case s.slots[r] != 0 && !rule.Floats:
			rule.Save(r, unwind.Slot(unwind.CFA, int64(s.slots[r])))
		case s.registers[r] == value{original, int32(r)}:
		case holder >= 0:
			rule.Save(r, unwind.Value{Base: arch.Register(holder)})
		case r == rule.Return:
			return nil
		default:
			rule.Save(r, unwind.Undefined())
		}
	}
	return rule
}

// frameBase returns a register that lies at a known distance from the CFA.
func (s *state) frameBase() arch.Register {
	if s.hasRecord() {
		return s.abi.FP
	}
	if s.registers[s.abi.SP].kind == onStack {
		return s.abi.SP
	}
	for r := range arch.Register(arch.Registers) {
		if s.abi.Preserved>>r&1 != 0 && s.registers[r].kind == onStack {
			return r
		}
	}
	return arch.NoRegister
}
