package dumptest

// An Event is one of several in a recording.
type Event struct {
	Name   string
	Type   uint32
	Config uint64
	// Fields are those that its samples have beyond id, address, task, time and period.
	Fields, ReadFormat, Flags, Branches uint64
}

// WithEvents returns the whole file for a recording of events, whose ids count from 1.
// Its samples must come from SampleOf. Other records have no task or time at their end.
func (r *Recording) WithEvents(events ...Event) []byte {
	const attrSize, always, eventDescriptions = 128, 1<<16 | 1<<0 | 1<<1 | 1<<2 | 1<<8, 12
	piped := Recording{Buffer: Buffer{Order: r.Order}}
	piped.u64(0x32454c4946524550, 16)
	names := Buffer{Order: r.Order}
	names.u64(eventDescriptions)
	names.u32(uint32(len(events)), 0)
	for i, e := range events {
		piped.add(64, 0, func() {
			start := len(piped.Data)
			piped.u32(e.Type, attrSize)
			piped.u64(e.Config, Period, always|e.Fields, e.ReadFormat, e.Flags, 0, 0, 0, e.Branches)
			piped.pad(start, attrSize)
			piped.u64(uint64(i + 1))
		})
		names.u32(0, uint32(len(e.Name)+1))
		names.text(e.Name)
	}
	piped.add(80, 0, func() { piped.Data = append(piped.Data, names.Data...) })
	return append(piped.Data, r.Data...)
}

// SampleOf adds a sample of the event with an id, in the given mode.
func (r *Recording) SampleOf(id uint64, kernel bool, time uint64, pid, tid uint32, addr, period uint64, rest ...uint64) {
	start := len(r.Data)
	r.add(9, 0, func() {
		r.u64(id, addr)
		r.u32(pid, tid)
		r.u64(time, period)
		r.u64(rest...)
	})
	if kernel {
		r.Order.PutUint16(r.Data[start+4:], 1)
	}
}
