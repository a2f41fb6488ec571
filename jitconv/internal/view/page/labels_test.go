package page

import (
	"maps"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLabelsTellNamesakesApart(t *testing.T) {
	want := map[string]string{
		"int a.Box.fill(int)":                     "Box.fill(int)",
		"int a.Box.fill(java.lang.String[], a.B)": "Box.fill(String[], B)",
		"int a.Box.empty(int)":                    "Box.empty",
		"int a.Lid.open()":                        "int a.Lid.open()",
		"int b.Lid.open()":                        "int b.Lid.open()",
		"JS:*work /p/old.js:1:1":                  "work (old.js)",
		"JS:*work /p/new.js:1:1":                  "work (new.js)",
		"JS:*get /p/a/index.js:1:1":               "get (a/index.js)",
		"JS:*get /p/b/index.js:1:1":               "get (b/index.js)",
		"JS:*emit /p/new.js:3:1":                  "emit",
		"JS:*emit node:events:4:1":                "emit",
		"JS:*run /p/new.js:5:1":                   "run (new.js:5)",
		"JS:*run /p/new.js:9:1":                   "run (new.js:9)",
	}
	functions := calls.New(dumptest.Profile(slices.Collect(maps.Keys(want))...)).Functions
	got := map[string]string{}
	for i, label := range labelsOf(functions) {
		if want[functions[i].Shown] != "" {
			got[functions[i].Shown] = label
		}
	}
	Equal(t, "labels", got, want)
}
