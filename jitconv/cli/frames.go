package cli

import (
	"cmp"
	"fmt"
	"math"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
)

func framesCommand() *cli.Command {
	return &cli.Command{
		Name:      "frames",
		Usage:     "list the functions whose stack frames are too large",
		UsageText: "jitconv frames [OPTIONS] [perf.data | DUMP]",
		Description: `From a recording it lists the functions that were on a sampled stack, native and
JIT. From a dump it lists all that were compiled. The largest frame comes first.

Example:
  jitconv frames --limit 1024 --strict perf.data`,
		Flags: []cli.Flag{
			&cli.Uint64Flag{Name: "limit", Value: jitconv.DefaultFrameLimit, Usage: "list frames of more than `BYTES`"},
			symbolsFlag(), symFSFlag(), jsonFlag(),
			toggle("strict", "exit with status 1 if any frame is over the limit"),
			toggle("verbose", "print notes", "v"),
		},
		Action: runFrames,
	}
}

func runFrames(c *cli.Context) error {
	in, err := recordingAt(c)
	if err != nil {
		return err
	}
	limit := c.Uint64("limit")
	report, err := jitconv.Frames(c.Context, in, jitconv.FramesOptions{Limit: limit, Symbols: symbolOptions(c), SymFS: c.String("symfs")})
	if err != nil {
		return err
	}
	con := newConsole(c)
	con.strict = false // here it is about frames, and not about warnings
	summary := fmt.Sprintf("%s of %s over %s bytes%s", grouped(len(report.Over)), count(report.Checked, "function"), grouped(int(min(limit, math.MaxInt))),
		also(report.Unknown, "of unknown size"))
	if con.json {
		for _, f := range report.Over {
			err = cmp.Or(err, printJSON(con, f))
		}
		con.tell("%s", summary)
	} else {
		con.listFrames(report.Over)
		con.line("%s", summary)
	}
	con.warn(report.Warnings)
	if err = con.finish(err); err == nil && c.Bool("strict") && len(report.Over) > 0 {
		return errReported
	}
	return err
}

func (c *console) listFrames(over []jitconv.FrameSize) {
	const row = "%9s %9s %9s  %-12s  %s"
	if len(over) > 0 {
		c.line(row, "BYTES", "EXCESS", "SAMPLES", "HOW", "FUNCTION")
	}
	for _, f := range over {
		samples, function := "-", f.Function
		if f.Samples > 0 {
			samples = grouped(f.Samples)
		}
		if f.File != "" {
			function += "  " + f.File
		}
		if f.Line > 0 {
			function += fmt.Sprint(":", f.Line)
		}
		c.line(row, grouped(int(f.Bytes)), grouped(int(f.Excess)), samples, f.How, function)
	}
}
