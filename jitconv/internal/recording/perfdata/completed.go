package perfdata

import (
	"bytes"
	"cmp"
	"math"
)

// jitconv record completes call chains from stack copies as they come, and stores only the
// chains. Their events have completedLimit for the most frames, which the kernel would not
// allow by default, and keep the size of the copies. A chain tells how it ends by the number
// of user markers after its last address, which other readers skip.

const completedLimit = 4096

// An Ending is how a completed call chain ends.
type Ending uint8

const (
	// Unknown is the ending of a chain that has followed frame pointers as far as they go.
	Unknown Ending = iota
	// Whole, Cut and Lost are those of a stack that was unwound, as in the package unwind.
	Whole
	Cut
	Lost
	// TooDeep is that of frame pointers that lead beyond the stack copy.
	TooDeep
	// Gapped is that of a stack which is whole, but for frames that its runtime has moved elsewhere.
	Gapped
	// Untouched is that of a copy which the kernel has ended early, at a page that was never used.
	Untouched
	// Switched is that of a stack which its thread has moved to from another.
	Switched
)

func (e *Event) IsCompleted() bool {
	return e.hasCompletedLimit() && e.sampleType&sampleUserStack == 0 && e.CopiedBytes() > 0
}

// IsRecordedWait reports whether e holds the waits from jitconv record --wall.
func (e *Event) IsRecordedWait() bool { return e.IsOffCPU() && e.hasCompletedLimit() }

func (e *Event) hasCompletedLimit() bool {
	return len(e.raw) >= attrSize && u16(e.raw, attrMaxStackAt) == completedLimit
}

// CopiedBytes returns how much of the stack e's samples have, or were completed from.
func (e *Event) CopiedBytes() int { return int(u32(e.attr[:], attrUserStackAt)) }

// Ending returns that of a sample whose event is completed.
func (s *Sample) Ending() (markers Ending) {
	for end := len(s.chain); end >= 8 && markers < Switched && u64(s.chain, end-8) == ContextUser; end -= 8 {
		markers++
	}
	return markers
}

// SplitChain returns the words of the call chain up to its part in user space, and that part.
func (s *Sample) SplitChain() (kernel, user []byte) {
	kernel = s.kernelChain()
	return kernel, s.chain[len(kernel):]
}

// IsContextSwitch reports whether e samples each thread as it leaves a processor.
func (e *Event) IsContextSwitch() bool { return e.is(typeSoftware, softwareContextSwitches) }

// WaitingEvent is the name that perf gives to time off the processor.
const WaitingEvent = "offcpu-time"

// Stored returns the header for what is kept of h's recording, and its event for waits or nil.
// With completes, that has no stack copies. With waits, those take the place of context switches.
func (h *Header) Stored(completes, waits bool) (stored *Header, waiting *Event, err error) {
	stored = NewHeader(h.Warnings.File)
	stored.features = h.features
	switchIDs := order.AppendUint64(nil, math.MaxInt64) // which the kernel never reaches
	for i, e := range h.Events {
		attr := portable(e.raw, true)
		if waits && i > 0 && e.IsContextSwitch() {
			switchIDs = e.ids
			continue
		}
		if completes && e.sampleType&sampleUserStack != 0 {
			attr = completedAttr(attr)
		}
		err = cmp.Or(err, stored.addEvent(e.Name, attr, e.ids))
	}
	if waits && err == nil {
		err = stored.addEvent(WaitingEvent, waitingAttr(stored.Events[0].raw), switchIDs)
		waiting = stored.Events[len(stored.Events)-1]
	}
	if err != nil {
		return nil, nil, err
	}
	stored.describeEvents()
	return stored, waiting, nil
}

// plainFields are all that a completed sample keeps.
const plainFields = sampleIdentifier | sampleIP | sampleTID | sampleTime | sampleID | sampleStreamID | sampleCPU |
	samplePeriod | sampleCallChain

