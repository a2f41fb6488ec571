package perfdata

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// Call chains hold markers that say which mode the following addresses are in.
const (
	firstContext    = ^uint64(4095) + 1
	contextKernel   = ^uint64(128) + 1
	contextDeferred = ^uint64(640) + 1
	// ContextUser comes before the addresses in user space.
	ContextUser = ^uint64(512) + 1
)

// A Stretch is consecutive addresses on a stack that ran in one mode. The compiler
// keeps it in registers only as long as it has no more than four words.
type Stretch struct {
	Mode Mode
	// Interrupted is set if the first address is where code was stopped. All
	// others are addresses that calls return to.
	Interrupted bool
	words       []byte
}

// Len returns the number of addresses.
func (s Stretch) Len() int { return len(s.words) / 8 }

// Addr returns address i.
func (s Stretch) Addr(i int) uint64 { return order.Uint64(s.words[8*i : 8*i+8]) }

// Callers returns s without an address where code was stopped.
func (s Stretch) Callers() Stretch {
	if s.Interrupted {
		return Stretch{s.Mode, false, s.words[8:]}
	}
	return s
}

// AppendWithin appends the addresses that lie from lo to hi.
func (s Stretch) AppendWithin(dst []uint64, lo, hi uint64) []uint64 {
	return appendWithin(dst, s.words, lo, hi)
}

func appendWithin(dst []uint64, words []byte, lo, hi uint64) []uint64 {
	for at := 0; at <= len(words)-8; at += 8 {
		if word := order.Uint64(words[at : at+8]); word-lo <= hi-lo {
			dst = append(dst, word)
		}
	}
	return dst
}

// After returns the address that follows the last one equal to addr, if any does. The
// bits in ignored do not count. If no address is equal, it returns the first.
func (s Stretch) After(addr, ignored uint64) (next uint64, found bool) {
	words := s.words
	for ; len(words) >= 8; words = words[:len(words)-8] {
		word := order.Uint64(words[len(words)-8:])
		if word&^ignored == addr {
			break
		}
		next = word
	}
	return next, len(words) < len(s.words)
}

// FirstUser returns the index of the first stretch in user space, or the length of the stack.
func FirstUser(stack []Stretch) int {
	for i := range stack {
		if stack[i].Mode == ModeUser {
			return i
		}
	}
	return len(stack)
}

// AppendStack appends the addresses that s has ready, innermost first: the
// sampled one, its call chain, and failing a user chain the user's register.
// pc is the number of the register that holds the program counter, or -1.
func (s *Sample) AppendStack(dst []Stretch, pc int) []Stretch {
	s.chainHead = nil
	if s.ip != nil {
		dst = append(dst, Stretch{s.Mode, true, s.ip})
	}
	dst, usable := s.appendChain(dst, s.chain, s.Mode)
	if usable < len(s.chain) {
		s.chain, s.mended = s.chain[:usable], true
	}
	if len(s.deferred) > 0 {
		dst, _ = s.appendChain(dst, s.deferred, ModeUser)
	}
	if len(s.registers) == 0 && len(s.branches) == 0 {
		return dst
	}
	firstUser := FirstUser(dst)
	if register := s.register(pc); register != nil && firstUser == len(dst) {
		dst = append(dst, Stretch{ModeUser, true, register})
	}
	if len(s.branches) > 0 && s.Event.field(attrBranchTypeAt)&branchCallStack != 0 {
		return s.appendBranchCalls(dst, firstUser)
	}
	return dst
}

// appendChain appends a call chain that starts in mode, and returns how many of its
// bytes are usable. Code without frame pointers can put any word in a chain, and
// one that looks like a marker but is none ends it.
func (s *Sample) appendChain(dst []Stretch, chain []byte, mode Mode) (_ []Stretch, usable int) {
	for usable < len(chain) {
		end := usable + lengthToMarker(chain[usable:])
		if words := chain[usable:end]; len(words) > 0 && mode != 0 {
			// A chain starts with the sampled address, or one just past it.
			isRepeat := s.ip != nil && s.chainHead == nil && len(dst) == 1 && mode == s.Mode
			if isRepeat {
				s.chainHead, words = words[:8], words[8:]
			}
			dst = append(dst, Stretch{mode, !isRepeat, words})
		}
		if end == len(chain) {
			break
		}
		var isMarker bool
		if mode, isMarker = modeOfContext(u64(chain, end)); !isMarker {
			return dst, end
		}
		usable = end + 8
	}
	return dst, len(chain)
}

