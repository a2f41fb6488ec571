package perfdata

import (
	"iter"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// Call chains hold markers that say which mode the following addresses are in.
const (
	firstContext  = ^uint64(4095) + 1
	contextKernel = ^uint64(128) + 1
	// ContextUser comes before the addresses in user space.
	ContextUser = ^uint64(512) + 1
)

// An Address is a code address, and the mode that it ran in.
type Address struct {
	Addr uint64
	Mode int
}

// A Stretch is consecutive addresses on a stack that ran in one mode.
type Stretch struct {
	Mode int
	// Interrupted is set if the first address is where code was stopped. All
	// others are addresses that calls return to.
	Interrupted bool
	words       []byte
}

// Len returns the number of addresses.
func (s Stretch) Len() int { return len(s.words) / 8 }

// Addr returns address i.
func (s Stretch) Addr(i int) uint64 { return order.Uint64(s.words[8*i : 8*i+8]) }

// AppendStack appends the addresses that s has ready, innermost first: the
// sampled one, its call chain, and failing a user chain the user's register.
// pc is the number of the register that holds the program counter, or -1.
func (s *Sample) AppendStack(dst []Stretch, pc int) []Stretch {
	if s.ip != nil {
		dst = append(dst, Stretch{s.Mode, true, s.ip})
	}
	mode, repeatsIP := s.Mode, s.ip != nil
	for chain := s.chain; len(chain) > 0; {
		rest := chain
		for len(rest) >= 8 && order.Uint64(rest) < firstContext {
			rest = rest[8:]
		}
		if words := chain[:len(chain)-len(rest)]; len(words) > 0 && mode != 0 {
			// A chain starts with the sampled address, or one just past it.
			isRepeat := repeatsIP && mode == s.Mode
			if isRepeat {
				s.chainHead, words = words[:8], words[8:]
			}
			dst = append(dst, Stretch{mode, !isRepeat, words})
			repeatsIP = false
		}
		if len(rest) == 0 {
			break
		}
		mode, chain = modeOfContext(order.Uint64(rest)), rest[8:]
	}
	inUser := len(dst) > 0 && dst[len(dst)-1].Mode == ModeUser
	if register := s.register(pc); register != nil && !inUser {
		dst = append(dst, Stretch{ModeUser, true, register})
	}
	return dst
}

func modeOfContext(marker uint64) int {
	switch marker {
	case contextKernel:
		return ModeKernel
	case ContextUser:
		return ModeUser
	}
	return 0 // a guest, or a chain that comes later
}

// kernelChain returns the part of the call chain before that in user space.
func (s *Sample) kernelChain() []byte {
	for at := 0; at < len(s.chain); at += 8 {
		if u64(s.chain, at) == ContextUser {
			return s.chain[:at]
		}
	}
	return s.chain
}

// register returns the user register with perf's number n, or nil.
func (s *Sample) register(n int) []byte {
	mask := s.Event.field(attrUserRegsAt)
	if len(s.registers) == 0 || n < 0 || mask>>n&1 == 0 {
		return nil
	}
	return s.registers[span(mask, 1<<n-1):][:8]
}

// Register returns the user register with perf's number n, if it was sampled.
func (s *Sample) Register(n int) (value uint64, sampled bool) {
	if register := s.register(n); register != nil {
		return order.Uint64(register), true
	}
	return 0, false
}

// NeedsUnwinding reports whether s has registers and a stack dump in place of the
// call chain in user space. The dump may be empty.
func (s *Sample) NeedsUnwinding() bool {
	return s.Event.sampleType&sampleUserStack != 0 && len(s.registers) > 0 && len(s.chain)-len(s.kernelChain()) <= 8
}

// WordSize returns that of the sampled process, if s has its registers.
func (s *Sample) WordSize() int {
	if s.narrow {
		return 4
	}
	return 8
}

// StackLimit returns how many bytes of stack were asked for.
func (s *Sample) StackLimit() int { return max(s.stackField.to-s.stackField.from-16, 0) }

// Machine returns the recorded machine, or nil if it is unknown.
func (f *File) Machine() *arch.Machine {
	if f.Arch() != "" {
		return arch.Named(f.Arch())
	}
	for _, e := range f.Events {
		if m := arch.WithSampled(e.field(attrUserRegsAt)); m != nil {
			return m
		}
	}
	return arch.Host()
}

// ProgramCounter returns the number that perf gives to the program counter of
// the recorded machine, or -1.
func (f *File) ProgramCounter() int {
	if m := f.Machine(); m != nil {
		return m.PC
	}
	return -1
}

// OtherAddresses yields the code addresses that AppendStack has left out, and
// that perf may show: both ends of each branch, and the start of the call chain,
// which a precise event's skid moves away from the sampled address.
func (s *Sample) OtherAddresses() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if s.chainHead != nil && u64(s.chainHead, 0) != u64(s.ip, 0) && !yield(u64(s.chainHead, 0)) {
			return
		}
		for at := 0; at < len(s.branches); at += branchSize {
			if !yield(u64(s.branches, at)) || !yield(u64(s.branches, at+8)) {
				return
			}
		}
	}
}

// AppendWords appends those of the user registers and of the words in the stack
// dump that lie from lo to hi: all that an unwinder could take for an address
// there.
func (s *Sample) AppendWords(dst []uint64, lo, hi uint64) []uint64 {
	for _, words := range [...][]byte{s.registers, s.Stack} {
		for ; s.narrow && len(words) >= 4; words = words[4:] {
			if word := uint64(order.Uint32(words)); word-lo <= hi-lo {
				dst = append(dst, word)
			}
		}
		for ; len(words) >= 8; words = words[8:] {
			if word := order.Uint64(words); word-lo <= hi-lo {
				dst = append(dst, word)
			}
		}
	}
	return dst
}