func completedAttr(from []byte) []byte {
	attr := append(bytes.Clone(from), make([]byte, max(attrSize-len(from), 0))...)
	order.PutUint32(attr[4:], uint32(len(attr)))
	order.PutUint64(attr[attrSampleTypeAt:], u64(attr, attrSampleTypeAt)&plainFields|sampleCallChain|samplePeriod)
	order.PutUint64(attr[attrFlagsAt:], u64(attr, attrFlagsAt)&^flagNoUserChain)
	order.PutUint64(attr[attrUserRegsAt:], 0)
	order.PutUint16(attr[attrMaxStackAt:], completedLimit)
	return attr
}

func waitingAttr(sampling []byte) []byte {
	const tracking = flagMmap | flagMmap2 | flagComm | flagCommExec | flagTask | flagBuildID | flagSwitches
	attr := completedAttr(sampling)
	order.PutUint32(attr, typeSoftware)
	order.PutUint64(attr[attrConfigAt:], softwareBPFOutput)
	order.PutUint64(attr[attrPeriodAt:], 1)
	order.PutUint64(attr[attrFlagsAt:], u64(attr, attrFlagsAt)&^(tracking|flagFrequency))
	return attr
}

// A Chain is a stack as a completed sample stores it.
type Chain struct {
	Mode Mode
	// IP is the sampled address.
	IP uint64
	// Words holds the markers and addresses.
	Words []byte
}

// StartChain returns the chain of s without its part in user space. It reuses the memory of words.
func (s *Sample) StartChain(words []byte) Chain {
	c := Chain{Mode: s.Mode, Words: append(words[:0], s.kernelChain()...)}
	if s.ip != nil {
		c.IP = u64(s.ip, 0)
	}
	return c
}

// AddUser adds an address in user space. The first of those is not one that a call returns to.
func (c *Chain) AddUser(addr uint64, isReturn bool) {
	if !isReturn {
		c.Words = order.AppendUint64(c.Words, ContextUser)
	}
	c.Words = order.AppendUint64(c.Words, addr)
}

// End ends the chain.
func (c *Chain) End(ending Ending) {
	for range ending {
		c.Words = order.AppendUint64(c.Words, ContextUser)
	}
}

// WriteChain adds a sample that has only a call chain.
func (w *Writer) WriteChain(e *Event, o Origin, period uint64, c Chain) error {
	if (e.IsOffCPU() || o.id == 0) && len(e.ids) > 0 {
		o.id = u64(e.ids, 0)
	}
	b, _ := openRecord(w.sample[:0], RecordSample, uint16(c.Mode))
	b = appendPresent(b, e.sampleType, fieldValue{sampleIdentifier, o.id}, fieldValue{sampleIP, c.IP})
	if e.sampleType&sampleTID != 0 {
		b = appendTask(b, o.PID, o.TID)
	}
	b = appendPresent(b, e.sampleType, fieldValue{sampleTime, o.Time}, fieldValue{sampleAddr, 0},
		fieldValue{sampleID, o.id}, fieldValue{sampleStreamID, o.streamID}, fieldValue{sampleCPU, o.cpu},
		fieldValue{samplePeriod, period})
	words := c.Words[:min(len(c.Words), (math.MaxUint16-len(b)-8)&^7)]
	b = append(order.AppendUint64(b, uint64(len(words)/8)), words...)
	noRegisters, noStack := fieldValue{sampleUserRegs, 0}, fieldValue{sampleUserStack, 0}
	noSource := fieldValue{sampleDataSource, 0} // perf asks for this field with --call-graph dwarf
	w.sample = closeRecord(appendPresent(b, e.sampleType, noRegisters, noStack, noSource), 0)
	return w.Write(w.sample)
}

// EventLike returns the header's event that has taken the place of one in another header.
func (h *Header) EventLike(e *Event) *Event {
	if len(e.ids) == 0 {
		return h.Events[0]
	}
	return cmp.Or(h.byID[u64(e.ids, 0)], h.Events[0])
}
