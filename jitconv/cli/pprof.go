package cli

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

func pprofCommand() *cli.Command {
	return &cli.Command{
		Name:      "pprof",
		Usage:     "turn one recording or many into a pprof profile or folded stacks, with names",
		UsageText: "jitconv pprof [OPTIONS] [perf.data | DIR | ARCHIVE | PROFILE]...",
		Description: `From a recording it makes a self-contained profile, with JIT, native and kernel
frames named. In a pprof profile it names the JIT addresses from --symbols.
--keep, --start and --end apply only where a dump's times cannot be used.
Several inputs, a tree or a tar file make one profile, whose samples have the
labels host and recording.

Examples:
  perf record -k mono -g node --perf-prof app.js
  jitconv pprof
  go tool pprof -top perf.pb.gz
  jitconv pprof hosts -o fleet.pb.gz`,
		Flags: profileFlags(
			option("output", "write to `PATH`, or - for standard output (default: perf.pb.gz, or a name to suit the format)", "o"),
			option("format", "write `FORMAT`: pprof (the default), folded, firefox or cpuprofile; -o NAME.folded and -o NAME.cpuprofile pick theirs"),
			toggle("merge-versions", "give all versions of a function one name, without tier marks"),
			toggle("source-maps", "give JavaScript its original names, files and lines"),
		),
		Action: runPprof,
	}
}

// profileFlags returns a command's own flags, among those of all that make a profile.
func profileFlags(own ...cli.Flag) []cli.Flag {
	input := option("input", "read `FILE`, a directory, or - for standard input (default: perf.data)", "i")
	return slices.Concat([]cli.Flag{input}, own, selectionFlags(), []cli.Flag{
		option("from", "start each stack at the outermost function that matches `REGEXP`, and drop the others"),
		toggle("only-jit", "keep only the program's own functions; other time goes to their callers"),
		option("event", "use only the samples of the event `NAME`", "e"),
		toggle("inline", "add source lines and inlined frames to native code"),
		noInlineFlag(),
		symbolsFlag(),
		symFSFlag(),
		recordingJobsFlag(),
		toggle("verbose", "list the files that were read, and print notes", "v"),
	}, tableFlags(), reportFlags())
}

// replayOptions reads the flags that say where symbols are, and how to make tables of them.
func replayOptions(c *cli.Context) (options replay.Options, err error) {
	table, err := tableOptions(c)
	request := resolve.Request{Keep: string(table.Keep), Start: dump.Moment(table.Start), End: dump.Moment(table.End)}
	options.Table, options.SymFS = request.For, c.String("symfs")
	for _, symbols := range symbolOptions(c) {
		options.Symbols = append(options.Symbols, locate.Hint(symbols))
	}
	return options, err
}

// profileOptions reads the flags that profileFlags adds.
func profileOptions(c *cli.Context) (paths []string, options pipeline.Options, err error) {
	if paths, err = recordingPaths(c); err != nil {
		return nil, options, err
	}
	options.Build = assemble.Options{NativeLines: c.Bool("inline"), Event: c.String("event")}
	if options.Build.Options, err = replayOptions(c); err != nil {
		return nil, options, err
	}
	if options.Build.Selection, err = selectionOptions(c); err != nil {
		return nil, options, err
	}
	options.Shape = shape.Options{
		NoInline:      c.Bool("no-inline"),
		OnlyJIT:       c.Bool("only-jit"),
		MergeVersions: c.Bool("merge-versions") && !c.Bool("no-merge-versions"),
		SourceMaps:    c.Bool("source-maps") && !c.Bool("no-source-maps"),
	}
	if c.IsSet("from") {
		if options.Shape.From, err = regexp.Compile(c.String("from")); err != nil {
			return nil, options, usagef("--from: %v", err)
		}
	}
	return paths, options, nil
}

func runPprof(c *cli.Context) error {
	paths, options, err := profileOptions(c)
	if err != nil {
		return err
	}
	f, err := chooseFormat(c, pprofFormat, foldedFormat, firefoxFormat, cpuProfileFormat)
	if err != nil {
		return err
	}
	bulk.PrepareHeap(48 << 20)
	con := newConsole(c)
	out, err := profileOutput(c, f)
	if err != nil {
		return err
	}
	result, err := loadProfile(c, con, paths, options, f)
	if err != nil {
		return err
	}
	defer result.Close()
	report, err := writeProfile(c, con, out, result, f, f.write)
	if err != nil {
		return err
	}
	return con.finish(cmp.Or(con.summarize(report), failures(report)))
}
