package sampler

import (
	"cmp"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// doubles drops the second of two equal events on one thread: one that it has inherited, and one
// that was opened for it. Records carry the id of the event that was opened.
type doubles struct {
	// slots holds what each id stands for.
	slots map[uint64]slot
	// chosen holds, for each thread, the id that counts in each slot.
	chosen map[int]map[slot]uint64
}

// A slot is an event on one processor.
type slot struct {
	event *openedEvent
	cpu   int
}

func newDoubles() *doubles { return &doubles{map[uint64]slot{}, map[int]map[slot]uint64{}} }

// add does nothing if d is nil.
func (d *doubles) add(id uint64, e *openedEvent, cpu int) {
	if d != nil {
		d.slots[id] = slot{e, cpu}
	}
}

// without returns a visitor that passes the other records on.
func (d *doubles) without(visit func(*perfdata.Record) error) func(*perfdata.Record) error {
	var sample perfdata.Sample
	return func(r *perfdata.Record) error {
		_, isSwitch := r.DecodeSwitch()
		switch {
		case r.Type == perfdata.RecordSample && r.DecodeSample(&sample):
			if d.isDouble(sample.Origin()) {
				return nil
			}
		case r.Type == perfdata.RecordExit: // a second exit record does no harm
			delete(d.chosen, r.Origin().TID)
		case isSwitch || procs.Concerns(r.Type):
			if d.isDouble(r.Origin()) {
				return nil
			}
		}
		return visit(r)
	}
}

func (d *doubles) isDouble(o perfdata.Origin) bool {
	if d.chosen[o.TID] == nil {
		d.chosen[o.TID] = map[slot]uint64{}
	}
	chosen, at := d.chosen[o.TID], d.slots[o.ID()]
	chosen[at] = cmp.Or(chosen[at], o.ID())
	return chosen[at] != o.ID()
}
