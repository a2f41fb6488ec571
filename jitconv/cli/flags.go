package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/record"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

func toggle(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func option(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage}
}

func jsonFlag() cli.Flag   { return toggle("json", "print the result as JSON, one object a line") }
func strictFlag() cli.Flag { return toggle("strict", "exit with status 1 after a warning") }

func reportFlags() []cli.Flag {
	return []cli.Flag{jsonFlag(), toggle("quiet", "print only warnings and errors", "q"), strictFlag()}
}

func tableFlags() []cli.Flag {
	return []cli.Flag{
		option("keep", "`WHICH` function keeps a reused address: longest (-lived, the default for dumps) or latest"),
		option("start", "leave out code that died before `T`: seconds on the dump's clock, or +2.5s from its first record"),
		option("end", "leave out code that was loaded after `T`"),
		option("during", "take --start and --end from `RECORDING`, or none (default: the one beside the dump)"),
	}
}

func symbolsFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "symbols", KeepSpace: true,
		Usage: "use the dump, map, V8 log or converted ELF at `PATH`, or search that directory or tar file; " +
			"PID=FILE names the process",
	}
}

func noInlineFlag() cli.Flag {
	return toggle("no-inline", "give the time in inlined functions to the functions that hold them")
}

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		toggle("no-source", "leave the source of the sampled functions out of the page or the list"),
		option("source-path", "look for source files with relative names, such as Java's, in `DIRS`, separated by colons"),
	}
}

func sourceRoots(c *cli.Context) []string { return filepath.SplitList(c.String("source-path")) }

func symFSFlag() cli.Flag {
	return option("symfs", "look for the recorded binaries under `DIR`, and by build id in DIR/.debug")
}

// choice returns the value of a flag that is empty or one of allowed.
func choice[T ~string](c *cli.Context, name string, allowed ...T) (T, error) {
	value := T(c.String(name))
	if c.IsSet(name) && !slices.Contains(allowed, value) {
		others := strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed[:len(allowed)-1]), "[]"), " ", ", ")
		return "", usagef("--%s takes %s or %s, not %q", name, others, allowed[len(allowed)-1], value)
	}
	return value, nil
}

// parseTime reads a time that the user gave, which cannot be empty.
func parseTime(text string) (t jitconv.Time, err error) {
	if text == "" {
		return t, errors.New("the time is missing")
	}
	err = t.UnmarshalText([]byte(text))
	return t, err
}

func timeFlag(c *cli.Context, name string) (t jitconv.Time, err error) {
	if !c.IsSet(name) {
		return t, nil
	}
	if t, err = parseTime(c.String(name)); err != nil {
		return t, usagef("--%s: %v", name, err)
	}
	return t, nil
}

func tableOptions(c *cli.Context) (options jitconv.TableOptions, err error) {
	if options.Keep, err = choice(c, "keep", jitconv.KeepLongest, jitconv.KeepLatest); err != nil {
		return options, err
	}
	if options.Start, err = timeFlag(c, "start"); err != nil {
		return options, err
	}
	if options.End, err = timeFlag(c, "end"); err != nil {
		return options, err
	}
	options.DumpAlone = c.String("during") == noRecording
	if duringOf(c) != (jitconv.Input{}) && (c.IsSet("start") || c.IsSet("end")) {
		return options, usagef("--during gives the start and the end, so --start and --end cannot")
	}
	if c.String("during") == standardStream && slices.Contains(c.Args().Slice(), standardStream) {
		return options, usagef("standard input must be the only input")
	}
	alike := strings.HasPrefix(c.String("start"), "+") == strings.HasPrefix(c.String("end"), "+")
	if alike && !options.End.IsZero() && options.Start.Nanoseconds() > options.End.Nanoseconds() {
		return options, usagef("--start %s is after --end %s", options.Start, options.End)
	}
	return options, nil
}

// noRecording is the value of --during that goes without one.
const noRecording = "none"

// duringOf returns the recording that --during names, or the zero Input.
func duringOf(c *cli.Context) jitconv.Input {
	if c.String("during") == noRecording {
		return jitconv.Input{}
	}
	return inputAt(c.String("during"))
}

// symbolOptions reads the values of --symbols, each PATH or PID=FILE.
func symbolOptions(c *cli.Context) []jitconv.Symbols {
	var all []jitconv.Symbols
	for _, value := range c.StringSlice("symbols") {
		symbols := jitconv.Symbols{Path: value}
		if number, path, found := strings.Cut(value, "="); found {
			if pid, err := strconv.ParseUint(number, 10, 31); err == nil {
				symbols = jitconv.Symbols{Path: path, PID: int(pid)}
			}
		}
		all = append(all, symbols)
	}
	return all
}

// standardStream is the file name that stands for standard input or output.
const standardStream = "-"

func inputAt(path string) jitconv.Input {
	if path == standardStream {
		return jitconv.Input{Reader: os.Stdin}
	}
	return jitconv.Input{Path: path}
}

// recordingAt returns the input that --input or the argument names.
func recordingAt(c *cli.Context) (jitconv.Input, error) {
	if c.NArg() > 1 || c.NArg() == 1 && c.IsSet("input") {
		return jitconv.Input{}, usagef("give one input; dumps and maps go after --symbols")
	}
	given := cmp.Or(c.Args().First(), c.String("input"))
	// Later recordings go to other directories, so that one may be stale.
	if given == "" && !exists(perfdata.UsualName) && exists(record.DefaultDir) {
		const hint = "%s: no such file or directory; name the directory of a recording, as in: jitconv %s %s"
		return jitconv.Input{}, fmt.Errorf(hint, perfdata.UsualName, c.Command.Name, record.DefaultDir)
	}
	return inputAt(cmp.Or(given, perfdata.UsualName)), nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isStdout(path string) bool { return path == standardStream || path == "/dev/stdout" }

// outputAt refuses to send two things, or binary data, where they make no sense.
func outputAt(c *cli.Context, path string, binary bool) (jitconv.Output, error) {
	switch {
	case !isStdout(path) && !binary && (path == "/dev/tty" || strings.HasPrefix(path, "/dev/pts/")):
		terminal, err := os.OpenFile(path, os.O_WRONLY, 0) // which stays open until the command ends
		return jitconv.Output{Path: path, Writer: &escaper{out: terminal}}, err
	case !isStdout(path):
		return jitconv.Output{Path: path}, nil
	case c.Bool("json"):
		return jitconv.Output{}, usagef("--json and -o %s would both write to standard output", path)
	case binary && isTerminal(os.Stdout):
		return jitconv.Output{}, usagef("the output is binary, and standard output is a terminal; redirect it, or give -o FILE")
	case isTerminal(os.Stdout):
		return jitconv.Output{Writer: &escaper{out: os.Stdout}}, nil
	}
	return jitconv.Output{Writer: os.Stdout}, nil
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
