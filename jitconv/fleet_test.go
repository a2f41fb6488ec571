package jitconv_test

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const hostnameFeature = 3

// writeHost writes the recording of a host, and its map, to a directory. Every host has one pid, and puts
// its functions at the same addresses. Each function gets one sample.
func writeHost(dir Dir, path, host string, functions ...string) {
	r := dumptest.NewRecording()
	r.Text(hostnameFeature, host)
	r.Exec(second, vm, "vm")
	r.Map(second, vm, heap, 1<<20, "//anon")
	var text []byte
	for i, name := range functions {
		addr := heap + 0x10*uint64(i)
		text = fmt.Appendf(text, "%x 10 %s\n", addr, name)
		r.Sample(2*second+uint64(i), vm, addr)
	}
	dir.Write(filepath.Join(path, "perf.data"), r.Bytes())
	dir.Write(filepath.Join(path, "perf-70001.map"), text)
}

func profileAll(t *testing.T, options jitconv.ProfileOptions, inputs ...string) (*pprof.Profile, *jitconv.Report) {
	t.Helper()
	var out bytes.Buffer
	report, err := jitconv.ProfileAll(t.Context(), inputs, jitconv.Output{Writer: &out}, options, jitconv.FleetOptions{})
	Check(t, err)
	p, err := pprof.Parse(&out)
	Check(t, err)
	return p, report
}

// sumsOf adds up a value for each stack of a profile. The stack starts with the texts of some labels.
func sumsOf(p *pprof.Profile, value int, labels ...string) map[string]int64 {
	sums := map[string]int64{}
	for _, sample := range p.Sample {
		var parts []string
		for _, key := range labels {
			parts = append(parts, sample.Label[key]...)
		}
		for _, l := range slices.Backward(sample.Location) {
			if len(l.Line) == 0 {
				parts = append(parts, "?")
			}
			for _, line := range slices.Backward(l.Line) {
				parts = append(parts, line.Function.Name)
			}
		}
		sums[strings.Join(parts, ";")] += sample.Value[value]
	}
	return sums
}

func outcomesOf(report *jitconv.Report) (all []jitconv.Status) {
	for _, r := range report.Recordings {
		all = append(all, r.Status)
	}
	return all
}

func TestATreesProfileIsTheSumOfItsRecordings(t *testing.T) {
	Property(t, 25, func(r *rapid.T) {
		dir, built, apart := NewDir(t), map[string]int64{}, map[string]int64{}
		draw := func(most int) int { return rapid.IntRange(0, most).Draw(r, "") }
		for i := range 2 + draw(3) {
			// All have one pid and one heap. Each fills the heap with its own choice of functions, again and again.
			s, host := newScene(t), fmt.Sprint("host", i/2)
			s.Text(hostnameFeature, host)
			path, now := dir.Path(fmt.Sprintf("%s/run%d/perf.data", host, i)), uint64(2+draw(1000))*second
			var names [4]string
			for step := range 40 {
				now += 20 * millisecond
				if slot := step % len(names); step < len(names) || draw(3) == 0 {
					names[slot] = fmt.Sprint("f", draw(5))
					s.dump.Load(now, heap+0x10*uint64(slot), 0x10, names[slot])
				}
				if leaf, caller := draw(3), draw(3); step >= len(names) {
					s.Sample(now+1, vm, heap+0x10*uint64(leaf), heap+0x10*uint64(caller)+4)
					built[strings.Join([]string{host, path, names[caller], names[leaf]}, ";")] += dumptest.Period
				}
			}
			dir.Write(fmt.Sprintf("%s/run%d/%s", host, i, dumpName), s.dump.Data)
			Check(t, os.WriteFile(path, s.Bytes(), 0o600))
			alone, _ := makeProfile(t, fromPath(path), jitconv.ProfileOptions{})
			for stack, sum := range sumsOf(alone, 1) {
				apart[stack] += sum
			}
		}
		whole, _ := profileAll(t, jitconv.ProfileOptions{}, dir.Path(""))
		Equal(r, "stacks by recording", sumsOf(whole, 1, "host", "recording"), built)
		Equal(r, "stacks", sumsOf(whole, 1), apart)
		Equal(r, "each function has one entry and one location", len(whole.Location), len(whole.Function))
		Equal(r, "at most six functions", len(whole.Function) <= 6, true)
	})
}

