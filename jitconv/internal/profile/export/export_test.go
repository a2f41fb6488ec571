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
