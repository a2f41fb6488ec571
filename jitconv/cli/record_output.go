package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/record"
	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/view"
)

// warnOfRecording warns at once, since a recording may go on for long.
func (c *console) warnOfRecording(format string, args ...any) {
	warning := []diag.Warning{diag.NewWarning(diag.KindRecord, "", fmt.Sprintf(format, args...))}
	c.warn(asWarnings(warning))
	c.earlier = append(c.earlier, warning...)
}

func (c *console) describePlan(plan *record.Plan) {
	for _, variable := range plan.Environment.Variables {
		name, value, _ := strings.Cut(variable, "=")
		c.line("%s=%s", name, launch.Quote(value))
	}
	if !plan.Sampling.UsesPerf() {
		c.line("# jitconv samples %s", plan.Sampling.String())
		return
	}
	c.line("%s", launch.Quote(plan.Sampling.PerfCommand("PID", sampler.MaySeeKernel())...))
}

// listHottest prints functions, with their hottest lines in a column.
func (c *console) listHottest(hottest []view.Hot) {
	const longestName, widestColumn = 110, 48
	names, width := make([]string, len(hottest)), 0
	for i, f := range hottest {
		names[i] = diag.Shorten(f.Name, longestName) + f.Uncertain.Mark()
		width = min(max(width, len(names[i])), widestColumn)
	}
	for i, f := range hottest {
		if f.Line == "" {
			c.line("%8.1f%%  %s", f.Percent, names[i])
		} else {
			c.line("%8.1f%%  %-*s  %s", f.Percent, width, names[i], diag.Shorten(f.Line, longestName))
		}
	}
}

// present prints the results of a recording.
func (c *console) present(results *record.Results) error {
	if err := c.summarize(asReport(results.Report, results.Dir)); err != nil {
		return err
	}
	if !c.summarizes() || !results.HasPage {
		return nil
	}
	if results.IsNative {
		c.line("\nThe hottest functions:")
	} else {
		c.line("\nThe hottest functions, with the native and built-in code that they call:")
	}
	c.listHottest(results.Hottest)
	if len(results.Upkeep) > 0 {
		c.line("The runtime's own work:")
	}
	for _, work := range results.Upkeep {
		c.line("%8.1f%%  %s", work.Percent, work.Name)
	}
	page := filepath.Join(results.Dir, record.FlameGraph)
	return c.line("\nOpen %s in a browser, or run: jitconv view %s", page, launch.Quote(results.Dir))
}