func TestTheFixturesAddUpInEveryShape(t *testing.T) {
	recordings := Glob(t, Fixture("*/perf.data"))
	for name, options := range map[string]jitconv.ProfileOptions{"plain": {}, "own": {OnlyJIT: true, NoInline: true}} {
		want := map[string]int64{}
		for _, path := range recordings {
			alone, _ := makeProfile(t, fromPath(path), options)
			for stack, count := range sumsOf(alone, 0, "comm") {
				want[path+";"+stack] = count
			}
		}
		whole, _ := profileAll(t, options, recordings...)
		Equal(t, name, sumsOf(whole, 0, "recording", "comm"), want)
	}
}

func TestTheNumberOfJobsChangesNoByte(t *testing.T) {
	dir := NewDir(t)
	for i := range 30 {
		functions := slices.Repeat([]string{fmt.Sprint("f", i)}, 1+i*7%30*40) // so that they end out of order
		writeHost(dir, fmt.Sprint(i), fmt.Sprint("host", i%4), functions...)
	}
	run := func(jobs int) (out bytes.Buffer, order []string) {
		many := jitconv.FleetOptions{Jobs: jobs, OnDone: func(r jitconv.RecordingReport, total int) {
			order = append(order, fmt.Sprint(r.Input, total))
		}}
		inputs, output := []string{dir.Path("")}, jitconv.Output{Writer: &out}
		_, err := jitconv.ProfileAll(t.Context(), inputs, output, jitconv.ProfileOptions{}, many)
		Check(t, err)
		return out, order
	}
	alone, orderAlone := run(1)
	together, order := run(8)
	Equal(t, "profile", together.Bytes(), alone.Bytes())
	Equal(t, "order", order, orderAlone)
	Equal(t, "calls", len(order), 30)
}

func TestABadRecordingSpoilsNoOther(t *testing.T) {
	dir := NewDir(t)
	writeHost(dir, "in/a", "a", "f")
	dir.Write("in/b/perf.data", []byte("PERFILE2 and no more"))
	dir.Write("in/c/web.perf.data", nil)
	writeHost(dir, "in/d", "d", "g")
	dir.Write("in/d/cache.data", []byte("no recording, and not named like one"))
	want := []jitconv.Status{"converted", "failed", "failed", "converted"}

	p, report := profileAll(t, jitconv.ProfileOptions{}, dir.Path("in"))
	Equal(t, "stacks", sumsOf(p, 0, "host"), map[string]int64{"a;f": 1, "d;g": 1})
	Equal(t, "outcomes", outcomesOf(report), want)
	Equal(t, "class", errors.Is(report.Recordings[1].Err, jitconv.ErrDamaged), true)
	Contains(t, report.Recordings[1].Error, "in/b/perf.data")

	report = injectAll(t, dir.Path("out"), dir.Path("in"))
	Equal(t, "outcomes of inject", outcomesOf(report), want)
	Equal(t, "directories", Glob(t, dir.Path("out/*")), []string{dir.Path("out/a"), dir.Path("out/d")})

	_, err := jitconv.ProfileAll(t.Context(), []string{dir.Path("in/b"), dir.Path("in/c")}, toPath(dir.Path("none")),
		jitconv.ProfileOptions{}, jitconv.FleetOptions{})
	Equal(t, "all fail", errors.Is(err, jitconv.ErrDamaged), true)
	_, err = jitconv.ProfileAll(t.Context(), []string{dir.Path("in")}, toPath(dir.Path("in/b/perf.data")),
		jitconv.ProfileOptions{}, jitconv.FleetOptions{})
	Equal(t, "a bad input is still not written over", errors.Is(err, jitconv.ErrRefused), true)
}

var withoutCache = jitconv.InjectOptions{NoBuildIDCache: true}

func injectAll(t *testing.T, outputDir string, inputs ...string) *jitconv.Report {
	t.Helper()
	report, err := jitconv.InjectAll(t.Context(), inputs, outputDir, withoutCache, jitconv.FleetOptions{})
	Check(t, err)
	return report
}

