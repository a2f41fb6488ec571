package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv"
)

// tellTimes sets the processor time beside the elapsed time, and says which of it has no samples.
func (c *console) tellTimes(report *jitconv.Report) {
	// Where time is missing, the sum is not the program's, and a warning says so.
	isMissing := func(w jitconv.Warning) bool { return w.Kind == jitconv.KindMissingTime }
	if report.CPUSeconds > 0 && report.ElapsedSeconds > 0 && !slices.ContainsFunc(report.Warnings, isMissing) {
		c.line("time: %.2f s on the CPU in %.2f s%s", report.CPUSeconds, report.ElapsedSeconds, whereElse(report))
	}
	if report.Unsampled == nil {
		return
	}
	var parts []string
	add := func(seconds float64, cause string) {
		if isWorthTelling(seconds, report.CPUSeconds) {
			parts = append(parts, fmt.Sprintf("%.2f s %s", seconds, cause))
		}
	}
	add(report.Unsampled.ShortSeconds, "too short to sample")
	add(report.Unsampled.ExitSeconds, "in the exits of children")
	add(report.Unsampled.LostSeconds, "in lost samples")
	add(report.Unsampled.KernelSeconds, "in the kernel (to see into it, "+report.Unsampled.KernelFix+")")
	if len(parts) > 0 {
		c.line("without stacks: %s", strings.Join(parts, "; "))
	}
}

// whereElse says what the program did while it was off the processor, if that was long.
func whereElse(report *jitconv.Report) (text string) {
	const shortest = 0.5 // seconds, below which a program mostly starts and ends
	if 4*report.StarvedSeconds > report.CPUSeconds && isWorthTelling(report.StarvedSeconds, report.ElapsedSeconds) {
		text = fmt.Sprintf("; its threads waited %.2f s for a processor", report.StarvedSeconds)
	}
	wanted := report.CPUSeconds + report.StarvedSeconds
	isKnown := report.Lost == 0 // lost records may have told of waits for a processor
	if isKnown && report.ElapsedSeconds > shortest && 2*wanted < report.ElapsedSeconds && report.WaitingSeconds == 0 {
		text += "; the program mostly waited, and jitconv record --wall shows where"
	}
	return text
}

func isWorthTelling(seconds, total float64) bool {
	const leastSeconds, leastShare = 0.005, 0.02
	return seconds >= leastSeconds && seconds >= leastShare*total
}
