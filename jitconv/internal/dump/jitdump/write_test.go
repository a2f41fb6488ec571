package jitdump_test

import (
	"bytes"
	"debug/elf"
	"math"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	middle := &dump.Call{Function: "middle", From: dump.Line{File: "A.java", Line: 4}}
	inner := &dump.Call{Function: "inner", From: dump.Line{File: "B.java", Line: 7, Call: middle}}
	rows := []dump.Line{{File: "A.java", Line: 3}, {Offset: 2, File: "C.java", Line: 9, Call: inner}, {Offset: 6, File: "B.java", Line: 8, Call: middle}}
	late := &dump.Observed{Range: interval.Range{Lo: 0x100, Hi: 0x108}, Name: "late", Bytes: []byte("12345678"), Rows: rows, Time: 20, CertainFrom: 25}
	early := &dump.Observed{Range: interval.Range{Lo: 0x200, Hi: 0x204}, Name: "early", Time: 10}

	var out bytes.Buffer
	w := jitdump.NewWriter(&out, elf.EM_X86_64, 7, 1)
	w.Load(late)
	w.Load(early)
	testenv.Check(t, w.Flush(math.MaxUint64))
	w.Lose(late, 99)
	testenv.Check(t, w.Flush(math.MaxUint64))

	d := read(t, &dumptest.Jitdump{Buffer: dumptest.Buffer{Data: out.Bytes()}})
	testenv.Equal(t, "regions", regions(d), []string{"early 0x200+4 at 10", "late 0x100+8 at 20"})
	testenv.Equal(t, "rows", d.Details.AppendLines(nil, &d.Regions[1]), rows)
	testenv.Equal(t, "early is certain", d.Certain(&d.Regions[0]), interval.Everything())
	testenv.Equal(t, "late is certain", d.Certain(&d.Regions[1]), interval.Range{Lo: 25, Hi: 100})
	testenv.Equal(t, "warnings", d.Warnings.List(), nil)

	// A record of a later version leaves the lines that perf reads.
	const versionAt = 16
	data := out.Bytes()
	data[bytes.Index(data, []byte("\x00\x00cj"))+versionAt] = 3
	d = read(t, &dumptest.Jitdump{Buffer: dumptest.Buffer{Data: data}})
	testenv.Equal(t, "plain rows", d.Details.AppendLines(nil, &d.Regions[1]), []dump.Line{rows[0], {Offset: 2, File: "A.java", Line: 4}})
	testenv.Contains(t, d.Warnings.List()[0].Message, "upgrade")
}

func TestTraitsCostOneRecordEach(t *testing.T) {
	kinds := []dump.Traits{
		{Runtime: "JVM", Tier: runtimes.Optimised}, {}, {Runtime: "JVM", IsStub: true},
		{Runtime: "CPython", Tier: runtimes.Interpreted},
	}
	var out bytes.Buffer
	w := jitdump.NewWriter(&out, elf.EM_X86_64, 7, 1)
	const loads = 1000
	for i := range uint64(loads) {
		// The writer reverses these, as it puts them in time order.
		w.Load(&dump.Observed{Range: interval.Range{Lo: i, Hi: i + 1}, Name: "f", Traits: kinds[i%4], Time: loads - i})
	}
	testenv.Check(t, w.Flush(math.MaxUint64))

	d := read(t, &dumptest.Jitdump{Buffer: dumptest.Buffer{Data: out.Bytes()}})
	testenv.Equal(t, "records", d.Records, map[string]int{"load": loads, "traits": 3})
	testenv.Equal(t, "warnings", d.Warnings.List(), nil)
	for _, region := range d.Regions {
		testenv.Equal(t, "traits", d.Traits(&region), kinds[region.Addr%4])
	}
}
