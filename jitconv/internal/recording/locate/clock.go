package locate

import (
	"context"
	"math"
	"path/filepath"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Window is the time that a recording's samples span, and its clock.
type Window struct {
	First, Last uint64
	// Samples counts them, whole or not.
	Samples int
	// Notes are the recording's own.
	Notes perfdata.Notes

	recording *perfdata.File
	// begin and end are the times of the first and the last record of any kind.
	begin, end uint64
	cycles     perfdata.CycleClock
	hasCycles  bool
}

// Survey makes the first pass over a recording, which learns its window and the life of each process.
// other gets the records that do not tell of processes. Call it within [files.Guard].
func Survey(ctx context.Context, recording *perfdata.File, other func(*perfdata.Record)) (*Window, *procs.Tracker, error) {
	w := &Window{recording: recording, Notes: recording.Notes()}
	var sideband []bulk.Item
	err := recording.Walk(ctx, func(r *perfdata.Record) error {
		w.note(r)
		if procs.Concerns(r.Type) {
			sideband = append(sideband, bulk.Item{Key: r.Time, Value: uint64(r.Offset)})
		} else {
			other(r)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	new(bulk.Sorter).Sort(sideband)
	return w, procs.Survey(func(yield func(*perfdata.Record) bool) {
		var r perfdata.Record
		for _, item := range sideband {
			if recording.At(&r, int(item.Value)) && !yield(&r) {
				return
			}
		}
	}), nil
}

func (w *Window) note(r *perfdata.Record) {
	if r.Type == perfdata.RecordSample {
		w.Samples++
	}
	if !perfdata.IsTime(r.Time) {
		return
	}
	w.end = max(w.end, r.Time)
	if w.begin == 0 || r.Time != 0 && r.Time < w.begin {
		w.begin = r.Time
	}
	switch r.Type {
	case perfdata.RecordSample:
		w.Last = max(w.Last, r.Time)
		if w.First == 0 || r.Time < w.First {
			w.First = r.Time
		}
	case perfdata.RecordTimeConv:
		w.cycles, w.hasCycles = r.DecodeCycleClock()
	}
}

// Elapsed returns the time from the first record to the last.
func (w *Window) Elapsed() time.Duration { return time.Duration(w.end - w.begin) }

// Dir returns the directory of the recording. That of a stream is the current one.
func (w *Window) Dir() string {
	if content := w.recording.Content; content.Info != nil {
		return filepath.Dir(content.Name)
	}
	return "."
}

// Why a dump's times cannot be compared with a recording's, and the fix.
var (
	errNotMonotonic = diag.Errorf(diag.ErrNoTimes, "the recording's clock is not the dump's; record with perf record -k mono")
	errCycles       = diag.Errorf(diag.ErrNoTimes, "the dump counts processor cycles, which this recording cannot convert; "+
		"record without -k on a machine with a stable cycle counter, or have the runtime use the monotonic clock")
	errNoTimes    = diag.Errorf(diag.ErrNoTimes, "the recording's samples have no times; record with perf record -T -k mono")
	errZeros      = diag.Errorf(diag.ErrNoTimes, "the dump's times are all zero; have the runtime use the monotonic clock")
	errWall       = diag.Errorf(diag.ErrNoTimes, "the dump has wall time, which this recording cannot convert; have the runtime use the monotonic clock")
	errLater      = diag.Errorf(diag.ErrNoTimes, "the dump's times all lie after the recording, so it is on another clock or from another run")
	errOtherClock = diag.Errorf(diag.ErrNoTimes, "the dump is on a clock that jitconv does not know; have the runtime use the monotonic clock, in nanoseconds")
	errOwnStart   = diag.Errorf(diag.ErrNoTimes, "V8's log counts time from a start that it does not give; also pass --perf-prof")
	errSeconds    = diag.Errorf(diag.ErrNoTimes, "an OProfile dump has only whole seconds of wall time")
)

// bounds returns the window on a clock that suits a dump.
func (w *Window) bounds(d *dump.Dump) (start, end uint64, c conversion, err error) {
	if !d.Format.Timed() {
		return w.First, w.Last, c, nil
	}
	if d.Format != dump.OProfile {
		c, err = w.clockFor(d, 0, w.First)
		return w.First, w.Last, c, err
	}
	start, known := w.recording.WallTime(w.First)
	if !known {
		return 0, 0, c, errNotMonotonic
	}
	end, _ = w.recording.WallTime(w.Last)
	return start / dump.Second * dump.Second, (end/dump.Second + 1) * dump.Second, c, nil
}

// wallTimes is the year 2001 in nanoseconds, and more than any machine's uptime.
const wallTimes = 1e18

// wallClock returns what converts wall time, if the recording says what that was.
func (w *Window) wallClock(d *dump.Dump) (dump.Clock, error) {
	wallAtZero, known := w.recording.WallTime(0)
	if !known || d.Opened < wallAtZero || d.Opened-wallAtZero > w.end {
		return nil, errWall
	}
	return func(t uint64) uint64 { return max(t, wallAtZero) - wallAtZero }, nil
}

// namespaceClock returns what converts the monotonic clock of the program's time namespace, or nil if that
// clock is the recording's. A dump that jitconv has written is always on the recording's clock.
func (w *Window) namespaceClock(d *dump.Dump) dump.Clock {
	offset := int64(w.Notes.ClockOffset)
	if offset == 0 || d.IsObserved {
		return nil
	}
	return func(t uint64) uint64 { return uint64(max(int64(t)-offset, 0)) }
}

// A conversion is a way to put a dump's times on the recording's clock.
type conversion struct {
	clock dump.Clock
	// mislabelled is set if nanoseconds are called cycles, and mayDrift if cycles
	// convert to a clock that is only close to the recording's.
	mislabelled, mayDrift bool
}

// report tells what is odd about a conversion that is used.
func (c conversion) report(d *dump.Dump) {
	if c.mislabelled {
		d.Warnings.AddNote(diag.KindClock, diag.Place{},
			"the header says that times are processor cycles, but they are nanoseconds, and are read as such")
	}
	if c.mayDrift {
		d.Warnings.Add(diag.KindClock, diag.Place{},
			"cycles convert to perf's own clock, which may be off from the monotonic one; record without -k")
	}
}

// clockFor returns what converts a jitdump's times to the recording's. Its process
// began at earliest, and probably wrote its first record at about likely.
func (w *Window) clockFor(d *dump.Dump, earliest, likely uint64) (conversion, error) {
	clock := w.recording.Clock()
	switch {
	case d.Format == dump.OProfile:
		return conversion{}, errSeconds
	case d.OwnClock:
		return conversion{}, errOwnStart
	case w.Last == 0:
		return conversion{}, errNoTimes
	case d.Last == 0 && len(d.Regions) > 0:
		return conversion{}, errZeros
	case !d.Ticks && d.Opened > wallTimes && w.end < wallTimes:
		clock, err := w.wallClock(d)
		return conversion{clock: clock}, err
	case !d.Ticks && clock == perfdata.ClockMonotonic:
		return conversion{clock: w.namespaceClock(d)}, nil
	case !d.Ticks:
		return conversion{}, errNotMonotonic
	}

	// Some writers set the flag for cycles over nanoseconds, so both readings
	// are tried.
	distance := func(first uint64, possible bool) uint64 {
		if !possible || first+timeline.Grace < earliest || first > w.end+dump.Second {
			return math.MaxUint64
		}
		return max(first, likely) - min(first, likely)
	}
	asCycles := distance(w.cycles.Time(d.Opened), w.hasCycles && clock != perfdata.ClockOther)
	asNanoseconds := distance(d.Opened, clock == perfdata.ClockMonotonic)
	if asNanoseconds < asCycles {
		return conversion{mislabelled: true}, nil
	}
	if asCycles == math.MaxUint64 {
		return conversion{}, errCycles
	}
	return conversion{clock: w.cycles.Time, mayDrift: clock == perfdata.ClockMonotonic}, nil
}