func TestInjectMirrorsItsInputs(t *testing.T) {
	dir := NewDir(t)
	writeHost(dir, "in/a", "a", "f")
	writeHost(dir, "in/b/deep", "b", "g")
	for output, inputs := range map[string][]string{
		"tree": {dir.Path("in")}, "several": {dir.Path("in/a/perf.data"), dir.Path("in/b")}, "in": {dir.Path("in")},
	} {
		injectAll(t, dir.Path(output), inputs...)
		Equal(t, output, modelStacks(t, dir.Path(output+"/a/perf.jit.data")), []stack{{"f"}})
		Equal(t, output, modelStacks(t, dir.Path(output+"/b/deep/perf.jit.data")), []stack{{"g"}})
	}

	dir.Write("in/a/perf", ReadFile(t, dir.Path("in/b/deep/perf.data")))
	want := []jitconv.Status{jitconv.StatusFailed, jitconv.StatusFailed, jitconv.StatusConverted}
	Equal(t, "two with one output", outcomesOf(injectAll(t, "", dir.Path("in"))), want)
}

func TestEachRecordingCountsOnce(t *testing.T) {
	dir := NewDir(t)
	writeHost(dir, "a", "a", "f")
	writeHost(dir, "b", "b", "g")
	Check(t, os.Rename(dir.Path("b/perf.data"), dir.Path("b/any-name")))
	injectAll(t, "", dir.Path(""))
	injectAll(t, dir.Path("out"), dir.Path(""))
	original := dir.Path("a/perf.data")
	_, err := jitconv.Inject(t.Context(), fromPath(original), toPath(dir.Path("named.data")), withoutCache)
	Check(t, err)
	_, err = jitconv.Profile(t.Context(), fromPath(original), toPath(dir.Path("a/perf.pb.gz")), jitconv.ProfileOptions{})
	Check(t, err)
	dir.Write("a/perf.data.old", ReadFile(t, original))
	dir.Write("a/backup", ReadFile(t, original))
	dir.Write("a/perf.data.gz", ReadFile(t, original))
	Check(t, os.Symlink("a/perf.data", dir.Path("latest.data")))

	p, report := profileAll(t, jitconv.ProfileOptions{}, dir.Path(""), dir.Path("a"), dir.Path("a/perf.jit.data"))
	Equal(t, "stacks", sumsOf(p, 0, "host"), map[string]int64{"a;f": 1, "b;g": 1})
	Equal(t, "recordings", len(report.Recordings), 2)
	Equal(t, "warnings", acted(report.Warnings), "")
}

func TestAnArchiveOfRecordingsIsATree(t *testing.T) {
	dir, hosts := NewDir(t), NewDir(t)
	writeHost(hosts, "a", "a", "f")
	writeHost(hosts, "b", "b", "g")
	hosts.Write("c/perf.data", nil)
	var packed bytes.Buffer
	packer := tar.NewWriter(&packed)
	Check(t, errors.Join(packer.AddFS(os.DirFS(hosts.Path(""))), packer.Close()))
	archive := dir.Write("hosts.tar", packed.Bytes())

	for _, input := range []string{archive, dir.Path("")} {
		p, report := profileAll(t, jitconv.ProfileOptions{}, input)
		want := map[string]int64{archive + "/a/perf.data;f": 1, archive + "/b/perf.data;g": 1}
		Equal(t, "stacks", sumsOf(p, 0, "recording"), want)
		Equal(t, "symbols", report.Processes[0].Symbols, []string{archive + "/a/perf-70001.map"})
		Contains(t, report.Recordings[2].Error, archive+"/c/perf.data")
	}
	injectAll(t, dir.Path("out"), archive)
	Equal(t, "mirrored", modelStacks(t, dir.Path("out/b/perf.jit.data")), []stack{{"g"}})
	injectAll(t, "", archive)
	Equal(t, "beside it", modelStacks(t, archive+".d/a/perf.jit.data"), []stack{{"f"}})
}

