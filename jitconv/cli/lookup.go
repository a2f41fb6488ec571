package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
)

func lookupCommand() *cli.Command {
	return &cli.Command{
		Name:      "lookup",
		Usage:     "print the function, offset and source line at addresses",
		UsageText: "jitconv lookup [OPTIONS] FILE [ADDRESS...]",
		Description: `Addresses are hexadecimal. Without any, they are read from standard input.
An address that has no code prints ??, and fails only with --strict.

Examples:
  jitconv lookup jit-1234.dump 0x7fd7780077e7
  jitconv lookup --at +2.5s jit-1234.dump 0x7fd7780077e7`,
		Flags: slices.Concat([]cli.Flag{
			option("at", "answer for time `T`: seconds on the dump's clock, or +2.5s from its first record"),
		}, tableFlags(), []cli.Flag{jsonFlag(), strictFlag()}),
		Action: runLookup,
	}
}

// A view is a table or a snapshot.
type view interface {
	Lookup(jitconv.Address) (*jitconv.Location, error)
}

func runLookup(c *cli.Context) error {
	options, err := tableOptions(c)
	if err != nil {
		return err
	}
	at, err := timeFlag(c, "at")
	switch {
	case err != nil:
		return err
	case !c.Args().Present():
		return usagef("give a dump, map or ELF file, and then addresses")
	case !at.IsZero() && options != (jitconv.TableOptions{}):
		return usagef("--at answers without a table, so --keep, --start and --end do not apply")
	case c.NArg() == 1 && c.Args().First() == standardStream:
		return usagef("standard input cannot hold both the dump and the addresses")
	}
	addrs := make([]jitconv.Address, c.NArg()-1)
	for i, word := range c.Args().Tail() {
		if err := addrs[i].UnmarshalText([]byte(word)); err != nil {
			return usageError{err}
		}
	}

	return withDump(c, func(con *console, opened *jitconv.Dump) error {
		v, err := openView(c, opened, at, options)
		if err != nil {
			return err
		}
		if len(addrs) == 0 {
			return con.lookUpStdin(c.Context, v)
		}
		for _, addr := range addrs {
			if err := con.lookUp(v, addr); err != nil {
				return err
			}
		}
		return nil
	})
}

func openView(c *cli.Context, opened *jitconv.Dump, at jitconv.Time, options jitconv.TableOptions) (view, error) {
	if !at.IsZero() {
		return opened.At(at)
	}
	table, err := opened.Resolve(c.Context, options)
	if err != nil {
		return nil, err
	}
	return table, requireSymbols(c, table)
}

// lookUpStdin answers each line before it waits for the next, so that another
// program can hold a dialogue with it.
func (c *console) lookUpStdin(ctx context.Context, v view) error {
	lines := make(chan string, 1024)
	scanner := bufio.NewScanner(os.Stdin)
	go func() { // reading cannot be interrupted
		defer close(lines)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()

	var outcome error
	for number := 1; ; number++ {
		if len(lines) == 0 {
			c.out.Flush() // finish reports its error
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case line, more := <-lines:
			if !more && scanner.Err() != nil {
				return fmt.Errorf("standard input: line %d: %w", number, scanner.Err())
			} else if !more {
				return outcome
			}
			for word := range strings.FieldsSeq(strings.TrimPrefix(line, "\ufeff")) {
				var addr jitconv.Address
				if err := addr.UnmarshalText([]byte(word)); err != nil {
					c.tell("standard input: line %d: %v", number, err)
					outcome = errReported
				} else if err := c.lookUp(v, addr); err != nil {
					return err
				}
			}
		}
	}
}

func (c *console) lookUp(v view, addr jitconv.Address) error {
	location, err := v.Lookup(addr)
	if err != nil {
		return err
	}
	c.warned = c.warned || location == nil
	if c.json {
		type found struct {
			Name   string          `json:"name"`
			Start  jitconv.Address `json:"start"`
			Size   uint64          `json:"size"`
			Offset uint64          `json:"offset"`
			File   string          `json:"file,omitempty"`
			Line   int             `json:"line,omitempty"`
		}
		answer := struct {
			Address jitconv.Address `json:"address"`
			Found   bool            `json:"found"`
			*found
		}{Address: addr, Found: location != nil}
		if l := location; l != nil {
			answer.found = &found{l.Symbol.Name, l.Symbol.Address, l.Symbol.Size, l.Offset, l.File, l.Line}
		}
		return printJSON(c, answer)
	}

	switch {
	case location == nil:
		return c.line("%s\t??", addr)
	case location.File == "":
		return c.line("%s\t%s+%#x", addr, location.Symbol.Name, location.Offset)
	}
	return c.line("%s\t%s+%#x\t%s:%d", addr, location.Symbol.Name, location.Offset, location.File, location.Line)
}
