package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/record"
)

func recordCommand() *cli.Command {
	return &cli.Command{
		Name:      "record",
		Usage:     "profile a program, and make a flame graph with its functions named",
		UsageText: "jitconv record [OPTIONS] (-- COMMAND... | -p PIDS | -a)",
		Description: `Samples a process tree, and puts the recording, the logs, a profile and a
flame graph in one directory. Node, the JVM, Python, Ruby and PHP are read from
outside, and other runtimes get their logs turned on. The program keeps its
standard input and output, and its exit status becomes jitconv's.

Examples:
  jitconv record -- npm start
  jitconv record -p 1234 --duration 30s
  jitconv record --dry-run -- python app.py`,
		Flags: slices.Concat([]cli.Flag{
			option("output", "put the results in `DIR` (default: jitconv.out, or jitconv.out.2 and so on)", "o"),
			toggle("force", "replace an earlier recording in that directory"),
			&cli.StringSliceFlag{
				Name: "pid", Aliases: []string{"p"},
				Usage: "record the running processes `PIDS`, separated by commas, and their descendants",
			},
			toggle("no-inherit", "leave out the descendants of those processes, or of the command"),
			toggle("all-cpus", "record all processes", "a"),
			option("duration", "stop after `TIME`, such as 30s, and end the program if jitconv has started it"),
			&cli.IntFlag{
				Name: "freq", Aliases: []string{"F"},
				Usage:       "take `HZ` samples a second",
				DefaultText: "999; 149 to 249 while Python, PHP or Ruby runs, and 499 with --call-graph dwarf",
			},
			toggle("wall", "also record where threads wait, and show elapsed time"),
			option("event", "sample `EVENT` (default: cpu-clock)", "e"),
			option("call-graph", "record stacks by `MODE`: fp, dwarf or dwarf,BYTES (default: what the runtime needs)"),
			option("runtime", "also turn on the logs of `NAMES`, such as node,python; none sets no variable"),
			option("perf", "take the samples with the perf at `PATH`"),
			toggle("dry-run", "print the variables and how samples would be taken, and record nothing"),
			noInlineFlag(),
			symbolsFlag(),
			toggle("verbose", "list the files that were read, and print notes", "v"),
		}, sourceFlags(), reportFlags()),
		Action: runRecord,
	}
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
	var speaking sync.Mutex // the sampler warns from its own goroutine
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
		// The signal that ended the recording must not stop the making of results. A further signal may.
		ctx, stop := signal.NotifyContext(context.WithoutCancel(c.Context), os.Interrupt, syscall.SIGTERM)
		defer stop()
		symbols, _ := replayOptions(c) // record has none of the flags that can be wrong
		var results *record.Results
		results, err = session.Finish(ctx, record.ResultOptions{
			Options: symbols, NoInline: c.Bool("no-inline"), NoSource: c.Bool("no-source"),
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