// lengthToMarker returns how many bytes of a call chain come before its first marker.
func lengthToMarker(chain []byte) int {
	for at := 0; at <= len(chain)-8; at += 8 {
		if order.Uint64(chain[at:at+8]) >= firstContext {
			return at
		}
	}
	return len(chain)
}

// appendBranchCalls puts the calls that the processor has tracked (LBR) in place of
// the callers in user space.
func (s *Sample) appendBranchCalls(dst []Stretch, firstUser int) []Stretch {
	if firstUser < len(dst) {
		dst = dst[:firstUser+1]
		dst[firstUser].words = dst[firstUser].words[:8]
	} else { // the last call leads to the function that entered the kernel
		dst = append(dst, Stretch{ModeUser, true, s.branches[8:16]})
	}
	for branch := range slices.Chunk(s.branches, branchSize) {
		dst = append(dst, Stretch{ModeUser, true, branch[:8]}) // which is the call itself
	}
	return dst
}

// A Cookie ties a sample to the record that brings its call chain in user space.
type Cookie uint64

// Cookie returns that of s, if its call chain is deferred.
func (s *Sample) Cookie() (cookie Cookie, deferred bool) {
	if end := len(s.chain); end >= 16 && u64(s.chain, end-16) == contextDeferred {
		return Cookie(u64(s.chain, end-8)), true
	}
	return 0, false
}

// Cookie returns that of a record with a deferred call chain.
func (r *Record) Cookie() Cookie {
	c := r.body()
	return Cookie(c.u64())
}

// Complete gives s the call chain in a record with its cookie.
func (s *Sample) Complete(r *Record) {
	c := r.body()
	c.u64()
	s.deferred = c.take(c.u64(), 8)
}

// ChainLength returns the number of words in the call chain.
func (s *Sample) ChainLength() int { return (len(s.chain) + len(s.deferred)) / 8 }

// modeOfContext returns the mode that a marker stands for, or 0 for one without names.
func modeOfContext(word uint64) (mode Mode, isMarker bool) {
	const hypervisor, guest, guestKernel, guestUser = 32, 2048, 2176, 2560
	switch word {
	case contextKernel:
		return ModeKernel, true
	case ContextUser:
		return ModeUser, true
	}
	return 0, word == contextDeferred || slices.Contains([]uint64{hypervisor, guest, guestKernel, guestUser}, -word)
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

// LargestCopy is the most of a stack that a sample has room for.
const LargestCopy = 65528

// StackLimit returns how many bytes of stack were asked for.
func (s *Sample) StackLimit() int { return max(s.stackField.to-s.stackField.from-16, 0) }

// Machine returns the recorded machine, or nil if it is unknown.
func (h *Header) Machine() *arch.Machine {
	if h.Arch() != "" {
		return arch.Named(h.Arch())
	}
	for _, e := range h.Events {
		if m := arch.WithSampled(e.field(attrUserRegsAt)); m != nil {
			return m
		}
	}
	return arch.Host()
}

// ProgramCounter returns the number that perf gives to the program counter of
// the recorded machine, or -1.
func (h *Header) ProgramCounter() int {
	if m := h.Machine(); m != nil {
		return m.PC
	}
	return -1
}

// OtherAddresses yields the code addresses that AppendStack has left out, and
// that perf may show: both ends of each branch, and the start of the call chain,
// which a precise event's skid moves away from the sampled address.
func (s *Sample) OtherAddresses(yield func(uint64) bool) {
	if s.chainHead != nil && u64(s.chainHead, 0) != u64(s.ip, 0) && !yield(u64(s.chainHead, 0)) {
		return
	}
	for at := 0; at < len(s.branches); at += branchSize {
		if !yield(u64(s.branches, at)) || !yield(u64(s.branches, at+8)) {
			return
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
		dst = appendWithin(dst, words, lo, hi)
	}
	return dst
}
