package view

import (
	"net/http"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestNamesakesGetAsMuchOfTheirPathAsTheyNeed(t *testing.T) {
	p := dumptest.Profile("py::init:/a/util.py", "py::init:/b/util.py", "py::init:/c/db/__init__.py", "py::alone:/a/util.py")
	p.Respell(func(f *profile.Function) profile.Name { return profile.Name{Shown: f.Name} })
	Prepare(p)
	Equal(t, "names", dumptest.StacksOf(p), []string{"py::init (a/util)", "py::init (b/util)", "py::init (db)", "py::alone"})
}

func summaryOf(stacks ...string) Summary { return Summarize(calls.New(dumptest.Profile(stacks...)), 2) }

func TestNativeTimeGoesToTheProgramsInnermostFunction(t *testing.T) {
	const collector, compiler = "c:v8::internal::Heap::CollectGarbage", "c:v8::internal::Compiler::Compile"
	got := summaryOf(
		"c:main;JS:f>JS:g;Builtin:Sort;c:qsort", "c:main;JS:g", "c:main;JS:f",
		"c:main;JS:g;"+collector+";c:memcpy", compiler,
	)
	Equal(t, "summary", got, Summary{
		Hottest: []Hot{{Name: "JS:g", Percent: 40}, {Name: "JS:f", Percent: 20}},
		Upkeep:  []Hot{{Name: "compiling", Percent: 20}, {Name: "garbage collection", Percent: 20}},
	})
}

func TestANativeProgramsSummaryHasAllFrames(t *testing.T) {
	Equal(t, "summary", summaryOf("c:main;c:sort", "c:main;c:sort", "c:main", "c:main;c:read"), Summary{
		Hottest: []Hot{{Name: "sort", Percent: 50}, {Name: "main", Percent: 25}}, IsNative: true,
	})
}

func TestTheSummaryHasTheHottestLineAndTheUncertainShare(t *testing.T) {
	p := dumptest.Profile("JS:~f /p/a.js:1:1", "JS:^f /p/a.js:1:1;c:qsort", "JS:*f /p/a.js:1:1", "JS:+f /p/a.js:1:1")
	numbers := map[string]int32{"JS:~f": 2, "JS:^f": 5, "JS:*f": 5, "JS:+f": 9}
	for line := range p.Lines {
		if version, _, isGenerated := strings.Cut(line.Function.Version, " "); isGenerated {
			line.Line, line.Function.Given.Shown = numbers[version], "JS:f"
		}
	}
	p.Frames[0].IsUncertain = true
	Equal(t, "hottest", Summarize(calls.New(p), 9).Hottest, []Hot{{"JS:f", 100, "a.js:5", 0.25}})

	tree := calls.New(p)
	listing := NewListing(tree, calls.OwnFrames)
	listing.AddLines(tree, calls.OwnFrames, func(_, line int32) (string, bool) { return "step()", line == 9 })
	var text strings.Builder
	Check(t, listing.WriteText(&text))
	Contains(t, text.String(),
		"50.0%  JS:f  /p/a.js:5  | step()\n", "25.0%  JS:f (100% uncertain)  /p/a.js:2  | step()\n",
		"25.0%  JS:f  /p/a.js:9  ! step()\n", "changed since the recording")
}

func TestFramesThatAProfileDropsAreInNoView(t *testing.T) {
	p := dumptest.Profile(
		"c:main;c:malloc;c:brk", "c:main>c:grow>c:malloc(int);c:brk", "c:malloc;c:brk", "c:main;c:mallopt",
	)
	p.DropFrames, p.KeepFrames = "mall.*", "mallopt"
	Prepare(p)
	Equal(t, "stacks", dumptest.StacksOf(p), []string{"main", "main>grow", "malloc;brk", "main;mallopt"})
}

func TestOnlyLocalNamesReachThePages(t *testing.T) {
	for host, want := range map[string]bool{"localhost:80": true, "127.0.0.1:80": true, "[::1]:80": true, "rebound.example": false} {
		Equal(t, host, hasLocalName(&http.Request{Host: host}), want)
	}
}

func TestAChangeIsNoiseUpToThreeDeviations(t *testing.T) {
	// Beside much else, counts of 200 and 200 differ by chance with a deviation of 20.
	much := calls.Amount{Before: 1e6, After: 1e6}
	Equal(t, "171 against 229", calls.Amount{Before: 171, After: 229, Samples: 400}.IsNoise(much), true)
	Equal(t, "169 against 231", calls.Amount{Before: 169, After: 231, Samples: 400}.IsNoise(much), false)
	Equal(t, "without counts", calls.Amount{Before: 200, After: 201}.IsNoise(much), false)
	// As half of each run, they have a deviation of 14.
	twice := calls.Amount{Before: 400, After: 400}
	Equal(t, "179 against 221", calls.Amount{Before: 179, After: 221, Samples: 400}.IsNoise(twice), true)
	Equal(t, "178 against 222", calls.Amount{Before: 178, After: 222, Samples: 400}.IsNoise(twice), false)
}
