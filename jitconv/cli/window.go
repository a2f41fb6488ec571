package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

func hasRecording(w *jitconv.Window) bool { return w != nil && w.Recording != "" }

func describeWindow(w *jitconv.Window) string {
	if !hasRecording(w) {
		return "none (" + w.Missing + ")"
	}
	return fmt.Sprintf("%s, from %s to %s", w.Recording, w.Start, w.End)
}

// windowAdvice says what a table lacks for want of a window, or in spite of one. It is usually empty.
func windowAdvice(w *jitconv.Window, stats jitconv.Stats) string {
	lost := fmt.Sprintf("dead code keeps the addresses of %s still live at the end", count(stats.LiveLost, "function"))
	isMissing := w != nil && !hasRecording(w)
	switch {
	case stats.LiveLost > 0 && isMissing:
		const fix = "to name those, use --during RECORDING or --keep latest"
		return fmt.Sprintf("%s, and no recording gives the time (%s); %s", lost, w.Missing, fix)
	case stats.LiveLost > 0:
		return lost + "; to name those, use --keep latest"
	case isMissing && w.Missing != locate.NoRecording:
		return fmt.Sprintf("the table is that of the dump alone (%s); --during RECORDING chooses one", w.Missing)
	}
	return ""
}

func (c *console) adviseOfWindow(input string, w *jitconv.Window, stats jitconv.Stats) {
	if advice := windowAdvice(w, stats); advice != "" {
		c.tell("note: %s: %s", input, advice)
	}
}

// adviseOfWindows advises of the first few conversions of a batch that need it, or with --verbose of all.
func (c *console) adviseOfWindows(conversions []*jitconv.Conversion) {
	const few = 3
	advised := 0
	for _, conversion := range conversions {
		if conversion.Err == nil && windowAdvice(conversion.Window, conversion.Stats) != "" {
			advised++
			if advised <= few || c.verbose {
				c.adviseOfWindow(conversion.Input, conversion.Window, conversion.Stats)
			}
		}
	}
	if advised > few && !c.verbose {
		c.tell("note: likewise for %s, which --verbose lists", count(advised-few, "other dump"))
	}
}

// tellOfWindow tells of a window that the user has not chosen, for results that have no place for it.
func (c *console) tellOfWindow(command *cli.Context, dump *jitconv.Dump, table *jitconv.Table) {
	switch w := table.Window(); {
	case w == nil || command.IsSet("during"):
	case hasRecording(w):
		c.tell("note: the table is for the time of %s; --during none goes without", describeWindow(w))
	default:
		c.adviseOfWindow(dump.Path(), w, table.Stats())
	}
}
