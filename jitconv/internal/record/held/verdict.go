package held

import (
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

const (
	// A thread must leave the processor so soon after its sample that it can only have been in the kernel.
	// soon is always soon enough. Some virtual machines take longer for every sample, but never longest.
	soon, longest = uint64(40 * time.Microsecond), uint64(200 * time.Microsecond)
	// switchTakes is ample time to pass a processor from one thread to another.
	switchTakes = uint64(40 * time.Microsecond)
	// patience is the longest that a record is delayed, and so how long after its sample a read must have ended.
	patience = uint64(4 * time.Millisecond)
)

// A delay holds the records whose reads cannot be judged yet.
type delay struct {
	// waiting is in time order. spare holds the memory of records that have been handed over.
	waiting []perfdata.Record
	spare   [][]byte
	// now is the time up to which all records have come.
	now uint64
	// turns holds those of each thread, oldest first.
	turns map[int][]turn
	// usualGap follows the median of the time from a sample to the preemption that it causes.
	// gaps counts the measurements.
	usualGap, gaps uint64
	sample         perfdata.Sample
}

func newDelay() delay { return delay{turns: map[int][]turn{}, usualGap: soon * 3 / 4} }

// Record implements [sampler.Sink].
func (r *Reads) Record(record *perfdata.Record) error {
	if r.opened == 0 && len(r.waiting) == 0 {
		return r.to.Record(record)
	}
	kept := *record
	kept.Data = nil
	if last := len(r.spare) - 1; last >= 0 {
		kept.Data, r.spare = r.spare[last][:0], r.spare[:last]
	}
	kept.Data = append(kept.Data, record.Data...)
	r.waiting, r.now = append(r.waiting, kept), max(r.now, record.Time)
	return r.release(r.canJudge)
}

// Round implements [sampler.Sink].
func (r *Reads) Round(until uint64) error {
	r.now = max(r.now, until)
	if err := r.release(r.canJudge); err != nil {
		return err
	}
	if len(r.waiting) > 0 {
		until = min(until, r.waiting[0].Time-1)
	}
	r.collectTurns()
	for tid := range r.turns {
		r.dropTurnsBefore(tid, until)
	}
	r.forgetEnded()
	return r.to.Round(until)
}

func (r *Reads) flush() error {
	if len(r.waiting) == 0 {
		return nil
	}
	if err := r.release(func(*perfdata.Record) bool { return true }); err != nil {
		return err
	}
	return r.to.Round(r.now)
}

// canJudge reports whether all has come that the sink may ask about a record.
func (r *Reads) canJudge(record *perfdata.Record) bool {
	if r.opened == 0 || record.Time < r.opened || record.Time+patience <= r.now {
		return true
	}
	if record.Type == perfdata.RecordSample && record.DecodeSample(&r.sample) {
		return r.turnAfter(r.sample.Origin()) != nil
	}
	moved, isSwitch := record.DecodeSwitch()
	return !isSwitch || !moved.Preempted || r.turnAfter(moved.Origin) != nil
}

// release hands over records as long as they are ready.
func (r *Reads) release(isReady func(*perfdata.Record) bool) error {
	for len(r.waiting) > 0 && isReady(&r.waiting[0]) {
		record := &r.waiting[0]
		r.waiting = r.waiting[1:]
		if err := r.to.Record(record); err != nil {
			return err
		}
		if record.Type == perfdata.RecordExit {
			r.forgetThread(record.Origin())
		}
		r.spare = append(r.spare, record.Data)
	}
	return nil
}

func (r *Reads) collectTurns() {
	for len(r.finished) > 0 {
		t := <-r.finished
		r.turns[t.tid] = append(r.turns[t.tid], t)
	}
}

func (r *Reads) dropTurnsBefore(tid int, time uint64) {
	next := slices.IndexFunc(r.turns[tid], func(t turn) bool { return t.start >= time })
	if next < 0 {
		delete(r.turns, tid)
	} else {
		r.turns[tid] = r.turns[tid][next:]
	}
}

// turnAfter returns the first turn for a thread that has started since one of its records, or nil.
func (r *Reads) turnAfter(at perfdata.Origin) *turn {
	r.collectTurns()
	r.dropTurnsBefore(at.TID, at.Time)
	if turns := r.turns[at.TID]; len(turns) > 0 && turns[0].end <= min(at.Time+patience, r.now) {
		return &turns[0]
	}
	return nil
}

// ReadingOf returns the frames for the sample that is being handed over. They are unknown unless the read was held.
func (r *Reads) ReadingOf(sample *perfdata.Sample) live.Reading {
	t := r.turnAfter(sample.Origin())
	if t == nil || t.process != r.watched[sample.PID] || !r.wasHeld(sample, t) {
		return live.Reading{}
	}
	return t.reading
}

// wasHeld reports whether a thread has left its processor right after a sample, and has not run until a turn's last read.
func (r *Reads) wasHeld(sample *perfdata.Sample, t *turn) (hasLeft bool) {
	for i := 0; i < len(r.waiting) && r.waiting[i].Time <= t.lastRead; i++ {
		moved, isSwitch := r.waiting[i].DecodeSwitch()
		switch {
		case r.waiting[i].IsLoss():
			return false
		case !isSwitch || moved.TID != sample.TID:
		case !moved.Out || moved.Time > t.start || !r.hasLeftAtOnce(moved, sample, t):
			return false
		default:
			hasLeft = true
		}
	}
	return hasLeft
}

// hasLeftAtOnce judges the switch that follows a sample, and learns from it.
func (d *delay) hasLeftAtOnce(out perfdata.Switch, sample *perfdata.Sample, t *turn) bool {
	const firstStep, lastStep = uint64(16 * time.Microsecond), uint64(time.Microsecond)
	gap := out.Time - sample.Time
	switch {
	case gap >= longest:
		return false
	case !out.Preempted && sample.Mode == perfdata.ModeUser: // it has run on, as far as a call that blocks
		return false
	case t.ready > sample.Time: // the pinned thread was elsewhere, so a longer gap is not the machine's doing
		return gap <= soon
	case out.Preempted && !sample.Event.IsContextSwitch():
		step := max(firstStep/(1+d.gaps), lastStep)
		d.gaps++
		d.usualGap = min(max(gap, d.usualGap-min(step, d.usualGap)), d.usualGap+step)
	}
	return gap <= max(soon, 3*d.usualGap)
}

// WaitsFrom returns when a thread that is being preempted starts to wait for others than jitconv. The switch is
// the record that is being handed over. The thread may well be back before that time.
func (r *Reads) WaitsFrom(preempted perfdata.Origin) uint64 {
	if t := r.turnAfter(preempted); t != nil && t.start <= preempted.Time+switchTakes {
		return t.end + switchTakes
	}
	return preempted.Time
}
