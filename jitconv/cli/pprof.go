package cli

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
)

func pprofCommand() *cli.Command {
	return &cli.Command{
		Name:      "pprof",
		Usage:     "turn a recording into a pprof profile or folded stacks, with names",
		UsageText: "jitconv pprof [OPTIONS] [perf.data | PROFILE]",
		Description: `From a recording it makes a self-contained profile, with JIT, native and kernel
frames named. In a pprof profile it names the JIT addresses from --symbols.
--keep, --start and --end apply only where a dump's times cannot be used.

Example:
  perf record -k mono -g node --perf-prof app.js
  jitconv pprof
  go tool pprof -top perf.pb.gz`,
		Flags: slices.Concat([]cli.Flag{
			pathOption("input", "read `FILE`, or - for standard input (default: perf.data)", "i"),
			pathOption("output", "write to `PATH`, or - for standard output (default: perf.pb.gz, or perf.folded)", "o"),
			symbolsFlag(),
			symFSFlag(),
			option("event", "use only the samples of the event `NAME`", "e"),
			toggle("inline", "add source lines and inlined frames to native code"),
			option("format", "write `FORMAT`: pprof (the default) or folded (the default for -o NAME.folded)"),
			toggle("merge-versions", "give all versions of a function one name, without tier marks and positions"),
			toggle("verbose", "list the files that were read, and print notes", "v"),
		}, tableFlags(), reportFlags()),
		Action: runPprof,
	}
}

func runPprof(c *cli.Context) error {
	in, err := recordingAt(c)
	if err != nil {
		return err
	}
	table, err := tableOptions(c)
	if err != nil {
		return err
	}
	format, err := choice(c, "format", jitconv.FormatPprof, jitconv.FormatFolded)
	if err != nil {
		return err
	}
	if format == "" && strings.HasSuffix(c.String("output"), ".folded") {
		format = jitconv.FormatFolded
	}
	output := "perf.pb.gz"
	if format == jitconv.FormatFolded {
		output = "perf.folded"
	}
	out, err := outputAt(c, cmp.Or(c.String("output"), output), format != jitconv.FormatFolded)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(ballast(128 << 20)) // nearly all that is allocated stays in use
	report, err := jitconv.Profile(c.Context, in, out, jitconv.ProfileOptions{
		Symbols: symbolOptions(c), Format: format, MergeVersions: c.Bool("merge-versions"),
		SymFS: c.String("symfs"), Inline: c.Bool("inline"), Event: c.String("event"),
		Keep: table.Keep, Start: table.Start, End: table.End,
	})
	if err != nil {
		return err
	}
	con := newConsole(c)
	return con.finish(con.summarize(report))
}
