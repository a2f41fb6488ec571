package cli

import (
	"cmp"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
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
		Flags: profileFlags(
			pathOption("output", "write to `PATH`, or - for standard output (default: perf.pb.gz, or perf.folded)", "o"),
			option("format", "write `FORMAT`: pprof (the default) or folded (the default for -o NAME.folded)"),
			toggle("merge-versions", "give all versions of a function one name, without tier marks"),
			toggle("source-maps", "give JavaScript its original names, files and lines"),
		),
		Action: runPprof,
	}
}

// profileFlags returns a command's own flags, among those of all that make a profile.
func profileFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat([]cli.Flag{pathOption("input", "read `FILE`, or - for standard input (default: perf.data)", "i")}, own, []cli.Flag{
		option("from", "start each stack at the outermost function that matches `REGEXP`, and drop the others"),
		toggle("only-jit", "keep only the program's own functions; other time goes to their callers"),
		option("event", "use only the samples of the event `NAME`", "e"),
		toggle("inline", "add source lines and inlined frames to native code"),
		symbolsFlag(),
		symFSFlag(),
		toggle("verbose", "list the files that were read, and print notes", "v"),
	}, tableFlags(), reportFlags())
}

// profileOptions reads the flags that profileFlags adds.
func profileOptions(c *cli.Context) (in jitconv.Input, options jitconv.ProfileOptions, err error) {
	if in, err = recordingAt(c); err != nil {
		return in, options, err
	}
	table, err := tableOptions(c)
	if err != nil {
		return in, options, err
	}
	options = jitconv.ProfileOptions{
		Symbols: symbolOptions(c), SymFS: c.String("symfs"), Inline: c.Bool("inline"), Event: c.String("event"), OnlyJIT: c.Bool("only-jit"),
		Keep: table.Keep, Start: table.Start, End: table.End,
	}
	if c.IsSet("from") {
		if options.From, err = regexp.Compile(c.String("from")); err != nil {
			return in, options, usagef("--from: %v", err)
		}
	}
	return in, options, nil
}

func runPprof(c *cli.Context) error {
	in, options, err := profileOptions(c)
	if err != nil {
		return err
	}
	options.MergeVersions, options.SourceMaps = c.Bool("merge-versions"), c.Bool("source-maps")
	if options.Format, err = choice(c, "format", jitconv.FormatPprof, jitconv.FormatFolded); err != nil {
		return err
	}
	if options.Format == "" && strings.HasSuffix(c.String("output"), ".folded") {
		options.Format = jitconv.FormatFolded
	}
	output := "perf.pb.gz"
	if options.Format == jitconv.FormatFolded {
		output = "perf.folded"
	}
	out, err := outputAt(c, cmp.Or(c.String("output"), output), options.Format != jitconv.FormatFolded)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(ballast(12 << 20)) // nearly all that is allocated stays in use
	bulk.PrepareHeap(48 << 20)
	report, err := jitconv.Profile(c.Context, in, out, options)
	if err != nil {
		return err
	}
	con := newConsole(c)
	return con.finish(con.summarize(report))
}
