package cli

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
)

func injectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inject",
		Usage:     "rewrite one recording or many, so that perf names their JIT frames",
		UsageText: "jitconv inject [OPTIONS] [perf.data | DIR | ARCHIVE]...",
		Description: `Finds each process's dump or map, names every JIT frame for the code that was
there at the time, and writes a new recording and an ELF file for each process.
It takes the options of perf inject --jit. Record with -k mono. The stack dumps
of --call-graph dwarf are unwound, and become call chains. For several inputs, a
tree or a tar file, the output is a directory that mirrors them.

Examples:
  perf record -k mono -g node --perf-prof app.js
  jitconv inject
  perf report -i perf.jit.data
  jitconv inject hosts -o named`,
		Flags: slices.Concat([]cli.Flag{
			option("input", "read `RECORDING`, or - for standard input (default: perf.data)", "i"),
			option("output",
				"write to `PATH`: a file, - for standard output, or a directory (default: perf.jit.data)", "o"),
			symbolsFlag(),
			symFSFlag(),
			toggle("convert-callchain", "always turn stack dumps into call chains, even if a binary is missing"),
			toggle("keep-stacks", "keep stack dumps, and leave unwinding to perf"),
			option("syms-dir", "write the ELF files under `DIR` (default: the output's path plus .syms)"),
			toggle("all-code", "also keep code that no sample touches"),
			toggle("no-buildid-cache", "keep the ELF files out of perf's build-id cache"),
			recordingJobsFlag(),
			toggle("verbose", "list the files that were read and written, and print notes", "v"),
			toggle("jit", "accepted for perf inject's sake; it is always on", "j"),
			toggle("force", "accepted for perf inject's sake; no file is refused for its owner", "f"),
		}, reportFlags()),
		Action: runInject,
	}
}

func injectOptions(c *cli.Context) (jitconv.InjectOptions, error) {
	options := jitconv.InjectOptions{
		Symbols: symbolOptions(c), SymFS: c.String("symfs"),
		SymsDir: c.String("syms-dir"), AllCode: c.Bool("all-code"), NoBuildIDCache: c.Bool("no-buildid-cache"),
	}
	switch convert, keep := c.Bool("convert-callchain"), c.Bool("keep-stacks"); {
	case convert && keep:
		return options, usagef("give either --convert-callchain or --keep-stacks")
	case convert:
		options.Stacks = jitconv.ConvertStacks
	case keep:
		options.Stacks = jitconv.KeepStacks
	}
	return options, nil
}

func runInject(c *cli.Context) error {
	paths, err := recordingPaths(c)
	if err != nil {
		return err
	}
	options, err := injectOptions(c)
	if err != nil {
		return err
	}
	con, inject := newConsole(c), injectOne
	if hasManyOutputs(c, paths) {
		inject = injectMany
	}
	report, err := inject(c, con, paths, options)
	if err != nil {
		return err
	}
	return con.finish(cmp.Or(con.summarize(report), failures(report)))
}

// hasManyOutputs reports whether the output is a tree. It is a file for one recording, and for a
// directory that holds only its perf.data, unless the user has named a directory.
func hasManyOutputs(c *cli.Context, paths []string) bool {
	if paths[0] == standardStream {
		return false
	}
	return len(paths) > 1 || namesDirectory(c.String("output")) || !fleet.HoldsOne(c.Context, paths[0])
}

func injectOne(c *cli.Context, _ *console, paths []string, options jitconv.InjectOptions) (*jitconv.Report, error) {
	out, err := outputAt(c, cmp.Or(c.String("output"), "perf.jit.data"), true)
	if err != nil {
		return nil, err
	}
	return jitconv.Inject(c.Context, inputAt(paths[0]), out, options)
}

func injectMany(c *cli.Context, con *console, paths []string, options jitconv.InjectOptions) (*jitconv.Report, error) {
	if isStdout(c.String("output")) {
		return nil, usagef("standard output can take only one recording; give -o DIR")
	}
	defer runtime.KeepAlive(make([]byte, 32<<20)) // a ballast, as each recording leaves only garbage
	progress := progressBar{con: con, verb: "injecting"}
	defer progress.stop()
	return jitconv.InjectAll(c.Context, paths, c.String("output"), options, jitconv.FleetOptions{
		Jobs: c.Int("jobs"), OnDone: func(r jitconv.RecordingReport, total int) { progress.stepPast(r.Err, total) },
	})
}
