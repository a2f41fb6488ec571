package jitconv_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// Bits of sample_type, markers in call chains, and the functions of an event scene.
const (
	hasRead, hasChain, hasRaw, hasBranches = 1 << 4, 1 << 5, 1 << 10, 1 << 11
	inUser, deferred                       = ^uint64(511), ^uint64(639)
	leaf, middle, outer                    = heap + 4, heap + 0x14, heap + 0x24
)

func newEventScene(t *testing.T) *scene {
	s := newMapScene(t, "app")
	s.writeMap("perf-70001.map", time.Hour, "leaf", "middle", "outer")
	return s
}

func (s *scene) withEvents(events ...dumptest.Event) jitconv.Input {
	return fromPath(s.dir.Write("perf.data", s.WithEvents(events...)))
}

// totals returns the sum of a value by innermost function. "" stands for the default value.
func totals(t *testing.T, p *pprof.Profile, value string) map[string]int64 {
	index, err := p.SampleIndexByName(value)
	Check(t, err)
	sums := map[string]int64{}
	for _, sample := range p.Sample {
		if sample.Value[index] != 0 {
			sums[sample.Location[0].Line[0].Function.Name] += sample.Value[index]
		}
	}
	return sums
}

func TestOneEventOnTwoKindsOfCore(t *testing.T) {
	s := newEventScene(t)
	s.SampleOf(1, false, 10, vm, vm, outer, 2)
	s.SampleOf(2, false, 11, vm, vm, leaf, 98)
	s.SampleOf(3, false, 12, vm, vm, middle, 7)
	in := s.withEvents(dumptest.Event{Name: "cpu_atom/cycles/P"}, dumptest.Event{Name: "cpu_core/cycles/P"}, dumptest.Event{Name: "faults:u", Type: 1, Config: 2})
	p, _ := makeProfile(t, in, jitconv.ProfileOptions{})
	Equal(t, "by default", totals(t, p, ""), map[string]int64{"leaf": 98, "outer": 2})
	Equal(t, "on one kind", totals(t, p, "cpu_atom/cycles/P"), map[string]int64{"outer": 2})
	Equal(t, "folded", folded(t, in, jitconv.ProfileOptions{}), []string{"app;leaf 1", "app;outer 1"})
	Equal(t, "picked", folded(t, in, jitconv.ProfileOptions{Event: "faults"}), []string{"app;middle 1"})
	_, err := jitconv.Profile(t.Context(), in, jitconv.Output{Writer: io.Discard}, jitconv.ProfileOptions{Event: "misses"})
	Fails(t, err, `no event "misses"`, "faults:u")
}

func TestClocksOfCPUTimeCompare(t *testing.T) {
	var profiles []*pprof.Profile
	for name, config := range map[string]uint64{"cpu-clock": 0, "cpu-clock:u": 0, "task-clock": 1} {
		s := newEventScene(t)
		s.SampleOf(1, false, 10, vm, vm, leaf, 1000)
		p, _ := makeProfile(t, s.withEvents(dumptest.Event{Name: name, Type: 1, Config: config}), jitconv.ProfileOptions{})
		Equal(t, "the event's own value", p.SampleType[1].Type, name)
		profiles = append(profiles, p)
	}
	Check(t, pprof.CompatibilizeSampleTypes(profiles)) // as -diff_base does
	merged, err := pprof.Merge(profiles)
	Check(t, err)
	Equal(t, "time", totals(t, merged, ""), map[string]int64{"leaf": 3000})
}

func TestCallersFromElsewhere(t *testing.T) {
	const callStack, deferredChain = 1 << 11, 22
	want := []string{"app;outer;middle;leaf 1"}
	s := newEventScene(t)
	s.SampleOf(1, false, 10, vm, vm, leaf, 1, 3, inUser, leaf, 0x1234, 2, middle, heap, 0, outer, heap+0x10, 0)
	Equal(t, "LBR", folded(t, s.withEvents(dumptest.Event{Name: "cycles", Fields: hasChain | hasBranches, Branches: callStack}), jitconv.ProfileOptions{}), want)

	s = newEventScene(t)
	s.SampleOf(1, false, 10, vm, vm, leaf, 1, 2, deferred, 77)
	s.Add(deferredChain, 0, 76, 1, leaf)
	s.Add(deferredChain, 0, 77, 3, leaf, middle, outer)
	Equal(t, "deferred", folded(t, s.withEvents(dumptest.Event{Name: "cycles", Fields: hasChain}), jitconv.ProfileOptions{}), want)
}

func TestOffCPUSamplesComeAfterTheEnd(t *testing.T) {
	const late, blocked = ^uint64(1<<32 - 1), 5 * second
	// The raw data follows its length of 4 bytes: task, period, call chain.
	data := binary.NativeEndian.AppendUint32(nil, 52)
	for _, word := range []uint64{vm<<32 | vm, blocked, 3, inUser, middle, outer} {
		data = binary.NativeEndian.AppendUint64(data, word)
	}
	raw := wordsOf(data)
	for fields, add := range map[uint64]func(*scene){
		hasChain: func(s *scene) { s.SampleOf(2, false, late, vm, vm, middle, blocked, 3, inUser, middle, outer) },
		hasRaw:   func(s *scene) { s.SampleOf(2, false, late, 0, 0, 0, 0, raw...) },
	} {
		s := newEventScene(t)
		s.SampleOf(1, false, 10, vm, vm, leaf, 1)
		s.SampleOf(1, false, 30, vm, vm, leaf, 1)
		s.Exit(40, vm)
		add(s)
		in := s.withEvents(dumptest.Event{Name: "cycles"}, dumptest.Event{Name: "offcpu-time", Type: 1, Config: 10, Fields: fields})
		p, _ := makeProfile(t, in, jitconv.ProfileOptions{})
		Equal(t, "duration", p.DurationNanos, 20)
		Equal(t, "stacks", folded(t, in, jitconv.ProfileOptions{Event: "offcpu-time"}), []string{"app;outer;middle 5000000000"})
	}
}

