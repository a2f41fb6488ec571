package view

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// WriteText writes the lines if the listing has any, and otherwise the functions. A comparison gets its changes.
func (l *Listing) WriteText(w io.Writer) error {
	var text strings.Builder
	if l.Change != nil {
		l.writeChanges(&text)
	}
	if l.Lines != nil {
		l.writeLines(&text)
	} else if l.Change == nil {
		l.writeFunctions(&text)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (l *Listing) writeFunctions(text *strings.Builder) {
	var entries []Entry
	for _, f := range l.Functions {
		entries = append(entries, f.Entry)
	}
	l.writeTable(text, "function", entries, func(i int) string { return entries[i].Name + entries[i].Uncertain.Mark() })
}

func (l *Listing) writeLines(text *strings.Builder) {
	if l.Change != nil {
		text.WriteString("\nThe later run's lines:\n")
	}
	if len(l.Lines) == 0 {
		text.WriteString("No sample has a line. For those of native code with DWARF, add --inline.\n")
		return
	}
	var entries []Entry
	for _, line := range l.Lines {
		entries = append(entries, line.Entry)
	}
	l.writeTable(text, "line", entries, func(i int) string { return l.Lines[i].describe() })
	if slices.ContainsFunc(l.Lines, func(line Line) bool { return line.IsNewer }) {
		text.WriteString("Text after ! is from a file that has changed since the recording.\n")
	}
}

func (l *Line) describe() string {
	place := fmt.Sprintf("%s%s  %s:%d", l.Name, l.Uncertain.Mark(), l.File, l.Line)
	switch {
	case l.Source == "":
		return place
	case l.IsNewer:
		return place + "  ! " + l.Source
	}
	return place + "  | " + l.Source
}

// writeTable writes the columns that pprof's top has, which calls own time flat, and total time cum.
func (l *Listing) writeTable(text *strings.Builder, noun string, entries []Entry, describe func(i int) string) {
	const format = "%10s %6s %6s %10s %6s  %s\n"
	var rows strings.Builder
	var sum int64
	for i, e := range entries {
		sum += e.Own
		fmt.Fprintf(&rows, format,
			l.amount(e.Own), l.share(e.Own), l.share(sum), l.amount(e.Total), l.share(e.Total), describe(i))
	}
	fmt.Fprintf(text, "%s: %s, of which these rows have %s\n", l.Value, l.amount(l.Total), l.share(sum))
	fmt.Fprintf(text, format, "flat", "flat%", "sum%", "cum", "cum%", noun)
	text.WriteString(rows.String())
}

func (l *Listing) writeChanges(text *strings.Builder) {
	const format = "%10s %10s %10s %13s  %s\n"
	fmt.Fprintf(text, "%s: %s before, %s after, %s\n",
		l.Value, l.amount(l.Change.Before), l.amount(l.Total), l.signed(l.Change))
	text.WriteString("A change with ~ is within sampling noise.\n")
	fmt.Fprintf(text, format, "change", "before", "after", "with callees", "function")
	for _, f := range l.Functions {
		before, after := l.amount(f.OwnChange.Before), l.amount(f.Own)
		name := f.Name + f.Uncertain.Mark()
		fmt.Fprintf(text, format, l.signed(f.OwnChange), before, after, l.signed(f.TotalChange), name)
	}
}

// DescribeGrowth says how much a function of a comparison has grown.
func (l *Listing) DescribeGrowth(f Function) string {
	return fmt.Sprintf("%s%s has grown from %s to %s, by %s of the earlier total", f.Name, f.Uncertain.Mark(),
		l.amount(f.OwnChange.Before), l.amount(f.Own), formatPercent(percent(f.OwnChange.By, l.Change.Before)))
}

func (l *Listing) signed(c *Change) string {
	text := l.amount(c.By)
	if c.By > 0 {
		text = "+" + text
	}
	if c.IsNoise {
		text = "~" + text
	}
	return text
}

// unitSymbols holds the suffix for each unit that is shown as it is. Counts have none.
var unitSymbols = map[string]string{"bytes": "B", "microseconds": "us", "milliseconds": "ms", "seconds": "s"}

func (l *Listing) amount(n int64) string {
	if l.Unit != profile.Nanoseconds {
		return strconv.FormatInt(n, 10) + unitSymbols[l.Unit]
	}
	milliseconds := float64(n) / float64(time.Millisecond)
	if n != 0 && math.Abs(milliseconds) < 0.95 {
		return fmt.Sprintf("%.2fms", milliseconds)
	}
	return fmt.Sprintf("%.0fms", milliseconds)
}

func (l *Listing) share(n int64) string { return formatPercent(percent(n, l.Total)) }

func formatPercent(percent float64) string {
	return strings.Replace(fmt.Sprintf("%.1f%%", percent), "100.0", "100", 1)
}
