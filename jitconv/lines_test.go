package jitconv_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// sourceAt returns "FILE:LINE" for each address.
func sourceAt(t *testing.T, in jitconv.Input, addrs ...jitconv.Address) (positions []string) {
	t.Helper()
	table := tableOf(t, openDump(t, in))
	for _, addr := range addrs {
		location, err := table.Lookup(addr)
		if Check(t, err); location == nil {
			t.Fatalf("nothing is at %s", addr)
		}
		positions = append(positions, fmt.Sprintf("%s:%d", location.File, location.Line))
	}
	return positions
}

func TestLineRecords(t *testing.T) {
	type dump = *dumptest.Jitdump
	const name = "JS:*f /app/f.js:1:1"
	at := func(offset int, file string, line uint32) dumptest.Row {
		return dumptest.Row{Addr: uint64(0x1000 + offset), File: file, Line: line}
	}
	load := func(d dump) { d.Load(second, 0x1000, 0x100, name) }
	before := func(rows ...dumptest.Row) func(dump) {
		return func(d dump) { d.Lines(second, 0x1000, rows...); load(d) }
	}
	for _, c := range []struct {
		name  string
		build func(dump)
		// want has the positions at offsets 0, 0x10 and 0xff.
		want, warnings string
	}{
		{"plain", before(at(0, "a", 1), at(0x10, "b", 2)), "a:1 b:2 b:2", ""},
		{"biased by 0x40", before(at(0x40, "a", 1), at(0x50, "a", 2), at(0x13f, "a", 3)), "a:1 a:2 a:3", ""},
		{"unbiased, and starting late", before(at(0x1b, "a", 1), at(0x50, "a", 2)), "a:1 a:1 a:2", ""},
		{"unsorted", before(at(0x10, "a", 2), at(0, "a", 1)), "a:1 a:2 a:2", ""},
		{"the same-file marker", before(at(0, "a", 1), at(0x10, "\xff", 2)), "a:1 a:2 a:2", ""},
		{"line 0", before(at(0, "a", 1), at(0x10, "a", 0), at(0x20, "a", 3)), "a:1 a:0 a:3", ""},
		{"early, and with a terminator", before(at(-55, "a", 1), at(0x10, "a", 2), at(0x100, "", 0)), "a:1 a:2 a:2", ""},
		{"outside the code", before(at(0, "a", 1), at(0x5000, "a", 2), at(-0x900, "a", 3)), "a:1 a:1 a:1", "line-address"},
		{"garbage names", before(at(0, "\x81\x00\x07z", 1), at(0x10, "\x81\x00\x07z", 2)), "/app/f.js:1 /app/f.js:2 /app/f.js:2", "line-file-name"},
		{"after the load", func(d dump) { load(d); d.Lines(second, 0x1000, at(0, "a", 1)) }, "a:1 a:1 a:1", ""},
		{"all before their loads", func(d dump) {
			d.Lines(second, 0x1000, at(0, "a", 1))
			d.Lines(second, 0x2000, at(0x1000, "b", 2))
			d.Load(second, 0x2000, 8, "g")
			load(d)
		}, "a:1 a:1 a:1", ""},
		{"moved", func(d dump) {
			d.Lines(second, 0x5000, at(0x4000, "a", 1), at(0x4010, "a", 2))
			d.Load(second, 0x5000, 0x100, name)
			d.Move(2*second, 0x5000, 0x1000, 0x100, 0)
		}, "a:1 a:2 a:2", ""},
		{"a loser's stay out of the winner", func(d dump) {
			before(at(0, "a", 1), at(0x10, "a", 2), at(0x14, "a", 3))(d)
			d.Load(2*second, 0x1010, 8, "winner")
			d.Close(9 * second)
		}, "a:1 :0 a:3", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, dir := dumptest.NewJitdump(7), NewDir(t)
			c.build(d)
			path := dir.Write("jit-7.dump", d.Data)
			conversion, err := jitconv.Convert(t.Context(), fromPath(path), jitconv.Output{}, jitconv.ConvertOptions{})
			Check(t, err)
			Equal(t, "warnings", kinds(conversion.Warnings), strings.Fields(c.warnings))
			for _, path := range []string{path, conversion.Output} {
				Equal(t, path, sourceAt(t, fromPath(path), 0x1000, 0x1010, 0x10ff), strings.Fields(c.want))
			}
		})
	}
}
