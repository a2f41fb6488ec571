package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/record"
	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
)

func recordCommand() *cli.Command {
	return &cli.Command{
		Name:      "record",
		Usage:     "profile a program, and make a flame graph with its functions named",
		UsageText: "jitconv record [OPTIONS] (-- COMMAND... | -p PID | -a)",
		Description: `Turns on the log of each runtime in the process tree, samples it, and puts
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
			&cli.IntFlag{Name: "freq", Aliases: []string{"F"}, Usage: "take `HZ` samples a second", DefaultText: "999, or 499 for Python, Ruby, Mono and dwarf"},
			toggle("wall", "also record where threads wait, and show elapsed time"),
			option("event", "sample `EVENT` (default: cpu-clock)", "e"),
			option("call-graph", "record stacks by `MODE`: fp, dwarf or dwarf,BYTES (default: what the runtime needs)"),
			option("runtime", "also turn on the logs of `NAMES`, such as python,ruby,php; none sets no variable at all"),
			pathOption("perf", "take the samples with the perf at `PATH`"),
			toggle("dry-run", "print the variables and how samples would be taken, and record nothing"),
			noInlineFlag(),
			symbolsFlag(),
			toggle("verbose", "list the files that were read, and print notes", "v"),
		}, sourceFlags(), reportFlags()),
		Action: runRecord,
	}
}

func samplingOptions(c *cli.Context) (sampler.Config, error) {
	config := sampler.Config{
		PID: c.Int("pid"), All: c.Bool("all-cpus"), Perf: c.String("perf"), Wall: c.Bool("wall"),
		Event: c.String("event"), Frequency: c.Int("freq"), CallGraph: c.String("call-graph"),
	}
	targets := 0
	for _, given := range []bool{c.Args().Present(), c.IsSet("pid"), config.All} {
		if given {
			targets++
		}
	}
	switch {
	case targets != 1:
		return config, usagef("give one of -- COMMAND, -p PID and -a")
	case c.IsSet("pid") && config.PID < 1, c.IsSet("freq") && config.Frequency < 1:
		return config, usagef("-p and -F take a number from 1 on")
	case !regexp.MustCompile(`^(|fp|dwarf(,\d+)?)$`).MatchString(config.CallGraph):
		return config, usagef("--call-graph takes fp, dwarf or dwarf,BYTES, not %q", config.CallGraph)
	}
	return config, nil
}

func durationOption(c *cli.Context) (time.Duration, error) {
	if !c.IsSet("duration") {
		return 0, nil
	}
	text := c.String("duration")
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, usagef("--duration takes a time such as 30s or 2m, not %q", c.String("duration"))
	}
	return duration, nil
}

func launchRequest(c *cli.Context) (launch.Request, error) {
	request := launch.Request{Command: c.Args().Slice()}
	if c.String("runtime") == "none" {
		request.NoSwitches = true
		return request, nil
	}
	for given := range strings.FieldsFuncSeq(c.String("runtime"), func(r rune) bool { return r == ',' }) {
		name := record.RuntimeName(strings.TrimSpace(given))
		if name == "" {
			return request, usagef("--runtime takes none, or some of %s; not %q", strings.Join(record.RuntimeNames(), ", "), given)
		}
		request.Runtimes = append(request.Runtimes, name)
	}
	return request, nil
}

func recordOptions(c *cli.Context) (options record.Options, err error) {
	if options.Sampling, err = samplingOptions(c); err != nil {
		return options, err
	}
	if options.Duration, err = durationOption(c); err != nil {
		return options, err
	}
	options.Launch, err = launchRequest(c)
	return options, err
}

func runRecord(c *cli.Context) error {
	options, err := recordOptions(c)
	if err != nil {
		return err
	}
	con := newConsole(c)
	if len(options.Launch.Command) > 0 && !c.Bool("dry-run") {
		con.out.Reset(os.Stderr) // standard output is the program's
	}
	var speaking sync.Mutex // the sampler warns from a goroutine of its own
	options.Launch.Tell = func(format string, args ...any) {
		speaking.Lock()
		defer speaking.Unlock()
		if !con.quiet {
			con.tell(format, args...)
		}
	}
	options.Launch.Warn = func(format string, args ...any) {
		speaking.Lock()
		defer speaking.Unlock()
		con.warnOfRecording(format, args...)
	}
	plan, err := record.NewPlan(c.Context, options)
	if err != nil {
		return err
	}
	defer plan.Close()
	if c.Bool("dry-run") {
		con.describePlan(plan)
		return con.finish(nil)
	}

	dir, err := record.MakeDir(c.String("output"), c.Bool("force"))
	if err != nil {
		return err
	}
	defer dir.Close()
	session, status, err := record.Run(c.Context, plan, dir)
	if err == nil {
		// The signal that ended the recording must not stop what follows, but a further one may.
		ctx, stop := signal.NotifyContext(context.WithoutCancel(c.Context), os.Interrupt, syscall.SIGTERM)
		defer stop()
		symbols, _ := replayOptions(c)             // record has none of the flags that can be wrong
		defer runtime.KeepAlive(ballast(64 << 20)) // nearly all that is allocated stays in use
		var results *record.Results
		results, err = session.Finish(ctx, record.ResultOptions{
			Options: symbols, NoInline: c.Bool("no-inline"), NoSource: c.Bool("no-source"), SourceRoots: sourceRoots(c),
			Warned: func() []diag.Warning { return con.earlier },
		})
		// A closed pipe may end jitconv during the summary.
		plan.Close()
		dir.Close()
		if err == nil {
			err = con.finish(con.present(results))
		}
	}
	if errors.Is(err, context.Canceled) {
		message("interrupted")
		return exitStatus(exitInterrupted)
	}
	if err != nil {
		message("%v", err)
		status = cmp.Or(status, exitFailed)
	}
	return exitStatus(status)
}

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
	target := "PID"
	if plan.Sampling.PID != 0 {
		target = strconv.Itoa(plan.Sampling.PID)
	}
	c.line("%s", launch.Quote(plan.Sampling.PerfCommand(target, sampler.MaySeeKernel())...))
}

// present tells of the results of a recording.
func (c *console) present(results *record.Results) error {
	const longestName = 110
	if err := c.summarize(asReport(results.Report, results.Dir)); err != nil {
		return err
	}
	if !c.summarizes() || results.Report.Samples == 0 {
		return nil
	}
	c.line("\nThe hottest functions, with the native and built-in code that they call:")
	for _, f := range results.Hottest {
		c.line("%8.1f%%  %s", f.Percent, diag.Shorten(f.Name, longestName))
	}
	if len(results.Upkeep) > 0 {
		c.line("The runtime's own work:")
	}
	for _, work := range results.Upkeep {
		c.line("%8.1f%%  %s", work.Percent, work.Name)
	}
	page := filepath.Join(results.Dir, record.FlameGraph)
	return c.line("\nOpen %s in a browser, or run: jitconv view %s", page, launch.Quote(results.Dir))
}