func TestNoHostGetsAnothersNames(t *testing.T) {
	dir := NewDir(t)
	for _, host := range []string{"a", "b", "c", "d"} {
		writeHost(dir, "in/"+host, host, "of "+host)
	}
	run := func(symbols ...string) map[string]int64 {
		var options jitconv.ProfileOptions
		for _, path := range symbols {
			options.Symbols = append(options.Symbols, jitconv.Symbols{Path: dir.Path(path)})
		}
		p, _ := profileAll(t, options, dir.Path("in"))
		return sumsOf(p, 0, "host")
	}
	for _, host := range []string{"c", "d"} {
		dir.Write("maps/"+host+"/perf-70001.map", ReadFile(t, dir.Path("in/"+host+"/perf-70001.map")))
		Check(t, os.Remove(dir.Path("in/"+host+"/perf-70001.map")))
	}
	own := map[string]int64{"a;of a": 1, "b;of b": 1, "c;?": 1, "d;?": 1}
	Equal(t, "with the tree itself", run("in"), own)
	Equal(t, "with one host's file", run("in/a/perf-70001.map"), own)
	Equal(t, "with one host's tree", run("maps/c")["d;?"], 1)
	Equal(t, "with a tree by host", run("maps"), map[string]int64{"a;of a": 1, "b;of b": 1, "c;of c": 1, "d;of d": 1})
}

// writeEvent writes a recording with one sample of an event.
func writeEvent(dir Dir, name string, event dumptest.Event, period uint64) string {
	r := dumptest.NewRecording()
	r.SampleOf(1, false, second, vm, vm, 0x1000, period)
	return dir.Write(name+"/perf.data", r.WithEvents(event))
}

func totalsOf(p *pprof.Profile) map[string]int64 {
	totals := map[string]int64{}
	for _, sample := range p.Sample {
		for i, value := range sample.Value {
			totals[p.SampleType[i].Type] += value
		}
	}
	return totals
}

func TestRecordingsOfOtherEventsAndRatesAddUp(t *testing.T) {
	const software, taskClock = 1, 1
	dir := NewDir(t)
	task := writeEvent(dir, "task", dumptest.Event{Name: "task-clock", Type: software, Config: taskClock}, 1000)
	clock := writeEvent(dir, "clock", dumptest.Event{Name: "cpu-clock", Type: software}, 10_000)
	cycles := writeEvent(dir, "cycles", dumptest.Event{Name: "cycles"}, 7)

	p, report := profileAll(t, jitconv.ProfileOptions{}, task, clock)
	Equal(t, "two clocks", totalsOf(p), map[string]int64{"samples": 2, "task-clock": 1000, "cpu-clock": 11_000})
	Equal(t, "shown", p.DefaultSampleType, "cpu-clock")
	Equal(t, "warned", slices.Contains(kinds(report.Warnings), jitconv.KindOtherEvents), false)

	p, report = profileAll(t, jitconv.ProfileOptions{}, clock, cycles)
	Equal(t, "two events", totalsOf(p), map[string]int64{"samples": 2, "cpu-clock": 10_000, "cycles": 7})
	Equal(t, "shown", p.DefaultSampleType, "samples")
	Contains(t, warningOf(t, report.Warnings, jitconv.KindOtherEvents).Message, "measures cycles")

	p, report = profileAll(t, jitconv.ProfileOptions{Event: "cycles"}, clock, cycles)
	Equal(t, "one picked", totalsOf(p), map[string]int64{"samples": 1, "cycles": 7})
	Equal(t, "outcomes", outcomesOf(report), []jitconv.Status{jitconv.StatusSkipped, jitconv.StatusConverted})

	var out bytes.Buffer
	rarer := writeEvent(dir, "rarer", dumptest.Event{Name: "cycles"}, 70)
	report, err := jitconv.ProfileAll(t.Context(), []string{cycles, rarer}, jitconv.Output{Writer: &out},
		jitconv.ProfileOptions{Format: jitconv.FormatFolded}, jitconv.FleetOptions{})
	Check(t, err)
	Contains(t, warningOf(t, report.Warnings, jitconv.KindOtherEvents).Message, "10.0 times")

	heapProfile := dir.Write("heap.prof", []byte("heap profile: 1: 8 [ 1: 8] @ heapprofile\n1: 8 [ 1: 8] @ 0x1002\n"))
	p, report = profileAll(t, jitconv.ProfileOptions{}, clock, heapProfile)
	Equal(t, "without the heap", slices.Sorted(maps.Keys(totalsOf(p))), []string{"cpu-clock", "samples"})
	Contains(t, report.Recordings[1].Error, "cannot be added")
}

