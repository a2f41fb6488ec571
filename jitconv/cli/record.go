package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record"
	"github.com/jitconv/jitconv/jitconv/internal/view"
)

func recordCommand() *cli.Command {
	return &cli.Command{
		Name:      "record",
		Usage:     "profile a program with perf, and make a flame graph with its functions named",
		UsageText: "jitconv record [OPTIONS] (-- COMMAND... | -p PID | -a)",
		Description: `Turns on the log of each runtime in the process tree, records with perf, and puts
the recording, the logs, a profile and a flame graph in one directory. The
program keeps its standard input and output, and its exit status becomes jitconv's.

Examples:
  jitconv record -- npm start
  jitconv record -p 1234 --duration 30s
  jitconv record --dry-run -- python app.py`,
		Flags: slices.Concat([]cli.Flag{
			pathOption("output", "put the results in `DIR` (default: jitconv.out, or jitconv.out.2 and so on)", "o"),
			toggle("force", "replace an earlier recording in that directory"),
			&cli.IntFlag{Name: "pid", Aliases: []string{"p"}, Usage: "record the running process `PID`", DefaultText: "none"},
			toggle("all-cpus", "record all processes", "a"),
			option("duration", "stop after `TIME`, such as 30s, and end the program if jitconv has started it"),
			&cli.IntFlag{Name: "freq", Aliases: []string{"F"}, Usage: "take `HZ` samples a second", DefaultText: "999, or 499 with dwarf"},
			option("event", "sample `EVENT` (default: cpu-clock)", "e"),
			option("call-graph", "record stacks by `MODE`: fp, dwarf or dwarf,BYTES (default: what the runtime needs)"),
			option("runtime", "also turn on the logs of `NAMES`, such as python,ruby,php; none sets no variable at all"),
			pathOption("perf", "run perf from `PATH`"),
			toggle("dry-run", "print the variables and the perf command, and record nothing"),
			symbolsFlag(),
			toggle("verbose", "list the files that were read, and print notes", "v"),
		}, reportFlags()),
		Action: runRecord,
	}
}

func recordOptions(c *cli.Context) (options record.Options, err error) {
	options = record.Options{
		Command: c.Args().Slice(), PID: c.Int("pid"), All: c.Bool("all-cpus"),
		Perf: cmp.Or(c.String("perf"), "perf"), Event: c.String("event"), Frequency: c.Int("freq"), CallGraph: c.String("call-graph"),
	}
	switch targets := slices.DeleteFunc([]bool{c.Args().Present(), c.IsSet("pid"), options.All}, func(given bool) bool { return !given }); {
	case len(targets) != 1:
		return options, usagef("give one of -- COMMAND, -p PID and -a")
	case c.IsSet("pid") && options.PID < 1, c.IsSet("freq") && options.Frequency < 1:
		return options, usagef("-p and -F take a number from 1 on")
	case !regexp.MustCompile(`^(|fp|dwarf(,\d+)?)$`).MatchString(options.CallGraph):
		return options, usagef("--call-graph takes fp, dwarf or dwarf,BYTES, not %q", options.CallGraph)
	}
	if text := c.String("duration"); c.IsSet("duration") {
		if strings.Trim(text, "0123456789.") == "" {
			text += "s"
		}
		if options.Duration, err = time.ParseDuration(text); err != nil || options.Duration <= 0 {
			return options, usagef("--duration takes a time such as 30s or 2m, not %q", c.String("duration"))
		}
	}
	if c.String("runtime") == "none" {
		options.NoSwitches = true
		return options, nil
	}
	for given := range strings.FieldsFuncSeq(c.String("runtime"), func(r rune) bool { return r == ',' }) {
		name := record.RuntimeName(strings.TrimSpace(given))
		if name == "" {
			return options, usagef("--runtime takes none, or some of %s; not %q", strings.Join(record.RuntimeNames(), ", "), given)
		}
		options.Runtimes = append(options.Runtimes, name)
	}
	return options, nil
}

