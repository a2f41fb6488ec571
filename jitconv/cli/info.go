package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

func infoCommand() *cli.Command {
	return &cli.Command{
		Name:      "info",
		Usage:     "describe a dump, a map or a converted ELF file",
		UsageText: "jitconv info [OPTIONS] FILE",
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
	err = run(con, dump)
	con.warn(dump.Warnings())
	return con.finish(err)
}

// requireSymbols fails for a file that names no code, once that has been shown.
func requireSymbols(c *cli.Context, table *jitconv.Table) error {
	if table.Stats().Symbols == 0 {
		return fmt.Errorf("%s: no symbols are left in it", c.Args().First())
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
	return withDump(c, func(con *console, dump *jitconv.Dump) error {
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
			err = table.Symbols(func(s jitconv.Symbol) error { return cmp.Or(c.Err(), con.printSymbol(s)) })
		default:
			err = con.describe(c.Context, c.Args().First(), dump, table.Stats())
		}
		if err != nil {
			return err
		}
		return requireSymbols(c, table)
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

func (c *console) describe(ctx context.Context, path string, dump *jitconv.Dump, stats jitconv.Stats) error {
	info, err := dump.Info(ctx)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(c, struct {
			File string `json:"file"`
			*jitconv.Info
			Stats    jitconv.Stats     `json:"stats"`
			Warnings []jitconv.Warning `json:"warnings"`
		}{path, info, stats, dump.Warnings()})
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
