package store

import (
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// holdWith lets the store read interpreters' heaps, if the way of sampling has taps.
func (s *store) holdWith(taps []*sampler.Tap) {
	if len(taps) > 0 {
		s.held.Taps, s.readers.Watch = taps, s.held.Watch
	}
}

// excuseHeldRead takes the turn of jitconv's own reader out of the wait that a switch has just begun.
func (s *store) excuseHeldRead(moved perfdata.Switch) {
	if !moved.Preempted {
		return
	}
	from := s.held.WaitsFrom(moved.Origin)
	if s.ledger != nil {
		s.ledger.Excuse(moved.TID, from)
	}
	if s.waits != nil && from > moved.Time && s.waits.open[moved.TID] != nil {
		s.waits.open[moved.TID].Time = from
	}
}