func TestInheritedCountersGoByThread(t *testing.T) {
	const groupWithIDs, inherit = 1<<3 | 1<<2, 1 << 1
	s := newEventScene(t)
	s.SampleOf(1, false, 10, vm, vm, leaf, 1, 1, 100, 1)
	s.SampleOf(1, false, 11, vm, vm+1, middle, 1, 1, 30, 1)
	s.SampleOf(1, false, 12, vm, vm, leaf, 1, 1, 200, 1)
	p, _ := makeProfile(t, s.withEvents(dumptest.Event{Name: "cycles", Fields: hasRead, ReadFormat: groupWithIDs, Flags: inherit}), jitconv.ProfileOptions{})
	Equal(t, "cycles", totals(t, p, ""), map[string]int64{"leaf": 200, "middle": 30})
}

func TestKernelNamesFromTheRecordingAndTheCache(t *testing.T) {
	const kernelSymbol, mmap, bpf, text = 17, 1, 0xffffffffc0001000, 0xffffffff81000000
	s, id := newScene(t), bytes.Repeat([]byte{0xab}, 20)
	inKernel := func(add func()) {
		start := len(s.Data)
		add()
		s.Order.PutUint16(s.Data[start+4:], 1)
	}
	words := func(text string) (all []uint64) {
		for word := range slices.Chunk(append([]byte(text), make([]byte, 8-len(text)%8)...), 8) {
			all = append(all, s.Order.Uint64(word))
		}
		return append(all, 0, second)
	}
	inKernel(func() {
		s.Add(mmap, 0, append([]uint64{0xffffffff, text, 1 << 20, text}, words("[kernel.kallsyms]_text")...)...)
	})
	inKernel(func() {
		s.Add(kernelSymbol, 0, append([]uint64{bpf, 1<<32 | 0x100}, words("bpf_prog_01_filter")...)...)
	})
	s.Sample(2*second, vm, heap)
	inKernel(func() { s.SampleAt(3*second, vm, bpf+8) })
	inKernel(func() { s.SampleAt(4*second, vm, text+0x18) })
	s.BuildID("[kernel.kallsyms]", id)
	t.Setenv("PERF_CONFIG", s.dir.Write("perfconfig", []byte("[buildid]\n\tdir = "+s.dir.Path("cache")+" # moved\n")))
	s.dir.Write("cache/.build-id/ab/"+strings.Repeat("ab", 19)+"/kallsyms", []byte("ffffffff91000000 T _text\nffffffff91000010 T schedule\n"))
	Equal(t, "stacks", folded(t, fromPath(s.write()), jitconv.ProfileOptions{}), []string{"node;[anon] 1", "node;bpf_prog_01_filter 1", "node;schedule 1"})
}

func TestPipesStayReadable(t *testing.T) {
	s := newScene(t)
	s.AttrSize = 136 // which is more than perf 6.1 takes in a file
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Sample(3*second, vm, heap)
	s.write()
	recording := s.dir.Write("perf.data", s.Piped())
	var piped bytes.Buffer
	_, err := jitconv.Inject(t.Context(), fromPath(recording), jitconv.Output{Writer: &piped}, jitconv.InjectOptions{SymsDir: s.dir.Path("syms"), NoBuildIDCache: true})
	Check(t, err)
	for rest := piped.Bytes()[16:]; len(rest) > 0; rest = rest[s.Order.Uint16(rest[6:]):] {
		Equal(t, "bytes beyond a multiple of 8 in a record", s.Order.Uint16(rest[6:])%8, 0)
	}
	for _, perf := range Perfs(t) {
		for _, output := range []string{inject(t, s.dir, recording).Output, s.dir.Write("piped.data", piped.Bytes())} {
			Contains(t, s.dir.Run(perf, "script", "--no-demangle", "-i", output, "-F", "ip,sym"), " f\n")
		}
	}
}

func TestSimpleperfRecordings(t *testing.T) {
	for name, samples := range map[string]int{"perf_with_tracepoint_event.data": 45, "perf_with_jit_symbol.data": 151} {
		_, report := makeProfile(t, fromPath(Corpus(t, "public/simpleperf/"+name)[0]), jitconv.ProfileOptions{})
		Equal(t, name, report.Samples, samples)
		warningOf(t, report.Warnings, jitconv.KindEmbeddedSymbols)
	}
}

// wordsOf returns data as words, with zeros at its end.
func wordsOf(data []byte) (words []uint64) {
	for word := range slices.Chunk(append(data, make([]byte, 8-len(data)%8)...), 8) {
		words = append(words, binary.NativeEndian.Uint64(word))
	}
	return words
}
