package replay

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// recordingWarnings tells of what the recording as a whole lacks.
func (s *Session) recordingWarnings() (warnings []diag.Warning) {
	const negligible = 0.1 // percent
	add := func(kind diag.Kind, harmless bool, message string) {
		warnings = append(warnings, diag.NewWarning(kind, s.Recording.Content.Name, message).NoteIf(harmless))
	}
	if lost := s.losses.Lost(); lost > 0 {
		percent := 100 * float64(lost) / float64(lost+s.Window.Samples)
		larger := "give perf record a larger buffer with -m"
		if s.Recording.Events[0].IsCompleted() {
			larger = "give jitconv record more memory to lock with ulimit -l"
		}
		add(diag.KindLost, percent < negligible,
			fmt.Sprintf("%d samples (%.1f%%) were lost while recording; %s, or a lower rate with -F", lost, percent, larger))
	}
	if throttles := s.losses.Throttles; throttles > 0 {
		add(diag.KindThrottled, false, fmt.Sprintf("the kernel throttled sampling %d times, so busy moments have too few samples; record at a lower rate with -F", throttles))
	}
	if s.Recording.HasEmbeddedSymbols() {
		add(diag.KindEmbeddedSymbols, false, "the symbols that simpleperf has embedded are not used; give the binaries with --symfs, or use simpleperf's own report")
	}
	return warnings
}
