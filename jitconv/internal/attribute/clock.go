package attribute

import (
	"context"
	"errors"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/timeline"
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
func ReadWindow(ctx context.Context, src files.Source) (*Window, []model.Warning, error) {
	recording, err := perfdata.Open(ctx, src)
	if err != nil {
		return nil, nil, err
	}
	defer recording.Close() // its header stays readable
	w := &Window{recording: recording}
	err = files.Guard(recording.Input.Verify, func() error {
		return recording.Walk(ctx, func(r *perfdata.Record) error { w.note(r); return nil })
	})
	if err == nil && w.Last == 0 {
		err = files.Describe(src.Name(), errors.New("the recording has no samples with times"))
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
	errNotMonotonic = errors.New("the recording's clock is not the dump's; record with perf record -k mono")
	errCycles       = errors.New("the dump counts processor cycles, which this recording cannot convert; " +
		"record without -k on a machine with a stable cycle counter, or have the runtime use the monotonic clock")
	errNoTimes = errors.New("the recording's samples have no times; record with perf record -T -k mono")
	errSeconds = errors.New("an OProfile dump has only whole seconds of wall time")
)

// Bounds returns the window on the clock of a dump. It may convert the dump's
// times to do so.
func (w *Window) Bounds(dump *model.Dump) (start, end uint64, err error) {
	if !dump.Format.Timed() {
		return w.First, w.Last, nil
	}
	if dump.Format == model.Jitdump {
		return w.First, w.Last, w.align(dump, 0, w.First)
	}
	start, known := w.recording.WallTime(w.First)
	if !known {
		return 0, 0, errNotMonotonic
	}
	end, _ = w.recording.WallTime(w.Last)
	return start / model.Second * model.Second, (end/model.Second + 1) * model.Second, nil
}

// align puts a jitdump's times on the recording's clock. Its process began at
// earliest, and probably wrote its first record at about likely.
func (w *Window) align(dump *model.Dump, earliest, likely uint64) error {
	clock := w.recording.Clock()
	switch {
	case dump.Format == model.OProfile:
		return errSeconds
	case w.Last == 0:
		return errNoTimes
	case !dump.Ticks && clock == perfdata.ClockMonotonic:
		return nil
	case !dump.Ticks:
		return errNotMonotonic
	}

	// Some writers set the flag for cycles over nanoseconds, so both readings
	// are tried.
	distance := func(first uint64, possible bool) uint64 {
		if !possible || first+timeline.Grace < earliest || first > w.end+model.Second {
			return math.MaxUint64
		}
		return max(first, likely) - min(first, likely)
	}
	asCycles := distance(w.cycles.Time(dump.Opened), w.hasCycles && clock != perfdata.ClockOther)
	asNanoseconds := distance(dump.Opened, clock == perfdata.ClockMonotonic)
	switch {
	case asNanoseconds < asCycles:
		dump.Ticks = false
		dump.Warnings.Add(model.KindClock, model.Place{}, "the header says that times are processor cycles, but they are nanoseconds, and are read as such")
	case asCycles == math.MaxUint64:
		return errCycles
	default:
		dump.Retime(w.cycles.Time)
		if clock == perfdata.ClockMonotonic {
			dump.Warnings.Add(model.KindClock, model.Place{}, "cycles convert to perf's own clock, which may be off from the monotonic one; record without -k")
		}
	}
	return nil
}
