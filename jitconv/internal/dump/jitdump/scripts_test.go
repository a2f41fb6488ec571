package jitdump_test

import (
	"bytes"
	"debug/elf"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func writeAndRead(t *testing.T, codes ...*dump.Observed) *dump.Dump {
	var out bytes.Buffer
	w := jitdump.NewWriter(&out, elf.EM_X86_64, 7, 1)
	for i, code := range codes {
		code.Range = interval.Range{Lo: 0x1000 * uint64(i+1), Hi: 0x1000*uint64(i+1) + 0x100}
		w.Load(code)
	}
	Check(t, w.Flush(math.MaxUint64))
	d := read(t, &dumptest.Jitdump{Buffer: dumptest.Buffer{Data: out.Bytes()}})
	Equal(t, "warnings", d.Warnings.List(), nil)
	return d
}

func TestEachScriptIsStoredOnce(t *testing.T) {
	first := &dump.Script{Location: "/app/a.js", Text: "the first\x00version", LoadedAfter: "/app/main.js"}
	second := &dump.Script{Location: "/app/a.js", Text: "the second version"}
	call := &dump.Call{Function: "JS:g", Script: second, From: dump.Line{File: "/app/a.js", Line: 2, Column: 5}}
	d := writeAndRead(t,
		&dump.Observed{Name: "JS:*f\x00", Script: first, Time: 20, Rows: []dump.Line{{File: "/app/a.js", Line: 1, Column: 9, Call: call}}},
		&dump.Observed{Name: "JS:^g", Script: second, Time: 10, Rows: []dump.Line{{Offset: 0x40, File: "/app/a.js", Line: 3, Column: 1}}})

	Equal(t, "script records", d.Records["script"], 2)
	g, f := &d.Regions[0], &d.Regions[1]
	Equal(t, "the name with a NUL", d.Name(f), `JS:*f\x00`)
	Equal(t, "f's script", *d.ScriptOf(f), dump.Script{Location: "/app/a.js", Text: first.Text, LoadedAfter: "/app/main.js", LogDir: "."})
	Equal(t, "g's text", d.ScriptOf(g).Text, second.Text)
	// V8's own rows would lie 0x40 bytes late, and those of its baseline code be false.
	Equal(t, "g's rows", d.Details.AppendLines(nil, g), []dump.Line{{Offset: 0x40, File: "/app/a.js", Line: 3, Column: 1}})
	row := d.Details.AppendLines(nil, f)[0]
	Equal(t, "columns", []uint32{row.Column, row.Call.From.Column}, []uint32{9, 5})
	Equal(t, "the call has g's script", row.Call.Script == d.ScriptOf(g), true)
}

func TestRowsOfATranspiledScriptAreInItsOriginal(t *testing.T) {
	const sourceMap = `{"version": 3, "sources": ["a.ts"], "names": [], "mappings": "AAIA;AAGA"}` // lines 5 and 8
	comment := "//# sourceMappingURL=data:application/json;base64," + base64.StdEncoding.EncodeToString([]byte(sourceMap))
	for _, wrapperEnd := range []string{"", "\n}", "\n}}", "\n});\n", "\n\n})();"} {
		script := &dump.Script{Location: "/no/such/a.ts", Text: "f();\ng();\n" + comment + wrapperEnd}
		rows := []dump.Line{{File: "/no/such/a.ts"}, {Offset: 4, File: "/no/such/a.ts", Line: 2, Column: 1}}
		d := writeAndRead(t, &dump.Observed{Name: "JS:~f", Script: script, Rows: rows})
		rows[1].Line = 8
		Equal(t, "the rows before "+wrapperEnd, d.Details.AppendLines(nil, &d.Regions[0]), rows)
	}
}

func TestTheReleasedDumpOfNodeHasItsScripts(t *testing.T) {
	d := read(t, &dumptest.Jitdump{Buffer: dumptest.Buffer{Data: ReadFile(t, Fixture("released/0.4.0/scripts/jit-21091.dump"))}})
	var lines []string
	for i := range d.Regions {
		for _, row := range d.Details.AppendLines(nil, &d.Regions[i]) {
			if row.Call != nil {
				Equal(t, "the inlined function's text", row.Call.Script.Text, "function g(n) {\n  return Math.sqrt(n) % 7;\n}")
				lines = append(lines, fmt.Sprintf("%s line %d from line %d", row.Call.Function, row.Line, row.Call.From.Line))
			}
		}
	}
	if !slices.Contains(lines, "JS:g g.js:1:11 line 2 from line 3") {
		t.Errorf("the inlined rows are %q", lines)
	}
}
