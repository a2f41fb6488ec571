package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// A console is where a command's results and messages go.
type console struct {
	// out is standard output, unless a file is being written there.
	out *bufio.Writer
	// messages is standard error, or a progress bar that draws on it.
	messages                     io.Writer
	json, quiet, strict, verbose bool
	warned                       bool
	// earlier holds warnings that have been printed, and belong in the JSON report too.
	earlier []diag.Warning
}

func newConsole(c *cli.Context) *console {
	results := os.Stdout
	if isStdout(c.String("output")) {
		results = os.Stderr
	}
	return &console{out: bufio.NewWriter(results), messages: os.Stderr, json: c.Bool("json"), quiet: c.Bool("quiet"), strict: c.Bool("strict"), verbose: c.Bool("verbose")}
}

func writeMessage(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, "jitconv:", diag.Escape(fmt.Sprintf(format, args...)))
}

func message(format string, args ...any) { writeMessage(os.Stderr, format, args...) }

// tell prints a message, after the results so far.
func (c *console) tell(format string, args ...any) {
	c.out.Flush() // finish reports its error
	writeMessage(c.messages, format, args...)
}

// warn prints warnings, and notes if the user wants them. A kind of problem that many
// files have is told once.
func (c *console) warn(warnings []jitconv.Warning) {
	var own []diag.Warning
	for _, w := range warnings {
		place := diag.Place{Offset: w.Offset, Line: w.Line, Function: w.Function}
		own = append(own, diag.Warning{
			Kind: diag.Kind(w.Kind), File: w.File, Place: place, Message: w.Message, Count: w.Count, Note: w.Note,
		})
	}
	for w, text := range diag.Condense(own) {
		if !w.Note {
			c.tell("warning: %s", text)
			c.warned = true
		} else if c.verbose {
			c.tell("note: %s", text)
		}
	}
}

// summarizes reports whether the user wants results as prose.
func (c *console) summarizes() bool { return !c.json && !c.quiet }

// line prints one line of results. Its strings may come from any file.
func (c *console) line(format string, args ...any) error {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = diag.Escape(text)
		}
	}
	_, err := fmt.Fprintf(c.out, format+"\n", args...)
	return err
}

// printJSON prints a value on one line.
func printJSON[T any](c *console, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// encoding/json leaves most unsafe characters above ASCII as they are.
	for _, r := range encoded.String() {
		if r != '\n' && diag.IsUnsafe(r) {
			fmt.Fprintf(c.out, `\u%04x`, r)
		} else if _, err := c.out.WriteRune(r); err != nil {
			return err
		}
	}
	return nil
}

// finish ends a command whose outcome so far is err.
func (c *console) finish(err error) error {
	if flushErr := c.out.Flush(); err == nil && flushErr != nil {
		return fmt.Errorf("cannot print the result: %w", flushErr)
	}
	if err == nil && c.strict && c.warned {
		return errors.New("failed, because --strict makes a warning a failure")
	}
	return err
}

// count returns a number and its noun, such as "1 symbol" or "2,214 symbols".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func grouped(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// overwritten describes how much of a dump's code its table lacks.
func overwritten(s jitconv.Stats) string {
	if s.OverwrittenBytes == 0 {
		return fmt.Sprintf("%s of code, none overwritten", diag.ByteSize(s.CodeBytes))
	}
	return fmt.Sprintf("%s of code, %s (%.1f%%) overwritten", diag.ByteSize(s.CodeBytes), diag.ByteSize(s.OverwrittenBytes), overwrittenPercent(s))
}

func overwrittenPercent(s jitconv.Stats) float64 {
	return 100 * float64(s.OverwrittenBytes) / float64(max(s.CodeBytes, 1))
}

// outcomes describes what resolving did to a dump's regions.
func outcomes(s jitconv.Stats) string {
	text := fmt.Sprintf("%s cut, %s dropped, %s renamed", grouped(s.Cut), grouped(s.Dropped), grouped(s.Renamed))
	if s.Excluded > 0 {
		text += fmt.Sprintf(", %s excluded", grouped(s.Excluded))
	}
	return text
}

// An escaper makes whole lines of text safe for a terminal.
type escaper struct {
	out     io.Writer
	partial []byte
}

func (e *escaper) Write(b []byte) (int, error) {
	e.partial = append(e.partial, b...)
	end := bytes.LastIndexByte(e.partial, '\n') + 1
	var safe strings.Builder
	for line := range strings.Lines(string(e.partial[:end])) {
		safe.WriteString(diag.Escape(strings.TrimSuffix(line, "\n")) + "\n")
	}
	e.partial = e.partial[end:]
	_, err := io.WriteString(e.out, safe.String())
	return len(b), err
}
