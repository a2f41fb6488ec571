package profile_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func generated(shown, system string) *profile.Function {
	return profile.NewGenerated(profile.Name{Shown: shown, System: system}, dump.Traits{})
}

func TestAKeyOutlastsTiersAndSpellings(t *testing.T) {
	want := profile.Key{Runtime: "V8", Kind: profile.Program, Function: runtimes.Function{Name: "JS:f", File: "/a.js", Line: 3, Column: 9}}
	for _, f := range []*profile.Function{
		generated("JS:~f /a.js:3:9", ""),
		generated("JS:*f /a.js:3:9", ""),
		generated("JS:f", "JS:^f /a.js:3:9"),            // merged
		generated("JS:f:3:9", "JS:^f /a.js:3:9"),        // merged, beside a namesake
		generated("JS:*f /a.js:3:9", "JS:*n /b.js:1:5"), // through a source map
	} {
		Equal(t, f.Given.Shown, f.Key, want)
	}
	Equal(t, "tier", generated("JS:^f /a.js:3:9", "").Tier, runtimes.Baseline)
}

func TestWhichFunctionsAreTheProgramsOwn(t *testing.T) {
	for stack, want := range map[string][]bool{
		"c:main;JS:*f /a.js:1:1;Builtin:ArrayPush;odd": {true, false, true, false},
		"[deeper than the stack copy];JS:*f /a.js:1:1": {true, false},
		"long Hot.work(int);Interpreter;itable stub":   {false, false, true},
	} {
		p := dumptest.Profile(stack)
		var got []bool
		for _, f := range p.Functions() {
			got = append(got, p.OwnTest()(f))
		}
		Equal(t, stack+", from the innermost on", got, want)
	}
}

func TestSumsAgreeWithAMap(t *testing.T) {
	Property(t, 100, func(t *rapid.T) {
		var stacks profile.Stacks
		timed, want := profile.NewSamples(1, 0), map[string]int64{}
		for time := range rapid.Uint64Range(1, 60).Draw(t, "samples") {
			thread := rapid.Int32Range(0, 2).Draw(t, "thread")
			frames := rapid.SliceOfN(rapid.SampledFrom([]profile.FrameID{1, 128, 1 << 21}), 0, 2).Draw(t, "frames")
			timed.Add(profile.Sample{Thread: thread, Stack: stacks.Intern(frames), Time: time + 1})[0] = int64(time)
			want[fmt.Sprint(thread, frames)] += int64(time)
		}
		sums, got := timed.WithoutTimes(), map[string]int64{}
		for i, sum := range sums.List {
			got[fmt.Sprint(sum.Thread, stacks.Append(nil, sum.Stack))] = sums.Values(i)[0]
		}
		Equal(t, "sums", got, want)
		Equal(t, "their number", len(sums.List), len(want))
	})
}

func TestEditingStacksKeepsTimesAndDropsUnusedFrames(t *testing.T) {
	p := dumptest.Profile("a;b", "c", "a;d")
	for i := range p.Samples.List {
		p.Samples.List[i].Time = uint64(10 + i)
	}
	p.EditStacks(func(_ *profile.Thread, frames []profile.FrameID) ([]profile.FrameID, bool) {
		return frames[1:], len(frames) > 1
	})
	Equal(t, "samples", p.Samples.List, []profile.Sample{{Time: 10}, {Time: 12}})
	Equal(t, "stacks", dumptest.StacksOf(p), []string{"a", "a"})
	Equal(t, "frames", len(p.Frames), 1)
}
