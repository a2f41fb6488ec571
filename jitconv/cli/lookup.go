package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
)

func lookupCommand() *cli.Command {
	return &cli.Command{
		Name:      "lookup",
		Usage:     "print the function, offset and source line at addresses",
		UsageText: "jitconv lookup [OPTIONS] FILE [ADDRESS[@T]...]",
		Description: `Addresses are hexadecimal. Without any, they are read from standard input.
ADDRESS@T asks for the code that was there at time T, in any order of time.
An address that has no code prints ??, and fails only with --strict.

Examples:
  jitconv lookup jit-1234.dump 0x7fd7780077e7
  jitconv lookup --at +2.5s jit-1234.dump 0x7fd7780077e7
  jitconv lookup jit-1234.dump 0x7fd7780077e7@+2.5s 0x7fd7780077e7@+0.5s`,
		Flags: slices.Concat([]cli.Flag{
			option("at", "answer for time `T`: seconds on the dump's clock, or +2.5s from its first record"),
			toggle("inline", "print a line for each inlined function too, innermost first"),
		}, tableFlags(), []cli.Flag{jsonFlag(), strictFlag()}),
		Action: runLookup,
	}
}

// A question is an address, and the time that it is asked for, if any.
type question struct {
	addr jitconv.Address
	at   jitconv.Time
}

func parseQuestion(word string) (q question, err error) {
	addr, at, timed := strings.Cut(word, "@")
	if err := q.addr.UnmarshalText([]byte(addr)); err != nil || !timed {
		return q, err
	}
	q.at, err = parseTime(at)
	return q, err
}

// An oracle answers questions from a dump's timeline, or without a time from its table.
type oracle struct {
	dump *jitconv.Dump
	// at is the time of the questions that have none.
	at    jitconv.Time
	table func() (*jitconv.Table, error)
	// inline asks for the functions that were inlined, too.
	inline bool
}

func (o oracle) answer(q question) (*jitconv.Location, error) {
	if at := cmp.Or(q.at, o.at); !at.IsZero() {
		return o.dump.LookupAt(q.addr, at)
	}
	table, err := o.table()
	if err != nil {
		return nil, err
	}
	return table.Lookup(q.addr)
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
	case !at.IsZero() && (options != jitconv.TableOptions{} || c.IsSet("during")):
		return usagef("--at answers without a table, so --keep, --start, --end and --during do not apply")
	case c.NArg() == 1 && (c.Args().First() == standardStream || c.String("during") == standardStream):
		return usagef("standard input cannot hold both a file and the addresses")
	}
	questions := make([]question, c.NArg()-1)
	for i, word := range c.Args().Tail() {
		if questions[i], err = parseQuestion(word); err != nil {
			return usageError{err}
		}
	}
	return withDump(c, func(con *console, dump *jitconv.Dump) error {
		o := oracle{dump: dump, at: at, inline: c.Bool("inline"), table: sync.OnceValues(func() (*jitconv.Table, error) {
			table, err := dump.Resolve(c.Context, options)
			if err != nil {
				return nil, err
			}
			con.tellOfWindow(c, dump, table)
			return table, requireSymbols(dump, table)
		})}
		if len(questions) == 0 {
			return con.lookUpStdin(c.Context, o)
		}
		for _, q := range questions {
			if err := con.lookUp(o, q); err != nil {
				return err
			}
		}
		return nil
	})
}

// lookUpStdin answers each line before it waits for the next, so that another
// program can hold a dialogue with it.
func (c *console) lookUpStdin(ctx context.Context, o oracle) error {
	if _, err := o.answer(question{}); err != nil { // a dump that can answer nothing fails at once
		return err
	}
	lines := make(chan string, 1024)
	scanner := bufio.NewScanner(os.Stdin)
	scanner.Buffer(nil, math.MaxInt)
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
				if q, err := parseQuestion(word); err != nil {
					c.tell("standard input: line %d: %v", number, err)
					outcome = errReported
				} else if err := c.lookUp(o, q); err != nil {
					return err
				}
			}
		}
	}
}

func (c *console) lookUp(o oracle, q question) error {
	location, err := o.answer(q)
	if err != nil {
		return err
	}
	c.warned = c.warned || location == nil
	if c.json {
		return printJSON(c, answerOf(q, location))
	}
	asked := q.addr.String()
	if !q.at.IsZero() {
		asked += "@" + q.at.String()
	}
	if location == nil {
		return c.line("%s\t??", asked)
	}
	chain := []sourceFrame{{File: location.File, Line: location.Line}}
	if o.inline && location.Chain != nil {
		chain = chainOf(location)
	}
	chain[len(chain)-1].Name = fmt.Sprintf("%s+%#x", location.Symbol.Name, location.Offset)
	for i, frame := range chain {
		if i < len(chain)-1 {
			frame.Name += " (inlined)"
		}
		if frame.File == "" {
			err = c.line("%s\t%s", asked, frame.Name)
		} else {
			err = c.line("%s\t%s\t%s:%d", asked, frame.Name, frame.File, frame.Line)
		}
	}
	return err
}

// An answer is what lookup prints as JSON.
type answer struct {
	Address jitconv.Address `json:"address"`
	Time    jitconv.Time    `json:"time,omitzero"`
	Found   bool            `json:"found"`
	*foundCode
}

type foundCode struct {
	Name   string          `json:"name"`
	Start  jitconv.Address `json:"start"`
	Size   uint64          `json:"size"`
	Offset uint64          `json:"offset"`
	File   string          `json:"file,omitempty"`
	Line   int             `json:"line,omitempty"`
	Chain  []sourceFrame   `json:"chain,omitempty"`
}

type sourceFrame struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func answerOf(q question, l *jitconv.Location) answer {
	a := answer{Address: q.addr, Time: q.at, Found: l != nil}
	if l != nil {
		a.foundCode = &foundCode{l.Symbol.Name, l.Symbol.Address, l.Symbol.Size, l.Offset, l.File, l.Line, chainOf(l)}
	}
	return a
}

func chainOf(l *jitconv.Location) (chain []sourceFrame) {
	for frame := l.Chain; frame != nil; frame = frame.Caller {
		chain = append(chain, sourceFrame{frame.Function, frame.File, frame.Line})
	}
	return chain
}
