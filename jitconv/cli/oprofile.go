package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
)

func oprofileCommand() *cli.Command {
	return &cli.Command{
		Name:      "oprofile",
		Usage:     "stand in for OProfile's opjitconv",
		UsageText: "jitconv oprofile [OPTIONS] -s DIR START END",
		Description: `Converts each PID.dump that has samples in the session to a PID.jo, where
opreport looks for it. START and END are seconds since 1970. The program
opjitconv is this command. As there, wrong usage exits with status 1.

Example:
  jitconv oprofile -s oprofile_data 1700000000 1700000100`,
		Flags: []cli.Flag{
			option("session-dir", "the session directory `DIR`", "s"),
			option("dump-dir", "read the dumps in `DIR` (default: /tmp/.oprofile/jitdump)"),
			toggle("delete-jitdumps", "delete each dump that was converted and that no process has open", "j"),
			toggle("non-root", "delete only your own dumps", "n"),
			toggle("debug", "say what became of each dump", "d"),
			jsonFlag(), strictFlag(),
		},
		Action: runOProfile,
	}
}

func runOProfile(c *cli.Context) error {
	options := jitconv.SessionOptions{
		SessionDir: c.String("session-dir"), DumpDir: c.String("dump-dir"),
		DeleteDumps: c.Bool("delete-jitdumps"), OnlyOwn: c.Bool("non-root"),
	}
	if options.SessionDir == "" || c.NArg() != 2 {
		return usagef("give --session-dir, and the start and end of profiling")
	}
	for i, t := range []*jitconv.Time{&options.Start, &options.End} {
		if word := c.Args().Get(i); t.UnmarshalText([]byte(word)) != nil || t.IsZero() || strings.HasPrefix(word, "+") {
			return usagef("%q is not a time in seconds since 1970", word)
		}
	}
	if options.Start.Nanoseconds() > options.End.Nanoseconds() {
		return usagef("the start, %s, is after the end, %s", options.Start, options.End)
	}

	conversions, err := jitconv.ConvertSession(c.Context, options)
	con := newConsole(c)
	for _, conversion := range conversions {
		con.report(conversion)
		if conversion.Err != nil {
			err = errReported
		} else if c.Bool("debug") && !con.json {
			con.explain(conversion)
		}
	}
	if len(conversions) == 0 && err == nil && c.Bool("debug") && !con.json {
		con.line("no dumps were found")
	}
	return con.finish(err)
}

func (c *console) explain(conversion *jitconv.Conversion) {
	switch {
	case conversion.Status != jitconv.StatusSkipped:
		c.line("%s: %s, %s in %s", conversion.Input, conversion.Status, count(conversion.Stats.Symbols, "symbol"), conversion.Output)
	case len(conversion.Warnings) == 0:
		c.line("%s: skipped, because the session has no samples for it", conversion.Input)
	}
	if conversion.Deleted {
		c.line("%s: deleted", conversion.Input)
	}
}
