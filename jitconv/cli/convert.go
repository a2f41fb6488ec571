package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

func convertCommand() *cli.Command {
	return &cli.Command{
		Name:      "convert",
		Usage:     "write a dump or a map, or whole trees of them, as ELF files",
		UsageText: "jitconv convert [OPTIONS] FILE|DIR|TAR...\n   jitconv convert [OPTIONS] -p PID",
		Description: `Resolves reused addresses to one name each, and writes the symbols, code and
lines at their runtime addresses. If a recording of the dump's process lies
beside it, the table is made for the time of that recording. Directories and
tar files are searched for *.dump and perf-*.map. Outputs that are up to date
are left alone.

With -p, it writes the code that a running Node or JVM has now. With
--format perfmap too, that is the map which perf top reads.

Examples:
  jitconv convert jit-1234.dump
  jitconv convert dumps -o symbols
  jitconv convert hosts.tar.gz -o symbols`,
		Flags: slices.Concat([]cli.Flag{
			option("output", "write to `PATH`: a file, - for standard output, or a directory (default: beside the input)", "o"),
			option("format", "write `FORMAT`: elf (the default) or perfmap"),
			&cli.IntFlag{
				Name: "pid", Aliases: []string{"p"}, DefaultText: "none",
				Usage: "read the running Node or JVM `PID`, and write jit-PID.elf or /tmp/perf-PID.map",
			},
		}, tableFlags(), []cli.Flag{
			toggle("plain-names", "leave the marks #0, #1, %P and ~N off"),
			option("machine", "write for machine `NAME`, such as x86-64 or aarch64 (default: the dump's; for a map, this one)"),
			toggle("rebuild", "also write outputs that are up to date"),
			toggle("verbose", "also print notes on what was repaired", "v"),
			&cli.IntFlag{Name: "jobs", Usage: "convert `N` files at once", DefaultText: "one a processor"},
		}, reportFlags()),
		Action: runConvert,
	}
}

func convertOptions(c *cli.Context) (options jitconv.ConvertOptions, err error) {
	if options.TableOptions, err = tableOptions(c); err != nil {
		return options, err
	}
	if options.Format, err = choice(c, "format", jitconv.FormatELF, jitconv.FormatPerfMap); err != nil {
		return options, err
	}
	options.PlainNames, options.Rebuild, options.Machine = c.Bool("plain-names"), c.Bool("rebuild"), c.String("machine")
	options.During = duringOf(c)
	if _, err := arch.Parse(options.Machine); c.IsSet("machine") && err != nil {
		return options, usageError{err}
	}
	switch readsStdin := slices.Contains(c.Args().Slice(), standardStream); {
	case !c.Args().Present():
		return options, usagef("give a dump, a map or a directory to convert")
	case c.IsSet("jobs") && c.Int("jobs") < 1:
		return options, usagef("--jobs takes a number from 1 on")
	case readsStdin && c.NArg() > 1:
		return options, usagef("standard input must be the only input")
	case readsStdin && (c.String("output") == "" || namesDirectory(c.String("output"))):
		return options, usagef("standard input has no name to give to its output; add -o FILE, or -o -")
	}
	return options, nil
}

func namesDirectory(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || err == nil && info.IsDir()
}

// namesTree reports whether an input is converted as a tree. One dump within an archive is not,
// if it has an output.
func namesTree(input, output string) bool {
	isOneMember := open.LooksLikeInput(input) && !exists(input) && output != ""
	return namesDirectory(input) || input != standardStream && files.IsTree(input) && !isOneMember
}

func runConvert(c *cli.Context) error {
	if c.IsSet("pid") {
		return convertProcess(c)
	}
	options, err := convertOptions(c)
	if err != nil {
		return err
	}
	con, input, output := newConsole(c), c.Args().First(), c.String("output")
	if c.NArg() > 1 || namesTree(input, output) || namesDirectory(output) {
		if isStdout(output) {
			return usagef("standard output can take only one file; give -o DIR")
		}
		batch := jitconv.BatchOptions{ConvertOptions: options, OutputDir: output, Jobs: c.Int("jobs"), AllWarnings: con.strict}
		return con.finish(convertBatch(c.Context, con, c.Args().Slice(), batch))
	}
	out, err := outputAt(c, output, options.Format != jitconv.FormatPerfMap)
	if err != nil {
		return err
	}
	return con.finish(convertOne(c.Context, con, inputAt(input), out, options))
}

func convertOne(ctx context.Context, con *console, in jitconv.Input, out jitconv.Output, options jitconv.ConvertOptions) error {
	conversion, err := jitconv.Convert(ctx, in, out, options)
	if ctx.Err() != nil && err != nil {
		return err
	}
	con.report(conversion)
	if err != nil {
		return errReported
	}
	if !con.summarizes() {
		return nil
	}

	stats, state := conversion.Stats, ""
	if conversion.Status == jitconv.StatusUpToDate {
		state = ", up to date"
	}
	con.line("%s: %s%s", conversion.Output, count(stats.Symbols, "symbol"), state)
	con.line("  from %s: %s", count(stats.Regions, "region"), outcomes(stats))
	con.line("  %s", overwritten(stats))
	if window := conversion.Window; hasRecording(window) {
		con.line("  for the time of %s", describeWindow(window))
	}
	con.advise(stats, conversion.Format != jitconv.FormatPerfMap)
	con.adviseOfWindow(conversion.Input, conversion.Window, stats)
	return nil
}

// report gives the warnings and the error of a conversion, and its JSON.
func (c *console) report(conversion *jitconv.Conversion) {
	c.warn(conversion.Warnings)
	for _, w := range conversion.Warnings {
		if w.Kind == jitconv.KindSkippedFile && w.Note && c.summarizes() && !c.verbose {
			c.tell("note: %s", w)
		}
	}
	var failure string
	if conversion.Err != nil {
		failure = conversion.Err.Error()
		c.tell("%s", failure)
	}
	if c.json {
		printJSON(c, struct {
			*jitconv.Conversion
			Error string `json:"error,omitempty"`
		}{conversion, failure})
		c.out.Flush() // finish reports its error
	}
}

// advise says when a table is the wrong tool. timed is set if a dump had times.
func (c *console) advise(stats jitconv.Stats, timed bool) {
	const worthMentioning = 1 // percent
	if overwrittenPercent(stats) >= worthMentioning && timed {
		c.tell("note: addresses were reused, so one table will misname some samples; jitconv inject and jitconv pprof name each by its time")
	} else if overwrittenPercent(stats) >= worthMentioning {
		c.tell("note: addresses were reused, and a map has no times, so some samples will be misnamed; a jitdump and jitconv inject avoid that")
	}
}
