package export_test

import (
	"bytes"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestFoldedStacksAreSortedAndSummed(t *testing.T) {
	var out strings.Builder
	Check(t, export.Folded(&out, dumptest.Profile("b", "a>c", "a;c", "a")))
	Equal(t, "stacks", out.String(), "main;a 1\nmain;a;c 2\nmain;b 1\n")
}

func TestFoldedStacksHoldTimeWhereCountsWouldMislead(t *testing.T) {
	for want, values := range map[string][2][]int64{
		"main;a 1000\nmain;b 1000\n": {{1000, 1000}, {149, 1000}}, // two rates
		"main;a 10\nmain;b 300\n":    {{10, 10}, {300, 2013}},     // the first rate only for a moment
		"main;a 2\nmain;b 1\n":       {{2, 2000}, {1, 1900}},      // too few to tell from rounding
	} {
		p := dumptest.Profile("a", "b")
		p.Values = append(p.Values, profile.Value{Name: "cpu-clock", Unit: profile.Nanoseconds})
		counted := p.Samples.List
		p.Samples = profile.NewSamples(len(p.Values), 0)
		for i, sample := range counted {
			copy(p.Samples.Add(sample), values[i])
		}
		var out strings.Builder
		Check(t, export.Folded(&out, p))
		Equal(t, "stacks", out.String(), want)
	}
}

func TestVersionsThatAreSpelledAlikeAreOneFunction(t *testing.T) {
	p := dumptest.Profile("JS:~f /a.js:1:1", "JS:*f /a.js:1:1", "JS:*f /a.js:1:1")
	p.Samples.List[0].Time = 5
	p.Respell(func(f *profile.Function) profile.Name { return profile.Name{Shown: f.Name} })
	var out bytes.Buffer
	Check(t, export.Pprof(&out, p))
	parsed, err := pprof.Parse(&out)
	Check(t, err)
	Equal(t, "functions, locations, samples", []int{len(parsed.Function), len(parsed.Location), len(parsed.Sample)}, []int{1, 2, 2})
	Equal(t, "sum", parsed.Sample[1].Value, []int64{2})
}
