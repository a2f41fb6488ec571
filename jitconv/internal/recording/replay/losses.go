package replay

import (
	"fmt"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// recordingWarnings tells of what the recording as a whole lacks.
func (s *Session) recordingWarnings() (warnings []diag.Warning) {
	const negligible = 0.1 // percent
	add := func(kind diag.Kind, harmless bool, message string) {
		warnings = append(warnings, diag.NewWarning(kind, s.Recording.Content.Name, message).NoteIf(harmless))
	}
	if lost := s.lostSamples(); lost > 0 {
		percent := 100 * float64(lost) / float64(lost+s.sampleCount())
		add(diag.KindLost, percent < negligible,
			fmt.Sprintf("%d samples (%.1f%%) were lost while recording; %s", lost, percent, s.fixForLosses()))
	}
	for _, message := range s.missingTime() {
		add(diag.KindMissingTime, false, message)
	}
	if throttles := s.losses.Throttles; throttles > 0 {
		add(diag.KindThrottled, false, fmt.Sprintf("the kernel throttled sampling %d times, so busy moments have too few samples; record at a lower rate with -F", throttles))
	}
	if s.Recording.HasEmbeddedSymbols() {
		add(diag.KindEmbeddedSymbols, false, "the symbols that simpleperf has embedded are not used; give the binaries with --symfs, or use simpleperf's own report")
	}
	return warnings
}

// sampleCount returns how many samples the kernel has taken.
func (s *Session) sampleCount() int { return s.Window.Samples - s.gapRecords }

// lostSamples returns how many samples the kernel has dropped. Its own count includes the records
// of context switches, which may be far more, so the time that was lost sets a limit.
func (s *Session) lostSamples() int {
	if !s.Window.Notes.IsAccounted || s.timeEvent == nil || s.waitingTime > 0 || !s.selection.IsAll() {
		return s.losses.Lost()
	}
	periods := uint64(s.gaps[perfdata.GapLost]) / s.timeEvent.UsualPeriod()
	return min(s.losses.Lost(), int(periods)+1)
}

func (s *Session) fixForLosses() string {
	switch notes := s.Window.Notes; {
	case notes.SmallBuffers:
		return "give jitconv record more memory to lock with ulimit -l, or a lower rate with -F"
	case notes.IsPresent || s.Recording.Events[0].IsCompleted():
		return "jitconv record could not keep up, so give it a lower rate with -F"
	}
	return "give perf record a larger buffer with -m, or a lower rate with -F"
}

// missingTime tells of the CPU time that is neither in a sample nor under the frame of a gap.
func (s *Session) missingTime() (messages []string) {
	const fairShare, least = 10, 100 * time.Millisecond // one part in so many
	notes := s.Window.Notes
	if len(notes.Detached) > 0 {
		fix := "run jitconv record with sudo"
		if notes.AsRoot {
			fix = "record all processes with -a"
		}
		const format = "the time of %s is missing, with all that it started: the kernel stops sampling a process " +
			"that runs a setuid, setcap or unreadable program; %s"
		messages = append(messages, fmt.Sprintf(format, diag.Escape(diag.List(notes.Detached)), fix))
	}
	total := time.Duration(s.cpuTime) + notes.Unexplained
	if s.selection.IsAll() && notes.Unexplained >= least && notes.Unexplained*fairShare >= total {
		const format = "the profile lacks %.2f s of the program's %.2f s on the CPU, " +
			"in which the kernel took no samples and gave no cause; " +
			"a virtual machine may have lost its processors, or -F may be too high for its timer"
		messages = append(messages, fmt.Sprintf(format, notes.Unexplained.Seconds(), total.Seconds()))
	}
	return messages
}
