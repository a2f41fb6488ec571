package perfdata

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// The fields that a sample can have, as bits of sample_type.
const (
	sampleIP          = 1 << 0
	sampleTID         = 1 << 1
	sampleTime        = 1 << 2
	sampleAddr        = 1 << 3
	sampleRead        = 1 << 4
	sampleCallChain   = 1 << 5
	sampleID          = 1 << 6
	sampleCPU         = 1 << 7
	samplePeriod      = 1 << 8
	sampleStreamID    = 1 << 9
	sampleRaw         = 1 << 10
	sampleBranchStack = 1 << 11
	sampleUserRegs    = 1 << 12
	sampleUserStack   = 1 << 13
	sampleDataSource  = 1 << 15
	sampleIdentifier  = 1 << 16
)

// maxEvents is far more than a machine has counters or tracepoints.
const maxEvents = 1 << 16

// An Event is one of the things that a recording sampled.
type Event struct {
	// Index is its place in [Header.Events].
	Index int
	Name  string
	// raw and ids are as the recording has them.
	raw, ids []byte
	// attr is raw, cut or padded to the fields that are known here.
	attr       [attrKnownSize]byte
	sampleType uint64
	// timeAt is where its samples have their time, if they have one.
	timeAt int
	// trailer is the fields that end its records other than samples.
	trailer uint64
}

// addEvent makes up a name for an event that has none.
func (h *Header) addEvent(name string, attr, ids []byte) error {
	if len(h.Events) == maxEvents {
		return diag.Errorf(diag.ErrLimit, "the recording has more events than the limit of %d", maxEvents)
	}
	if len(attr) < minAttrSize {
		return errHeader
	}
	e := &Event{Index: len(h.Events), raw: bytes.Clone(attr), ids: bytes.Clone(ids[:len(ids)&^7])}
	copy(e.attr[:], attr)
	e.Name = cmp.Or(name, e.fallbackName())
	e.sampleType = e.field(attrSampleTypeAt)
	e.timeAt = recordHeaderSize + span(e.sampleType, sampleIdentifier|sampleIP|sampleTID)
	if e.field(attrFlagsAt)&flagSampleIDAll != 0 {
		e.trailer = e.sampleType & (sampleTID | sampleTime | sampleID | sampleStreamID | sampleCPU | sampleIdentifier)
	}
	if len(h.Events) > 0 && e.idOffset() != h.Events[0].idOffset() {
		return diag.Errorf(diag.ErrUnsupported, "the recording's events keep their ids in different places, so their samples cannot be told apart")
	}
	for id := range slices.Chunk(e.ids, 8) {
		h.byID[u64(id, 0)] = e
	}
	h.Events = append(h.Events, e)
	return nil
}

func (e *Event) field(at int) uint64 { return u64(e.attr[:], at) }

// span returns the size of those of the 8-byte fields that are in present.
func span(present, fields uint64) int { return 8 * bits.OnesCount64(present&fields) }

// idOffset returns where a sample has its event's id, or 0.
func (e *Event) idOffset() int {
	switch {
	case e.sampleType&sampleIdentifier != 0:
		return recordHeaderSize
	case e.sampleType&sampleID != 0:
		return recordHeaderSize + span(e.sampleType, sampleIP|sampleTID|sampleTime|sampleAddr)
	}
	return 0
}

// eventOf returns the event that a kernel record belongs to. Like perf, it
// gives records without an id to the first.
func (h *Header) eventOf(r *Record) *Event {
	first := h.Events[0]
	if len(h.Events) == 1 {
		return first
	}
	at := first.idOffset()
	if r.Type != RecordSample {
		switch {
		case first.trailer&sampleIdentifier != 0:
			at = len(r.Data) - 8
		case first.trailer&sampleID != 0:
			at = len(r.Data) - span(first.trailer, sampleID|sampleStreamID|sampleCPU)
		default:
			at = 0
		}
	}
	if at >= recordHeaderSize && at+8 <= len(r.Data) {
		if e := h.byID[u64(r.Data, at)]; e != nil {
			return e
		}
	}
	return first
}

