package perfdata

import (
	"encoding/binary"
	"strings"
)

// AddEvent adds an event, whose records carry one of ids.
func (h *Header) AddEvent(name string, attr []byte, ids []uint64) error {
	packed, _ := binary.Append(nil, order, ids) // integers always encode
	return h.addEvent(name, attr, packed)
}

// Parse reads the record that data starts with into r, and reports whether it is whole.
func (h *Header) Parse(r *Record, data []byte) bool {
	whole := r.frame(data, 0)
	if whole && r.Type < firstUserRecord {
		r.event = h.eventOf(r)
		r.Time = r.event.timeOf(r)
	}
	return whole
}

// A Host is the machine that a recording is made on.
type Host struct {
	Name, Release, Arch string
	CPUs                int
	// Wall and Monotonic are one moment on those clocks, in nanoseconds.
	Wall, Monotonic uint64
}

// Describe sets what the header says of its machine.
func (h *Header) Describe(host Host) {
	const clockDataVersion = 1
	h.features[featureHostname] = appendSizedString(nil, host.Name)
	h.features[featureOSRelease] = appendSizedString(nil, host.Release)
	h.features[featureArch] = appendSizedString(nil, host.Arch)
	h.features[featureCPUs] = order.AppendUint32(order.AppendUint32(nil, uint32(host.CPUs)), uint32(host.CPUs))
	clock := order.AppendUint32(order.AppendUint32(nil, clockDataVersion), clockMonotonic)
	h.features[featureClockData] = order.AppendUint64(order.AppendUint64(clock, host.Wall), host.Monotonic)
}

// SetCommandLine sets that of the program which makes the recording.
func (h *Header) SetCommandLine(words []string) {
	b := order.AppendUint32(nil, uint32(len(words)))
	for _, word := range words {
		b = appendSizedString(b, word)
	}
	h.features[featureCommandLine] = b
}

func appendSizedString(b []byte, s string) []byte {
	const alignment = 64
	text := appendPadded(nil, s, alignment)
	return append(order.AppendUint32(b, uint32(len(text))), text...)
}

// describeEvents sets the header's section of event names.
func (h *Header) describeEvents() {
	b := order.AppendUint32(order.AppendUint32(nil, uint32(len(h.Events))), uint32(len(h.Events[0].raw)))
	for _, e := range h.Events {
		b = order.AppendUint32(append(b, e.raw...), uint32(len(e.ids)/8))
		b = append(appendSizedString(b, e.Name), e.ids...)
	}
	h.features[featureEventDesc] = b
}

// An Origin is where and when a record comes from.
type Origin struct {
	PID, TID int
	Time     uint64

	id, streamID, cpu uint64
}

// Origin returns that of a record other than a sample. Its fields are 0 where the event has none.
func (r *Record) Origin() (o Origin) {
	has := r.event.trailer
	size := span(has, has)
	if size > len(r.Data)-recordHeaderSize {
		return o
	}
	c := cursor{rest: r.Data[len(r.Data)-size:]}
	if has&sampleTID != 0 {
		o.PID, o.TID = int(int32(c.u32())), int(int32(c.u32()))
	}
	o.Time, o.id = c.optional(has&sampleTime), c.optional(has&sampleID)
	o.streamID, o.cpu = c.optional(has&sampleStreamID), c.optional(has&sampleCPU)
	o.id |= c.optional(has & sampleIdentifier)
	return o
}

// Origin returns that of s.
func (s *Sample) Origin() Origin { return Origin{s.PID, s.TID, s.Time, s.id, s.streamID, s.cpu} }

// ID returns that of the descriptor which has caused the record.
func (o Origin) ID() uint64 { return o.id }

func appendTask(b []byte, pid, tid int) []byte {
	return order.AppendUint32(order.AppendUint32(b, uint32(pid)), uint32(tid))
}

// A fieldValue is the value of a field that a record may have.
type fieldValue struct{ bit, value uint64 }

func appendPresent(b []byte, present uint64, fields ...fieldValue) []byte {
	for _, f := range fields {
		if present&f.bit != 0 {
			b = order.AppendUint64(b, f.value)
		}
	}
	return b
}

