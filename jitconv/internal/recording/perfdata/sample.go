package perfdata

import (
	"iter"
	"math/bits"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
)

// A Sample is a decoded sample record. Its slices point into the record.
type Sample struct {
	Event    *Event
	Mode     int
	PID, TID int
	Time     uint64
	Period   uint64
	// Stack holds the bytes at the user stack pointer, if they were dumped.
	Stack []byte

	id, streamID, cpu    uint64
	counters             []byte
	ip, chain, chainHead []byte
	branches             []byte
	registers            []byte
	narrow               bool // a 32-bit process
}

// Bits of read_format and branch_sample_type.
const (
	readTimeEnabled = 1 << 0
	readTimeRunning = 1 << 1
	readID          = 1 << 2
	readGroup       = 1 << 3
	readLost        = 1 << 4

	branchHardwareIndex = 1 << 17
	branchCounters      = 1 << 19
	branchSize          = 24
)

// DecodeSample fills s from a sample record, and reports whether it is whole.
func (r *Record) DecodeSample(s *Sample) bool {
	e, c := r.event, r.body()
	has := e.sampleType
	*s = Sample{Event: e, Mode: r.Mode(), Period: 1}
	s.id = c.optional(has & sampleIdentifier)
	if has&sampleIP != 0 {
		s.ip = c.take(1, 8)
	}
	if has&sampleTID != 0 {
		s.PID, s.TID = int(int32(c.u32())), int(int32(c.u32()))
	}
	s.Time = c.optional(has & sampleTime)
	c.optional(has & sampleAddr)
	s.id |= c.optional(has & sampleID)
	s.streamID = c.optional(has & sampleStreamID)
	s.cpu = c.optional(has & sampleCPU)
	if has&samplePeriod != 0 {
		s.Period = c.u64()
	} else if e.field(attrFlagsAt)&flagFrequency == 0 {
		s.Period = e.field(attrPeriodAt)
	}
	if has&sampleRead != 0 {
		s.readCounters(&c)
	}
	if has&sampleCallChain != 0 {
		s.chain = c.take(c.u64(), 8)
	}
	if has&sampleRaw != 0 {
		c.take(uint64(c.u32()), 1)
	}
	if has&sampleBranchStack != 0 {
		count, kind := c.u64(), e.field(attrBranchTypeAt)
		c.optional(kind & branchHardwareIndex)
		s.branches = c.take(count, branchSize)
		if kind&branchCounters != 0 {
			c.take(count, 8)
		}
	}
	if abi := c.optional(has & sampleUserRegs); abi != 0 {
		const abi32 = 1
		s.narrow, s.registers = abi&3 == abi32, c.take(uint64(bits.OnesCount64(e.field(attrUserRegsAt))), 8)
	}
	if size := c.optional(has & sampleUserStack); size != 0 {
		s.Stack = c.take(size, 1)
		s.Stack = s.Stack[:min(c.u64(), uint64(len(s.Stack)))]
	}
	return !c.short
}

func (s *Sample) readCounters(c *cursor) {
	format := s.Event.field(attrReadFormatAt)
	times, each := span(format, readTimeEnabled|readTimeRunning), 8+span(format, readID|readLost)
	if format&readGroup == 0 {
		c.take(1, times+each)
		return
	}
	count := c.u64()
	c.take(1, times)
	if counters := c.take(count, each); format&readID != 0 {
		s.counters = counters
	}
}

// A Counter is the running total of one member of a group that is read with
// each sample of its leader.
type Counter struct {
	Event     *Event
	ID, Total uint64
}

// Counters yields the group that was read with s, if one was.
func (f *File) Counters(s *Sample) iter.Seq[Counter] {
	return func(yield func(Counter) bool) {
		each := 8 + span(s.Event.field(attrReadFormatAt), readID|readLost)
		for at := 0; at < len(s.counters); at += each {
			id := u64(s.counters, at+8)
			if e := f.byID[id]; e != nil && !yield(Counter{e, id, u64(s.counters, at)}) {
				return
			}
		}
	}
}

// Call chains hold markers that say which mode the following addresses are in.
const (
	firstContext  = ^uint64(4095) + 1
	contextKernel = ^uint64(128) + 1
	contextUser   = ^uint64(512) + 1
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
	mask, inUser := s.Event.field(attrUserRegsAt), len(dst) > 0 && dst[len(dst)-1].Mode == ModeUser
	if len(s.registers) > 0 && !inUser && pc >= 0 && mask>>pc&1 != 0 {
		dst = append(dst, Stretch{ModeUser, true, s.registers[span(mask, 1<<pc-1):][:8]})
	}
	return dst
}

func modeOfContext(marker uint64) int {
	switch marker {
	case contextKernel:
		return ModeKernel
	case contextUser:
		return ModeUser
	}
	return 0 // a guest, or a chain that comes later
}

// ProgramCounter returns the number that perf gives to the program counter of
// the recorded machine, or -1.
func (f *File) ProgramCounter() int {
	if m := arch.Named(f.Arch()); m != nil {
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
