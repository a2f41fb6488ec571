package cli

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
)

func injectCommand() *cli.Command {
	return &cli.Command{
		Name:      "inject",
		Usage:     "rewrite a recording so that perf names its JIT frames",
		UsageText: "jitconv inject [OPTIONS] [perf.data]",
		Description: `Finds each process's dump or map, names every JIT frame for the code that was
there at the time, and writes a new recording and an ELF file for each process.
It takes the options of perf inject --jit. Record with -k mono. The stack dumps
of --call-graph dwarf are unwound, and become call chains.

Example:
  perf record -k mono -g node --perf-prof app.js
  jitconv inject
  perf report -i perf.jit.data`,
		Flags: slices.Concat([]cli.Flag{
			option("input", "read `RECORDING`, or - for standard input (default: perf.data)", "i"),
			option("output", "write the new recording to `PATH`, or - for standard output (default: perf.jit.data)", "o"),
			symbolsFlag(),
			symFSFlag(),
			toggle("convert-callchain", "always turn stack dumps into call chains, even if a binary is missing"),
			toggle("keep-stacks", "keep stack dumps, and leave unwinding to perf"),
			option("syms-dir", "write the ELF files under `DIR` (default: the output's path plus .syms)"),
			toggle("all-code", "also keep code that no sample touches"),
			toggle("no-buildid-cache", "keep the ELF files out of perf's build-id cache"),
			toggle("verbose", "list the files that were read and written, and print notes", "v"),
			toggle("jit", "accepted for perf inject's sake; it is always on", "j"),
			toggle("force", "accepted for perf inject's sake; no file is refused for its owner", "f"),
		}, reportFlags()),
		Action: runInject,
	}
}

func runInject(c *cli.Context) error {
	in, err := recordingAt(c)
	if err != nil {
		return err
	}
	out, err := outputAt(c, cmp.Or(c.String("output"), "perf.jit.data"), true)
	if err != nil {
		return err
	}
	var stacks jitconv.Stacks
	switch convert, keep := c.Bool("convert-callchain"), c.Bool("keep-stacks"); {
	case convert && keep:
		return usagef("give either --convert-callchain or --keep-stacks")
	case convert:
		stacks = jitconv.ConvertStacks
	case keep:
		stacks = jitconv.KeepStacks
	}
	report, err := jitconv.Inject(c.Context, in, out, jitconv.InjectOptions{
		Symbols: symbolOptions(c), SymFS: c.String("symfs"), Stacks: stacks,
		SymsDir: c.String("syms-dir"), AllCode: c.Bool("all-code"), NoBuildIDCache: c.Bool("no-buildid-cache"),
	})
	if err != nil {
		return err
	}
	con := newConsole(c)
	return con.finish(con.summarize(report))
}
