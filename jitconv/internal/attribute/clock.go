package attribute

import (
	"context"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Window is the time that a recording's samples span, and its clock.
type Window struct {
	First, Last uint64
	// Samples counts them, whole or not.
	Samples int

	recording *perfdata.File
	// end is the time of the last record of any kind.
	end       uint64
	cycles    perfdata.CycleClock
	hasCycles bool
}

// ReadWindow returns the window of a recording, and the recording's warnings.
func ReadWindow(ctx context.Context, src files.Input) (*Window, []diag.Warning, error) {
	recording, err := perfdata.Open(ctx, src)
	if err != nil {
		return nil, nil, err
	}
	defer recording.Close() // its header stays readable
	w := &Window{recording: recording}
	err = files.Guard(recording.Content.Verify, func() error {
		return recording.Walk(ctx, func(r *perfdata.Record) error { w.note(r); return nil })
	})
	if err == nil && w.Last == 0 {
		err = diag.InFile(src.Name(), diag.Errorf(diag.ErrNoTimes, "the recording has no samples with times"))
	}
	return w, recording.Warnings.List(), err
}

func (w *Window) note(r *perfdata.Record) {
	w.end = max(w.end, r.Time)
	if r.Type == perfdata.RecordSample {
		w.Samples++
		if w.Last = max(w.Last, r.Time); w.First == 0 || r.Time < w.First {
			w.First = r.Time
		}
	} else if r.Type == perfdata.RecordTimeConv {
		w.cycles, w.hasCycles = r.DecodeCycleClock()
	}
}

// Why a dump's times cannot be compared with a recording's, and the fix.
var (
	errNotMonotonic = diag.Errorf(diag.ErrNoTimes, "the recording's clock is not the dump's; record with perf record -k mono")
	errCycles       = diag.Errorf(diag.ErrNoTimes, "the dump counts processor cycles, which this recording cannot convert; "+
		"record without -k on a machine with a stable cycle counter, or have the runtime use the monotonic clock")
	errNoTimes = diag.Errorf(diag.ErrNoTimes, "the recording's samples have no times; record with perf record -T -k mono")
	errSeconds = diag.Errorf(diag.ErrNoTimes, "an OProfile dump has only whole seconds of wall time")
)

// Bounds returns the window on the clock of a dump. It may convert the dump's
// times to do so.
func (w *Window) Bounds(d *dump.Dump) (start, end uint64, err error) {
	if !d.Format.Timed() {
		return w.First, w.Last, nil
	}
	if d.Format == dump.Jitdump {
		return w.First, w.Last, w.align(d, 0, w.First)
	}
	start, known := w.recording.WallTime(w.First)
	if !known {
		return 0, 0, errNotMonotonic
	}
	end, _ = w.recording.WallTime(w.Last)
	return start / dump.Second * dump.Second, (end/dump.Second + 1) * dump.Second, nil
}

// align puts a jitdump's times on the recording's clock. Its process began at
// earliest, and probably wrote its first record at about likely.
func (w *Window) align(d *dump.Dump, earliest, likely uint64) error {
	clock := w.recording.Clock()
	switch {
	case d.Format == dump.OProfile:
		return errSeconds
	case w.Last == 0:
		return errNoTimes
	case !d.Ticks && clock == perfdata.ClockMonotonic:
		return nil
	case !d.Ticks:
		return errNotMonotonic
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
	switch {
	case asNanoseconds < asCycles:
		d.Ticks = false
		d.Warnings.Add(diag.KindClock, diag.Place{}, "the header says that times are processor cycles, but they are nanoseconds, and are read as such")
	case asCycles == math.MaxUint64:
		return errCycles
	default:
		*d = *d.On(w.cycles.Time)
		if clock == perfdata.ClockMonotonic {
			d.Warnings.Add(diag.KindClock, diag.Place{}, "cycles convert to perf's own clock, which may be off from the monotonic one; record without -k")
		}
	}
	return nil
}
