package page

import (
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestEachTextOfARewrittenFileHasItsOwnSource(t *testing.T) {
	// The functions are told apart by their tiers here, and merged below.
	ran := []struct{ name, text string }{
		{"JS:~work /m.js:1:1", "work(1)"},
		{"JS:^work /m.js:1:1", "work(2)"},
		{"JS:*work /m.js:1:1", "work(1)"}, // a worker has its own copy of a script
		{"JS:~other /m.js:1:1", "other(3)"},
	}
	var stacks []string
	for _, f := range ran {
		stacks = append(stacks, f.name)
	}
	p := dumptest.Profile(stacks...)
	for i, f := range p.Functions() {
		f.Script, f.Given.Shown = &dump.Script{Location: "/m.js", Text: ran[i].text}, f.Name
	}
	with, _ := New(p, new(replay.Report)).WithSources(nil, 0o600)
	var got []string
	for _, f := range with.data.Functions {
		file := with.data.Files[f.File]
		got = append(got, fmt.Sprint(f.Label, " in ", file.Path, ": ", file.Lines[1]))
	}
	testenv.Equal(t, "sources", got, []string{
		"work in /m.js: work(1)", "work (script 2) in /m.js: work(2)", "other in /m.js: other(3)",
	})
}
