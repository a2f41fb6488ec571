package perfdata

import (
	"iter"
	"math"
	"math/bits"
)

// A Sample is a decoded sample record. Its slices point into the record.
type Sample struct {
	Event    *Event
	Mode     Mode
	PID, TID int
	Time     uint64
	Period   uint64
	// Stack holds the bytes at the user stack pointer, if they were dumped.
	Stack []byte

	id, streamID, cpu    uint64
	counters             []byte
	ip, chain, chainHead []byte
	// deferred is the part of the chain that came in a later record.
	deferred []byte
	// mended is set once the chain has been cut at a word that perf would reject.
	mended    bool
	branches  []byte
	registers []byte
	narrow    bool // a 32-bit process
	// These are the places of two fields in the record. They are empty where a
	// field would be if the record had it.
	chainField, stackField field
}

type field struct {
	from, to int
}

// Bits of read_format and branch_sample_type.
const (
	readTimeEnabled = 1 << 0
	readTimeRunning = 1 << 1
	readID          = 1 << 2
	readGroup       = 1 << 3
	readLost        = 1 << 4

	branchCallStack     = 1 << 11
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
	offset := func() int { return len(r.Data) - len(c.rest) }
	s.chainField.from = offset()
	if has&sampleCallChain != 0 {
		s.chain = c.take(c.u64(), 8)
	}
	s.chainField.to = offset()
	if has&sampleRaw != 0 {
		if raw := c.take(uint64(c.u32()), 1); e.IsOffCPU() {
			s.readOffCPU(cursor{rest: raw})
		}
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
	s.stackField.from = offset()
	if size := c.optional(has & sampleUserStack); size != 0 {
		s.Stack = c.take(size, 1)
		s.Stack = s.Stack[:min(c.u64(), uint64(len(s.Stack)))]
	}
	s.stackField.to = offset()
	return !c.short
}

// readOffCPU reads the fields that perf's BPF program has put in the raw data.
func (s *Sample) readOffCPU(c cursor) {
	pid, tid, period := c.u32(), c.u32(), c.u64()
	if chain := c.take(c.u64(), 8); !c.short {
		s.PID, s.TID, s.Period, s.chain, s.ip, s.Mode = int(pid), int(tid), period, chain, nil, ModeUser
	}
}

// IsTime reports whether a record's time is one. perf gives the off-CPU samples
// that it sums up at the end times near 2^64.
func IsTime(t uint64) bool { return t < math.MaxUint64-1<<40 }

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
	Event *Event
	CounterKey
	Total uint64
}

// A CounterKey is what a total belongs to. Each thread has its own if the event is inherited.
type CounterKey struct {
	id  uint64
	tid int
}

// HasCounters reports whether a group was read with s.
func (s *Sample) HasCounters() bool { return len(s.counters) > 0 }

// Counters yields the group that was read with s, if one was.
func (h *Header) Counters(s *Sample) iter.Seq[Counter] {
	return func(yield func(Counter) bool) {
		each := 8 + span(s.Event.field(attrReadFormatAt), readID|readLost)
		for at := 0; at < len(s.counters); at += each {
			key := CounterKey{id: u64(s.counters, at+8)}
			if s.Event.field(attrFlagsAt)&flagInherit != 0 {
				key.tid = s.TID
			}
			if e := h.byID[key.id]; e != nil && !yield(Counter{e, key, u64(s.counters, at)}) {
				return
			}
		}
	}
}
