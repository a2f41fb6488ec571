package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const (
	ownF, ownG  = "JS:f /p/a.js:1:1", "JS:g /p/a.js:5:1"
	dependency  = "JS:dep /p/node_modules/d.js:1:1"
	library     = "JS:emit node:events:1:1"
	collector   = "c:v8::internal::Heap::CollectGarbage"
	compiler    = "c:v8::internal::Compiler::Compile"
	nameless    = "c:nameless"
	starved     = "c:[waiting for a processor]"
	inTheKernel = "c:[in the kernel]"

	collectorThread = "HeapHelper"
	// nobody stands for the time without an owner, which the page splits by category and --only-jit by thread.
	nobody = "nobody"
)

// A drawnSample is a stack in the form of [dumptest.Profile], and its milliseconds.
type drawnSample struct {
	stack        string
	onCollector  bool
	busy, waited int64
}

func drawSample(t *rapid.T) drawnSample {
	frames := rapid.SliceOfN(rapid.SampledFrom([]string{
		ownF, ownG, dependency, library, collector, compiler, nameless, "c:memcpy", "Builtin:Sort",
		ownF + ">" + ownG, ownG + ">" + library, library + ">" + ownF,
	}), 0, 6).Draw(t, "frames")
	frames = append(frames, rapid.SampledFrom([]string{"c:read", ownF, starved, inTheKernel}).Draw(t, "leaf"))
	s := drawnSample{stack: strings.Join(frames, ";"), onCollector: rapid.IntRange(0, 4).Draw(t, "thread") == 0}
	s.busy, s.waited = rapid.Int64Range(0, 9).Draw(t, "busy"), rapid.Int64Range(0, 9).Draw(t, "waited")
	if strings.HasSuffix(s.stack, starved) {
		s.busy = 0
	}
	return s
}

// owner is the model. It reads the stack from the inside out, where the product goes inwards.
func (s drawnSample) owner() string {
	var found string
	for _, name := range slices.Backward(strings.Split(strings.ReplaceAll(s.stack, ">", ";"), ";")) {
		switch name {
		case ownF, ownG, dependency:
			return cmp.Or(found, name)
		case collector:
			return "[garbage collection]"
		case compiler:
			return "[compiling]"
		case nameless:
			found = cmp.Or(found, "[unnamed code]")
		case inTheKernel:
			found = "[in the kernel]"
		}
	}
	if s.onCollector {
		return "[garbage collection]"
	}
	return cmp.Or(found, nobody)
}

func wallProfile(samples []drawnSample) *profile.Profile {
	var stacks []string
	for _, s := range samples {
		stacks = append(stacks, s.stack)
	}
	p := dumptest.Profile(stacks...)
	p.Threads = append(p.Threads, profile.NewThread(7, 8, collectorThread))
	p.Values = []profile.Value{
		{Name: perfdata.WaitingEvent, Unit: profile.Nanoseconds}, {Name: profile.WallTime, Unit: profile.Nanoseconds},
	}
	p.Samples.Widen(2)
	for i, s := range samples {
		copy(p.Samples.Values(i), []int64{s.waited * millisecond, (s.waited + s.busy) * millisecond})
		if s.onCollector {
			p.Samples.List[i].Thread = 1
		}
	}
	for i, frame := range p.Frames {
		if "c:"+frame.Lines[0].Function.Name == nameless {
			p.Frames[i] = profile.Frame{Mapping: &profile.Mapping{File: "//anon"}}
			p.Mappings = append(p.Mappings, p.Frames[i].Mapping)
		}
	}
	return p
}

const millisecond = int64(time.Millisecond)

// ownTimes holds the milliseconds of each owner.
type ownTimes map[string]int64

func (o ownTimes) add(name string, nanoseconds int64) {
	unowned := []string{"[thread main]", "[native code]", "[runtime]", "[waiting]", "[waiting for a processor]"}
	if slices.Contains(unowned, name) {
		name = nobody
	}
	if nanoseconds != 0 {
		o[name] += nanoseconds / millisecond
	}
}

func timesInListing(p *profile.Profile, view calls.View) ownTimes {
	times := ownTimes{}
	for _, f := range NewListing(calls.New(p), view).Functions {
		times.add(f.Name, f.Own)
	}
	return times
}

func timesInPprof(t *rapid.T, p *profile.Profile) ownTimes {
	var encoded bytes.Buffer
	Check(t, export.UncompressedPprof(&encoded, p))
	parsed, err := pprof.Parse(&encoded)
	Check(t, err)
	times := ownTimes{}
	for _, sample := range parsed.Sample {
		times.add(sample.Location[0].Line[0].Function.Name, sample.Value[1])
	}
	return times
}

func TestEveryViewGivesASampleToTheSameOwner(t *testing.T) {
	Property(t, 300, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.Custom(drawSample), 1, 12).Draw(t, "samples")
		want, whole := ownTimes{}, int64(0)
		for _, s := range samples {
			want.add(s.owner(), (s.busy+s.waited)*millisecond)
			whole += s.busy + s.waited
		}

		all := wallProfile(samples)
		Prepare(all)
		Equal(t, "the page's tree", timesInListing(all, calls.OwnFrames), want)

		filtered := wallProfile(samples)
		_, err := shape.Apply(t.Context(), filtered, shape.Options{OnlyJIT: true})
		Check(t, err)
		Equal(t, "pprof --only-jit", timesInPprof(t, filtered), want)
		Prepare(filtered)
		Equal(t, "top --only-jit", timesInListing(filtered, calls.AllFrames), want)
		Equal(t, "the page with --only-jit", timesInListing(filtered, calls.OwnFrames), want)

		summary, inSummary := Summarize(calls.New(all), 99), ownTimes{}
		if summary.IsNative {
			return
		}
		nanoseconds := func(hot Hot) int64 { return int64(math.Round(hot.Percent*float64(whole)/100)) * millisecond }
		for _, hot := range summary.Hottest {
			inSummary.add(hot.Name, nanoseconds(hot))
		}
		for _, hot := range summary.Upkeep {
			inSummary.add("["+hot.Name+"]", nanoseconds(hot))
		}
		isLeftOut := func(name string, _ int64) bool { return name == nobody || profile.IsGap(name) }
		maps.DeleteFunc(want, isLeftOut)
		maps.DeleteFunc(inSummary, isLeftOut)
		Equal(t, "the summary", inSummary, want)
	})
}

func TestHitCountsAreInProportionToTime(t *testing.T) {
	// f runs for two samples of 1 ms, and g for one of 1 ms after a gap of 97 ms.
	p := dumptest.Profile(ownF, ownF, ownG)
	p.Values, p.Origin = []profile.Value{{Name: "cpu-clock", Unit: profile.Nanoseconds}}, 1
	for i, end := range []int64{1, 2, 100} {
		p.Samples.List[i].Time, p.Samples.Values(i)[0] = p.Origin+uint64(end*millisecond), millisecond
	}
	var encoded bytes.Buffer
	Check(t, export.CPUProfile(&encoded, p))
	var written struct {
		Nodes []struct {
			CallFrame struct{ FunctionName string }
			HitCount  int
		}
	}
	Check(t, json.Unmarshal(encoded.Bytes(), &written))
	hits := map[string]int{}
	for _, node := range written.Nodes {
		hits[node.CallFrame.FunctionName] += node.HitCount
	}
	Equal(t, "hits", hits, map[string]int{"(root)": 0, "(idle)": 97, "f": 2, "g": 1})
}