func TestABinaryIsTheSameWhereverItWasLoaded(t *testing.T) {
	dir := NewDir(t)
	for i, base := range []uint64{0x40_0000, 0x90_0000} {
		r := dumptest.NewRecording()
		r.Exec(second, vm, "vm")
		r.Map(second, vm, base, 0x1000, "/gone/vm")
		r.Sample(2*second, vm, base+0x10)
		r.Sample(3*second, vm, base+0x20+uint64(i))
		dir.Write(fmt.Sprint(i, "/perf.data"), r.Bytes())
	}
	p, _ := profileAll(t, jitconv.ProfileOptions{}, dir.Path(""))
	counts := map[uint64]int64{}
	for _, sample := range p.Sample {
		counts[sample.Location[0].Address-sample.Location[0].Mapping.Start] += sample.Value[0]
	}
	Equal(t, "samples by offset", counts, map[uint64]int64{0x10: 2, 0x20: 1, 0x21: 1})
	Equal(t, "mappings and locations", []int{len(p.Mapping), len(p.Location)}, []int{1, 3})
}

func TestHostsShareAKernelThatEachHasBootedElsewhere(t *testing.T) {
	const hosts, functions, mmap, kernelMode = 24, 500, 1, 1
	const text = uint64(0xffffffff81000000)
	dir, want := NewDir(t), map[string]int64{}
	kallsyms := fmt.Appendf(nil, "%x T _text\n", text)
	for f := range uint64(functions) {
		kallsyms = fmt.Appendf(kallsyms, "%x T f%d\n", text+0x10*(f+1), f)
		want[fmt.Sprint("f", f)] = hosts
	}
	dir.Write("cache/.build-id/ab/"+strings.Repeat("ab", 19)+"/kallsyms", kallsyms)
	t.Setenv("PERF_BUILDID_DIR", dir.Path("cache"))
	for host := range uint64(hosts) {
		r, booted := dumptest.NewRecording(), text+host<<21
		fields := []uint64{0xffffffff, booted, 1 << 20, booted}
		for word := range slices.Chunk([]byte("[kernel.kallsyms]_text\x00\x00"), 8) {
			fields = append(fields, r.Order.Uint64(word))
		}
		r.Add(mmap, 0, append(fields, 0, second)...)
		r.Order.PutUint16(r.Data[4:], kernelMode)
		for f := range uint64(functions) {
			start := len(r.Data)
			r.SampleAt(2*second+f, vm, booted+0x10*(f+1)+4)
			r.Order.PutUint16(r.Data[start+4:], kernelMode)
		}
		r.BuildID("[kernel.kallsyms]", bytes.Repeat([]byte{0xab}, 20))
		dir.Write(fmt.Sprint("in/", host, "/perf.data"), r.Bytes())
	}
	p, _ := profileAll(t, jitconv.ProfileOptions{}, dir.Path("in"))
	Equal(t, "stacks", sumsOf(p, 0), want)
	Equal(t, "locations", len(p.Location), functions)
}

func TestACancelledFleetWritesNothing(t *testing.T) {
	dir := NewDir(t)
	for i := range 20 {
		writeHost(dir, fmt.Sprint("in/", i), "host", "f")
	}
	ctx, cancel := context.WithCancel(t.Context())
	many := jitconv.FleetOptions{OnDone: func(jitconv.RecordingReport, int) { cancel() }}
	_, err := jitconv.ProfileAll(ctx, []string{dir.Path("in")}, toPath(dir.Path("out")), jitconv.ProfileOptions{}, many)
	Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	_, err = os.Stat(dir.Path("out"))
	Equal(t, "no output", errors.Is(err, os.ErrNotExist), true)
}
