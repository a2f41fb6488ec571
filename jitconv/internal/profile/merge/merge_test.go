package merge_test

import (
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/merge"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// timed returns a profile whose samples are a nanosecond apart, from a time on.
func timed(origin uint64, samples int) *profile.Profile {
	p := dumptest.Profile("main;work")
	p.Origin, p.Duration, p.Samples = origin, int64(samples), profile.NewSamples(1, samples)
	for i := range uint64(samples) {
		p.Samples.Add(profile.Sample{Time: origin + i})[0] = 1
	}
	return p
}

func sumOf(t *testing.T, detail merge.Detail, parts ...*profile.Profile) (p *profile.Profile, warnings string) {
	sum := merge.NewSum(detail)
	t.Cleanup(sum.Close)
	for i, part := range parts {
		Check(t, sum.Add(part, "host", fmt.Sprint("recording", i)))
	}
	p, told := sum.Finish(false)
	return p, fmt.Sprint(told)
}

func TestEachRecordingIsTimedFromItsOwnStart(t *testing.T) {
	p, _ := sumOf(t, merge.Timeline, timed(5000, 2), timed(70, 3))
	var times []uint64
	for _, sample := range p.Samples.List {
		times = append(times, sample.Time-p.Origin)
	}
	Equal(t, "times", times, []uint64{0, 1, 0, 1, 2})
	Equal(t, "duration", p.Duration, 3)
}

func TestATimelineIsGivenUpWithoutLosingSamples(t *testing.T) {
	totals := func(p *profile.Profile) (all []int64) {
		for i := range p.Samples.List {
			all = append(all, p.Samples.Values(i)[0])
		}
		return all
	}
	p, warnings := sumOf(t, merge.Timeline, timed(9, 2), timed(9, 3_999_999), timed(9, 3))
	Equal(t, "too many", totals(p), []int64{2, 3_999_999, 3})
	Equal(t, "origin", p.Origin, 0)
	Contains(t, warnings, "too many for a timeline")

	p, _ = sumOf(t, merge.Timeline, timed(9, 2), dumptest.Profile("main;work"))
	Equal(t, "one without times", totals(p), []int64{2, 1})
}

func TestMemoryHoldsEachStackOnceForAnyNumberOfRecordings(t *testing.T) {
	var parts []*profile.Profile
	for range 50 {
		parts = append(parts, dumptest.Profile("main;work", "main;rest"))
	}
	p, _ := sumOf(t, merge.Labels, parts...)
	Equal(t, "threads, frames and samples", []int{len(p.Threads), len(p.Frames), len(p.Samples.List)}, []int{1, 3, 2})
	labelled := 0
	Check(t, p.Labelled(func(_ []profile.Thread, samples *profile.Samples) { labelled += len(samples.List) }))
	Equal(t, "samples on disk", labelled, 100)
}
