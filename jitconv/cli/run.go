// Package cli is the jitconv command: its flags, its output and its exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
	// exitBrokenPipe is what a shell reports for a program that SIGPIPE has ended.
	exitBrokenPipe = 141
)

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exitStatus is that of a program which the command has run.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// errReported is a failure that the user has been told of already.
var errReported = errors.New("failed")

// Run runs jitconv with the given command line, which starts with the program's
// name, and returns its exit status.
func Run(args []string) int {
	if len(args) > 2 && args[1] == launch.GateArgument {
		return launch.RunGate(args[2:])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal kills

	bulk.UseHugePages()
	app := newApp()
	var command *cli.Command
	var err error
	if len(args) > 1 {
		if command = app.Command(args[1]); command != nil {
			var rest []string
			rest, err = flagsFirst(command, args[2:])
			args = append([]string{args[0], args[1]}, rest...)
		}
	}
	if command != nil && command.Name != "record" {
		// Dying of a closed pipe would leave unpacked archives behind.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	}
	if err == nil {
		err = app.RunContext(ctx, args)
	}

	_, isUsage := errors.AsType[usageError](err)
	_, noSuchHelp := errors.AsType[cli.ExitCoder](err)
	status, isStatus := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return exitDone
	case isStatus:
		return int(status)
	case errors.Is(err, syscall.EPIPE):
		return exitBrokenPipe
	case ctx.Err() != nil:
		message("interrupted")
		return exitInterrupted
	case isUsage || noSuchHelp:
		message("%v", err)
		if command == nil {
			fmt.Fprintln(os.Stderr, "Run 'jitconv --help' for the commands.")
			return exitUsage
		}
		fmt.Fprintf(os.Stderr, "Run 'jitconv %s --help' for usage.\n", command.Name)
		if command.Name == "oprofile" {
			return exitFailed // as opjitconv does
		}
		return exitUsage
	case !errors.Is(err, errReported):
		message("%v", err)
	}
	return exitFailed
}

func newApp() *cli.App {
	onUsageError := func(_ *cli.Context, err error, _ bool) error { return usageError{err} }
	app := &cli.App{
		Name:      "jitconv",
		Usage:     "turn JIT dumps and maps into ELF files, so that perf and pprof name generated code",
		UsageText: "jitconv COMMAND [OPTIONS] [ARGUMENTS]",
		Description: `Examples:
  jitconv convert jit-1234.dump      one dump, as an ELF file
  jitconv inject perf.data           a recording, for perf report -i perf.jit.data
  jitconv convert hosts -o symbols   every dump and map in a directory
  jitconv record -- node app.js      all of that and a flame graph, in one step

The exit status is 0 when done, perhaps with warnings; 1 on failure; 2 for wrong usage.`,
		Commands: []*cli.Command{
			convertCommand(), injectCommand(), pprofCommand(), viewCommand(), recordCommand(),
			infoCommand(), lookupCommand(), framesCommand(), oprofileCommand(), generateCommand(),
		},
		Flags:                     []cli.Flag{toggle("version", "print the version")},
		Action:                    runWithoutCommand,
		DisableSliceFlagSeparator: true, // paths may hold commas
		OnUsageError:              onUsageError,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
	}
	return app
}

func runWithoutCommand(c *cli.Context) error {
	switch {
	case c.Bool("version"):
		_, err := fmt.Println(versionLine())
		return err
	case c.Args().Present():
		return usagef("unknown command %q", c.Args().First())
	}
	c.App.Writer = os.Stderr
	return errors.Join(cli.ShowAppHelp(c), usagef("no command was given"))
}
