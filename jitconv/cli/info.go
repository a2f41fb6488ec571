package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

func infoCommand() *cli.Command {
	return &cli.Command{
		Name:      "info",
		Usage:     "describe a dump, a map or a converted ELF file",
		UsageText: "jitconv info [OPTIONS] FILE|DIR|TAR",
		Description: `Examples:
  jitconv info jit-1234.dump
  jitconv info --table jit-1234.dump
  jitconv info --picture cache.svg jit-1234.dump`,
		Flags: slices.Concat([]cli.Flag{
			toggle("records", "list the records: offset, type, time, address, size, name"),
			toggle("table", "list the resolved table: address, size, name"),
			option("picture", "also draw the code, by address and time, as the SVG file `PATH`"),
		}, tableFlags(), []cli.Flag{jsonFlag(), strictFlag()}),
		Action: runInfo,
	}
}

// withDump runs a command on its first argument, and then gives the warnings.
func withDump(c *cli.Context, run func(con *console, dump *jitconv.Dump) error) error {
	dump, err := jitconv.Open(c.Context, inputAt(c.Args().First()))
	if err != nil {
		return err
	}
	defer dump.Close()
	con := newConsole(c)
	return con.finish(useDump(c, con, dump, run))
}

func useDump(c *cli.Context, con *console, dump *jitconv.Dump, run func(*console, *jitconv.Dump) error) error {
	defer func() { con.warn(dump.Warnings()) }()
	if during := duringOf(c); during != (jitconv.Input{}) {
		if err := dump.SetRecording(c.Context, during); err != nil {
			return err
		}
	}
	return run(con, dump)
}

// withEachDump is withDump for each dump and map in a tree. One that fails stops no other.
func withEachDump(c *cli.Context, run func(con *console, dump *jitconv.Dump) error) error {
	con, tree := newConsole(c), c.Args().First()
	outcome := fmt.Errorf("%s: no *.dump or perf-*.map was found", tree)
	hasFailed, isFirst := false, true
	for dump, err := range jitconv.OpenAll(c.Context, tree) {
		if err == nil && !con.json {
			if !isFirst {
				con.line("")
			}
			con.line("%-9s %s", "file:", dump.Path())
		}
		if err == nil {
			outcome, isFirst = nil, false
			err = useDump(c, con, dump, run)
		}
		if errors.Is(err, jitconv.ErrSkipped) {
			con.tell("note: %v", err)
		} else if err != nil && c.Err() == nil {
			con.tell("%v", err)
			hasFailed = true
		}
	}
	if hasFailed {
		outcome = errReported
	}
	return con.finish(cmp.Or(c.Err(), outcome))
}

// requireSymbols fails for a file that names no code, once that has been shown.
func requireSymbols(dump *jitconv.Dump, table *jitconv.Table) error {
	if table.Stats().Symbols == 0 {
		return fmt.Errorf("%s: no symbols are left in it", dump.Path())
	}
	return nil
}

func runInfo(c *cli.Context) error {
	options, err := tableOptions(c)
	switch {
	case err != nil:
		return err
	case c.NArg() != 1:
		return usagef("give one dump, map or ELF file")
	case c.Bool("records") && c.Bool("table"):
		return usagef("--records and --table would both write to standard output")
	}
	with := withDump
	isListing := c.Bool("records") || c.Bool("table")
	if !isListing && !c.IsSet("picture") && c.Args().First() != standardStream && files.IsTree(c.Args().First()) {
		with = withEachDump
	}
	options.DumpAlone = options.DumpAlone || c.Bool("records") && !c.IsSet("picture")
	return with(c, func(con *console, dump *jitconv.Dump) error {
		con.verbose = true // notes are part of describing a file
		if c.IsSet("picture") {
			out, err := outputAt(c, c.String("picture"), false)
			if err == nil {
				err = dump.Picture(c.Context, out, options)
			}
			if err != nil || isStdout(c.String("picture")) {
				return err
			}
		}
		table, err := dump.Resolve(c.Context, options)
		switch {
		case err != nil:
		case c.Bool("records"):
			err = dump.Records(c.Context, con.printRecord)
		case c.Bool("table"):
			con.tellOfWindow(c, dump, table)
			err = table.Symbols(func(s jitconv.Symbol) error { return cmp.Or(c.Err(), con.printSymbol(s)) })
		default:
			err = con.describe(c.Context, dump, table)
		}
		if err != nil {
			return err
		}
		return requireSymbols(dump, table)
	})
}

func (c *console) printRecord(r jitconv.Record) error {
	if c.json {
		return printJSON(c, r)
	}
	return c.line("%d\t%s\t%s\t%s\t%d\t%s", r.Offset, r.Type, cmp.Or(r.Time.String(), "-"), r.Address, r.Size, r.Name)
}

func (c *console) printSymbol(s jitconv.Symbol) error {
	if c.json {
		return printJSON(c, s)
	}
	return c.line("%s\t%d\t%s", s.Address, s.Size, s.Name)
}

func (c *console) describe(ctx context.Context, dump *jitconv.Dump, table *jitconv.Table) error {
	stats, window := table.Stats(), table.Window()
	info, err := dump.Info(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(c, struct {
			File string `json:"file"`
			*jitconv.Info
			Stats    jitconv.Stats     `json:"stats"`
			Window   *jitconv.Window   `json:"window,omitempty"`
			Warnings []jitconv.Warning `json:"warnings"`
		}{dump.Path(), info, stats, window, dump.Warnings()})
	}

	field := func(label, value string) { c.line("%-9s %s", label+":", cmp.Or(value, "unknown")) }
	format, pid := string(info.Format), ""
	if info.Origin != "" {
		format += ", written by jitconv from a " + string(info.Origin) + " file"
	}
	if info.PID != 0 {
		pid = strconv.Itoa(info.PID)
	}
	var records, damage []string
	for _, kind := range slices.Sorted(maps.Keys(info.Records)) {
		records = append(records, grouped(info.Records[kind])+" "+kind)
	}
	for _, w := range dump.Warnings() {
		damage = append(damage, w.Kind)
	}
	field("format", format)
	field("machine", info.Machine)
	field("pid", pid)
	field("runtime", info.Runtime)
	field("time", timeSpan(info))
	field("records", cmp.Or(strings.Join(records, ", "), "none"))
	if window != nil {
		field("window", describeWindow(window))
	}
	field("table", fmt.Sprintf("%s (%s)", count(stats.Symbols, "symbol"), outcomes(stats)))
	field("code", overwritten(stats))
	field("damage", cmp.Or(strings.Join(damage, ", "), "none"))

	list := func(title string, functions []jitconv.FunctionInfo, figure func(jitconv.FunctionInfo) string) {
		const longestName = 100
		if len(functions) > 0 {
			c.line("\n%s", title)
		}
		for _, f := range functions {
			c.line("  %14s  %s", figure(f), diag.Shorten(f.Name, longestName))
		}
	}
	list("overwrote the most code:", info.Overwriters, func(f jitconv.FunctionInfo) string { return diag.ByteSize(f.Overwrote) })
	list("most recompiled:", info.MostRecompiled, func(f jitconv.FunctionInfo) string { return count(f.Versions, "version") })
	return nil
}

func timeSpan(info *jitconv.Info) string {
	if info.First.IsZero() {
		return "not recorded"
	}
	span := fmt.Sprintf("%s to %s", info.First, info.Last)
	if info.Cycles {
		return span + " (billions of processor cycles, by its header)"
	}
	return fmt.Sprintf("%s (%s)", span, time.Duration(info.Last.Nanoseconds()-info.First.Nanoseconds()).Round(time.Microsecond))
}