// timeOf returns the time of one of e's records, or 0 if it has none.
func (e *Event) timeOf(r *Record) uint64 {
	present, at := e.sampleType, e.timeAt
	if r.Type != RecordSample {
		present, at = e.trailer, len(r.Data)-span(e.trailer, ^uint64(sampleTID))
	}
	if present&sampleTime == 0 || at < recordHeaderSize || at+8 > len(r.Data) {
		return 0
	}
	return u64(r.Data, at)
}

// HasStackDumps reports whether samples hold stack bytes in place of user call
// chains, as with --call-graph dwarf.
func (h *Header) HasStackDumps() bool {
	return slices.ContainsFunc(h.Events, func(e *Event) bool { return e.sampleType&sampleUserStack != 0 })
}

// A Clock is what a recording's times are measured by.
type Clock int

// The clocks that matter here.
const (
	// ClockPerf is perf's default, which user space can only read through
	// the processor's cycle counter.
	ClockPerf Clock = iota
	ClockMonotonic
	// ClockOther also stands for mixed clocks, and for samples without times.
	ClockOther
)

// clockMonotonic is the kernel's number for that clock.
const clockMonotonic = 1

// Clock returns the recording's clock.
func (h *Header) Clock() Clock {
	of := func(e *Event) Clock {
		switch {
		case e.sampleType&sampleTime == 0:
			return ClockOther
		case e.field(attrFlagsAt)&flagUseClock == 0:
			return ClockPerf
		case u32(e.attr[:], attrClockAt) == clockMonotonic:
			return ClockMonotonic
		}
		return ClockOther
	}
	clock := of(h.Events[0])
	if slices.ContainsFunc(h.Events, func(e *Event) bool { return of(e) != clock }) {
		return ClockOther
	}
	return clock
}

// Event types and software events, from perf_event.h.
const (
	typeHardware = 0
	typeSoftware = 1

	softwareCPUClock        = 0
	softwareTaskClock       = 1
	softwareContextSwitches = 3
	softwareDummy           = 9
	softwareBPFOutput       = 10
)

func (e *Event) is(kind uint32, config uint64) bool {
	return u32(e.attr[:], 0) == kind && e.field(attrConfigAt) == config
}

// CountsTime reports whether e's periods are nanoseconds.
func (e *Event) CountsTime() bool {
	return e.is(typeSoftware, softwareCPUClock) || e.is(typeSoftware, softwareTaskClock)
}

// IsOffCPU reports whether e's periods are the nanoseconds that a thread was blocked.
func (e *Event) IsOffCPU() bool {
	return e.is(typeSoftware, softwareBPFOutput) && strings.HasPrefix(e.Name, WaitingEvent)
}

// HasCallChains reports whether e's samples have them.
func (e *Event) HasCallChains() bool { return e.sampleType&sampleCallChain != 0 }

// ExcludesKernel reports whether e has no samples in the kernel.
func (e *Event) ExcludesKernel() bool { return e.field(attrFlagsAt)&flagExcludeKernel != 0 }

// UsualPeriod returns the nanoseconds between two samples of an event that counts time.
func (e *Event) UsualPeriod() uint64 {
	period := max(e.field(attrPeriodAt), 1)
	if e.field(attrFlagsAt)&flagFrequency != 0 {
		return max(uint64(time.Second)/period, 1)
	}
	return period
}

// IsDummy reports whether e exists only to carry mappings and tasks.
func (e *Event) IsDummy() bool { return e.is(typeSoftware, softwareDummy) }

// fallbackName names e where the recording has lost its header.
func (e *Event) fallbackName() string {
	switch {
	case e.is(typeHardware, 0):
		return "cycles"
	case e.is(typeSoftware, softwareCPUClock):
		return "cpu-clock"
	case e.is(typeSoftware, softwareTaskClock):
		return "task-clock"
	}
	return fmt.Sprintf("event-%d-%#x", u32(e.attr[:], 0), e.field(attrConfigAt))
}