// closeWith ends one of e's records other than a sample, which starts at start.
func (e *Event) closeWith(b []byte, start int, o Origin) []byte {
	if e.trailer&sampleTID != 0 {
		b = appendTask(b, o.PID, o.TID)
	}
	b = appendPresent(b, e.trailer, fieldValue{sampleTime, o.Time}, fieldValue{sampleID, o.id},
		fieldValue{sampleStreamID, o.streamID}, fieldValue{sampleCPU, o.cpu}, fieldValue{sampleIdentifier, o.id})
	return closeRecord(b, start)
}

// appendMapping appends a record of executable memory. Its path is followed by so many spare bytes.
func (e *Event) appendMapping(b []byte, m *Mapping, mode Mode, o Origin, spare int) (_ []byte, pathAt int) {
	const protRead, protExec, mapShared, mapPrivate = 1, 4, 1, 2
	flags := uint32(mapPrivate)
	if m.IsShared {
		flags = mapShared
	}
	b, start := openRecord(b, RecordMmap2, uint16(mode))
	b = appendTask(b, o.PID, o.TID)
	for _, field := range [...]uint64{m.Lo, m.Len(), m.Offset, 0, m.Inode, 0} { // no device or generation
		b = order.AppendUint64(b, field)
	}
	b = order.AppendUint32(order.AppendUint32(b, protRead|protExec), flags)
	return e.closeWith(appendPadded(b, m.Path+strings.Repeat("\x00", spare), 8), start, o), len(b)
}

// The records that these return tell of what was there before the recording began, and have no time.

// ExistingMapping returns the record of executable memory in a process, or in the kernel.
func (h *Header) ExistingMapping(m *Mapping, mode Mode) []byte {
	record, _ := h.Events[0].appendMapping(nil, m, mode, Origin{PID: m.PID, TID: max(m.PID, 0)}, 0)
	return record
}

// ExistingThread returns the record that starts a thread, and the one that names it.
func (h *Header) ExistingThread(t Task) (fork, comm []byte) {
	e, o := h.Events[0], Origin{PID: t.PID, TID: t.TID}
	fork, _ = openRecord(nil, RecordFork, miscForkExec)
	fork = appendTask(appendTask(fork, t.PID, t.ParentPID), t.TID, t.ParentTID)
	comm, _ = openRecord(nil, RecordComm, 0)
	comm = appendPadded(appendTask(comm, t.PID, t.TID), t.Comm, 8)
	return e.closeWith(order.AppendUint64(fork, 0), 0, o), e.closeWith(comm, 0, o)
}

// Loss returns the record which says that so many records were dropped before a time.
func (h *Header) Loss(count, time uint64) []byte {
	record, _ := openRecord(nil, recordLostSamples, 0)
	return h.Events[0].closeWith(order.AppendUint64(record, count), 0, Origin{Time: time})
}

// EndOfRound returns the record which says that a reader may sort what came before the last such.
func EndOfRound() []byte { return closeRecord(openRecord(nil, recordFinishedRound, 0)) }

// IsEndOfRound reports whether r is that.
func (r *Record) IsEndOfRound() bool { return r.Type == recordFinishedRound }

// IsFromKernel reports whether r is the kernel's, and no note of the program that has recorded it.
func (r *Record) IsFromKernel() bool { return r.Type < firstUserRecord }

// A Switch is a thread that leaves or takes a processor.
type Switch struct {
	Origin
	// Out is set if it leaves, and Preempted if it could have run on.
	Out, Preempted bool
}

// DecodeSwitch reports whether r tells of one.
func (r *Record) DecodeSwitch() (s Switch, isSwitch bool) {
	const perThread, perCPU, miscOut, miscPreempted = 14, 15, 1 << 13, 1 << 14
	if r.Type != perThread && r.Type != perCPU {
		return s, false
	}
	return Switch{r.Origin(), r.misc()&miscOut != 0, r.misc()&miscPreempted != 0}, true
}
