package held

import (
	"encoding/binary"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const sampled, other, microsecond = 100, 101, 1000

// A timeline feeds records to the reads, and is the sink behind them. Its times are in microseconds.
type timeline struct {
	*Reads
	t      *testing.T
	header *perfdata.Header
	// held has the verdict on each sample, and waits when each preempted thread began to wait for others.
	held           []bool
	waits          []uint64
	latest, rounds uint64
	// ready is when the pinned thread began to wait for the next read.
	ready uint64
}

type sink struct{ *timeline }

func (s sink) Record(r *perfdata.Record) error {
	Equal(s.t, "the record is in order", r.Time >= s.latest && r.Time > s.rounds, true)
	s.latest = r.Time
	var sample perfdata.Sample
	if moved, isSwitch := r.DecodeSwitch(); isSwitch && moved.Preempted {
		s.waits = append(s.waits, s.WaitsFrom(moved.Origin)/microsecond)
	} else if !isSwitch && r.DecodeSample(&sample) {
		s.held = append(s.held, s.ReadingOf(&sample).End == unwind.Whole)
	}
	return nil
}

func (s sink) Round(until uint64) error {
	s.rounds = until
	return nil
}

func newTimeline(t *testing.T) *timeline {
	l := &timeline{t: t, header: dumptest.SamplersHeader(t, 1)}
	l.Reads = New(sink{l}, t.Errorf)
	l.opened, l.finished = 1, make(chan turn, 1)
	l.watched[sampled] = &process{Process: new(procs.Process)}
	return l
}

// add ends a round after each record, which must not hurry any verdict.
func (l *timeline) add(data []byte) {
	var r perfdata.Record
	l.header.Parse(&r, data)
	Check(l.t, l.Record(&r))
	Check(l.t, l.Round(r.Time))
}

func (l *timeline) sampleAt(time uint64) {
	l.add(dumptest.SamplersRecord(1, sampled, time*microsecond))
}

// The flags of a record of a context switch.
const in, blocked, preempted = 0, 1 << 13, 3 << 13

func (l *timeline) switchAt(time uint64, tid int, flags uint64) {
	const kind, size = 14, 32
	data, err := binary.Append(nil, binary.NativeEndian,
		[]uint64{kind | flags<<32 | size<<48, sampled | uint64(tid)<<32, time * microsecond, 1})
	Check(l.t, err)
	l.add(data)
}

// decoding is how long a turn goes on after its last read.
const decoding = 4

func (l *timeline) readDuring(start, end uint64) {
	known := live.Reading{End: unwind.Whole}
	l.finished <- turn{
		tid: sampled, ready: l.ready * microsecond, start: start * microsecond, lastRead: end * microsecond, end: (end + decoding) * microsecond,
		process: l.watched[sampled], reading: known,
	}
}

func TestAReadIsOnlyHeldIfItsThreadStoodStill(t *testing.T) {
	for _, c := range []struct {
		what                 string
		out, how, start, end uint64
		back                 uint64
		isHeld               bool
	}{
		{"preempted at once", 1020, preempted, 1025, 1050, 1055, true},
		{"read late, but still waiting", 1020, preempted, 2000, 2050, 3000, true},
		{"preempted late", 1300, preempted, 1305, 1330, 1335, false},
		{"ran on until it blocked", 1030, blocked, 1035, 1060, 2000, false},
		{"moved to another processor", 1020, preempted, 1025, 1050, 1040, false},
		{"moved once all was read", 1020, preempted, 1025, 1050, 1052, true},
		{"read before it left", 1030, preempted, 1010, 1050, 1055, false},
		{"read too late to judge", 1020, preempted, 9000, 9050, 9500, false},
	} {
		l := newTimeline(t)
		l.sampleAt(1000)
		l.switchAt(1005, other, in)
		l.switchAt(c.out, sampled, c.how)
		l.readDuring(c.start, c.end)
		l.switchAt(c.back, sampled, in)
		l.switchAt(20000, other, blocked)
		Check(t, l.Close())
		Equal(t, c.what, l.held, []bool{c.isHeld})
	}
}

func TestASampleNeverGetsTheReadOfALaterOne(t *testing.T) {
	l := newTimeline(t)
	l.sampleAt(1000)
	l.sampleAt(2000)
	l.switchAt(2020, sampled, preempted)
	l.readDuring(2025, 2050)
	l.switchAt(2055, sampled, in)
	Equal(t, "held", l.held, []bool{false, true})
}

func TestTheLimitSuitsTheMachine(t *testing.T) {
	for _, c := range []struct {
		usual, ready uint64
		isHeld       bool
	}{{10, 0, false}, {50, 0, true}, {50, 100_030, false}} {
		l := newTimeline(t)
		for i := range uint64(100) {
			time, gap := 1000*(i+1), c.usual
			if i == 99 {
				gap, l.ready = 70, c.ready
			}
			l.sampleAt(time)
			l.switchAt(time+gap, sampled, preempted)
			l.readDuring(time+gap+5, time+gap+30)
			l.switchAt(time+gap+35, sampled, in)
		}
		Equal(t, "the last two", l.held[98:], []bool{true, c.isHeld})
	}
}

func TestOnlyTheReadersOwnTurnIsExcused(t *testing.T) {
	l := newTimeline(t)
	l.switchAt(1000, sampled, preempted)
	l.readDuring(1005, 1100)
	l.switchAt(3000, sampled, in)
	l.switchAt(4000, sampled, preempted)
	l.readDuring(5000, 5100)
	l.switchAt(6000, sampled, in)
	Equal(t, "the starts of the waits", l.waits, []uint64{1100 + decoding + switchTakes/microsecond, 4000})
}
