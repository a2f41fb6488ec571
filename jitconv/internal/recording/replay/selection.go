package replay

import (
	"math"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Selection says which samples to use. The zero value takes all.
type Selection struct {
	// From and Until may count from the first sample.
	From, Until dump.Moment
	PIDs, TIDs  []int
}

// HasTimes reports whether it leaves out some of the time.
func (s *Selection) HasTimes() bool { return !s.From.IsZero() || !s.Until.IsZero() }

// IsAll reports whether it is the zero value.
func (s *Selection) IsAll() bool { return !s.HasTimes() && len(s.PIDs) == 0 && len(s.TIDs) == 0 }

// HasThread reports whether it takes that of a process.
func (s *Selection) HasThread(pid, tid int) bool {
	return (len(s.PIDs) == 0 || slices.Contains(s.PIDs, pid)) && (len(s.TIDs) == 0 || slices.Contains(s.TIDs, tid))
}

// Span returns the times that are selected.
func (s *Session) Span() interval.Range {
	span := interval.Range{Lo: s.selection.From.From(s.Window.First), Hi: math.MaxUint64}
	if until := s.selection.Until; !until.IsZero() {
		span.Hi = max(until.From(s.Window.First), span.Lo)
	}
	return span
}

// elapsed returns the length of the recording, or of the part that is selected.
func (s *Session) elapsed() time.Duration {
	if !s.selection.HasTimes() {
		return s.Window.Elapsed()
	}
	span := s.Span()
	start := max(span.Lo, s.Window.First)
	return time.Duration(max(min(span.Hi, s.Window.Last), start) - start)
}

// selects reports whether a sample is selected. Of a wait, it leaves the part that is.
func (s *Session) selects(sample *perfdata.Sample) bool {
	if !s.selection.HasThread(sample.PID, sample.TID) {
		return false
	}
	if !s.selection.HasTimes() {
		return true
	}
	span := s.Span()
	if !sample.Event.IsRecordedWait() {
		return span.Lo <= sample.Time && sample.Time <= span.Hi
	}
	start, end := max(sample.Time-min(sample.Period, sample.Time), span.Lo), min(sample.Time, span.Hi)
	sample.Period = end - start
	return start < end
}

// errNoneSelected says what could have been selected.
func (s *Session) errNoneSelected() error {
	var processes []string
	for _, p := range s.Processes.All {
		processes = append(processes, p.String())
	}
	length := time.Duration(s.Window.Last - s.Window.First).Seconds()
	const format = "no sample is selected; they run from %s to %s (+%.3fs), in %s"
	return diag.InFile(s.Recording.Content.Name, diag.Errorf(diag.ErrNoMatch, format,
		dump.FormatTime(s.Window.First), dump.FormatTime(s.Window.Last), length, diag.List(processes)))
}