func runRecord(c *cli.Context) error {
	options, err := recordOptions(c)
	if err != nil {
		return err
	}
	con := newConsole(c)
	if len(options.Command) > 0 && !c.Bool("dry-run") {
		con.out.Reset(os.Stderr) // standard output is the program's
	}
	options.Tell = func(format string, args ...any) {
		if !con.quiet {
			con.tell(format, args...)
		}
	}
	options.Warn = con.warnOfRecording
	plan, err := record.NewPlan(c.Context, options)
	if err != nil {
		return err
	}
	defer plan.Close()
	if c.Bool("dry-run") {
		con.describePlan(plan, cmp.Or(c.String("output"), record.DefaultDir))
		return con.finish(nil)
	}

	dir, err := record.MakeDir(c.Context, c.String("output"), c.Bool("force"))
	if err != nil {
		return err
	}
	status, err := plan.Run(c.Context, dir)
	plan.Close() // before the summary, at which a closed pipe may end jitconv
	if err == nil {
		// The signal that ended the recording must not stop what follows, but a further one may.
		ctx, stop := signal.NotifyContext(context.WithoutCancel(c.Context), os.Interrupt, syscall.SIGTERM)
		defer stop()
		err = con.finish(con.present(ctx, dir.Path, symbolOptions(c)))
	}
	if err != nil {
		message("%v", err)
		status = cmp.Or(status, exitFailed)
	}
	return exitStatus(status)
}

// warnOfRecording warns at once, since a recording may go on for long.
func (c *console) warnOfRecording(format string, args ...any) {
	warning := []jitconv.Warning{{Kind: jitconv.KindRecord, Message: fmt.Sprintf(format, args...), Count: 1}}
	c.warn(warning)
	c.earlier = append(c.earlier, warning...)
}

func (c *console) describePlan(plan *record.Plan, dir string) {
	for _, variable := range plan.Variables {
		name, value, _ := strings.Cut(variable, "=")
		c.line("%s=%s", name, record.Quote(value))
	}
	target := "PID"
	if plan.PID != 0 {
		target = strconv.Itoa(plan.PID)
	}
	c.line("%s", record.Quote(plan.PerfCommand(dir, target)...))
}

// present makes the results from the recording in dir, and tells of them.
func (c *console) present(ctx context.Context, dir string, symbols []jitconv.Symbols) error {
	const listed, longestName = 10, 110
	in := jitconv.Input{Path: filepath.Join(dir, record.Recording)}
	output := func(name string) jitconv.Output { return jitconv.Output{Path: filepath.Join(dir, name)} }
	var others errgroup.Group
	others.Go(func() error {
		_, err := jitconv.Inject(ctx, in, output(record.Injected), jitconv.InjectOptions{Symbols: symbols})
		if err == nil {
			_, err = jitconv.Profile(ctx, in, output(record.Profile), jitconv.ProfileOptions{Symbols: symbols})
		}
		return err
	})
	flameGraph := output(record.FlameGraph)
	p, report, err := profileToShow(ctx, in, jitconv.ProfileOptions{Symbols: symbols, MergeVersions: true, SourceMaps: true})
	if err == nil && len(p.Sample) == 0 {
		c.warnOfRecording("there are no samples, since the program hardly ran; record for longer, or raise the rate with -F")
	} else if err == nil {
		err = files.Write(ctx, files.Output(flameGraph), []string{in.Path}, func(w io.Writer) error { return view.HTML(w, p) })
	}
	if err = cmp.Or(others.Wait(), err); err != nil {
		return err
	}
	report.Output = dir
	if err := c.summarize(report); err != nil || !c.summarizes() || len(p.Sample) == 0 {
		return err
	}
	c.line("\nThe hottest functions, with the native code that they call:")
	for _, f := range view.Hottest(p, listed) {
		c.line("%8.1f%%  %s", f.Percent, diag.Shorten(f.Name, longestName))
	}
	return c.line("\nOpen %s in a browser, or run: jitconv view --only-jit %s", flameGraph.Path, record.Quote(in.Path))
}
