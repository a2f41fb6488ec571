package inspect_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/inspect"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestSummaryGroupsVersionsAndRanksThem(t *testing.T) {
	w := dumptest.NewJitdump(1)
	w.Load(1, 100, 50, "JS:~hot /app.js:1:1")
	w.Load(2, 200, 10, "JS:~once /app.js:9:1")
	w.Load(3, 140, 20, "JS:^hot /app.js:1:1") // reuses 140-150
	w.Load(4, 300, 20, "JS:*hot /app.js:1:1")
	w.Load(5, 130, 75, "JS:*big /app.js:5:1") // reuses 130-160 and 200-205
	d, err := open.Content(t.Context(), &files.Content{Data: w.Data}, dump.ReadOptions{})
	testenv.Check(t, err)

	hot := inspect.Function{Name: "JS:hot /app.js:1", Versions: 3, Overwrote: 10}
	big := inspect.Function{Name: "JS:big /app.js:5", Versions: 1, Overwrote: 35}
	for top, overwriters := range map[int][]inspect.Function{1: {big}, 9: {big, hot}} {
		got, err := inspect.Summarize(t.Context(), d.Dump, top)
		testenv.Check(t, err)
		testenv.Equal(t, "summary", got, &inspect.Summary{Runtime: "V8", Overwriters: overwriters, MostRecompiled: []inspect.Function{hot}})
	}
}

func TestSummarizeFindsFaultsInLineRecords(t *testing.T) {
	w := dumptest.NewJitdump(1)
	w.Lines(1, 0x1000, dumptest.Row{Addr: 0x9000, Line: 1, File: "f.js"})
	w.Load(2, 0x1000, 16, "f")
	d, err := open.Content(t.Context(), &files.Content{Data: w.Data}, dump.ReadOptions{})
	testenv.Check(t, err)
	_, err = inspect.Summarize(t.Context(), d.Dump, 1)
	testenv.Check(t, err)
	if got := d.Warnings.List(); len(got) != 1 || got[0].Kind != diag.KindLineAddress {
		t.Errorf("got %v, want one warning of a row outside the code", got)
	}
}
