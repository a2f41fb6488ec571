package jitconv_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const clockDataFeature = 29

// wallAtZero is the wall time at which the scenes' monotonic clock started.
var wallAtZero = time.Unix(1_790_000_000, 0)

func (s *scene) tellWallTime() {
	s.Features = map[int][]byte{clockDataFeature: s.Order.AppendUint64(s.Order.AppendUint64(make([]byte, 8), uint64(wallAtZero.UnixNano())), 0)}
}

// newMapScene returns a scene whose process has no dump.
func newMapScene(t *testing.T, program string) *scene {
	s := &scene{Recording: dumptest.NewRecording(), t: t, dir: NewDir(t)}
	s.Exec(second, vm, program)
	s.Map(second, vm, heap, 1<<20, "//anon")
	return s
}

// writeMap writes a map with a function every 0x10 bytes, as it was at a time.
func (s *scene) writeMap(name string, at time.Duration, functions ...string) string {
	var text []byte
	for i, function := range functions {
		text = fmt.Appendf(text, "%x 10 %s\n", heap+0x10*i, function)
	}
	path := s.dir.Write(name, text)
	Check(s.t, os.Chtimes(path, time.Time{}, wallAtZero.Add(at)))
	return path
}

const first, later, steady = "long First.work(int)", "long Second.work(int)", "void Main.run()"

func TestOneSnapshotProvesOnlyItsStubs(t *testing.T) {
	s := newMapScene(t, "java")
	s.writeMap("perf-70001.map", 9*time.Second, "vtable stub", later)
	s.Sample(2*second, vm, heap)
	s.Sample(3*second, vm, heap+0x10)
	s.Sample(4*second, vm, heap, heap+0x14)
	report := s.expect([]stack{{"vtable stub"}, {later}, {"vtable stub", later}})
	Equal(t, "named, uncertain, unnamed", counts(report.Processes[0]), [3]int{3, 2, 0})
	Contains(t, warningOf(t, report.Warnings, jitconv.KindUncertainSamples).Message, "snapshot")
}

func TestTheInterpreterIsNoName(t *testing.T) {
	s := newMapScene(t, "java")
	s.writeMap("perf-70001.map", 9*time.Second, "Interpreter")
	s.Sample(2*second, vm, heap)
	report := s.expect([]stack{{"Interpreter"}})
	Equal(t, "named, uncertain, unnamed", counts(report.Processes[0]), [3]int{0, 0, 1})
}

func TestSnapshotsAroundASampleMustAgree(t *testing.T) {
	for how, names := range map[string][3]string{
		"by their names":              {"perf-70001.at-2000000000.map", "perf-70001.at-4000000000.map", "perf-70001.map"},
		"by their modification times": {"perf-70001.z.map", "perf-70001.y.map", "perf-70001.x.map"},
		"given":                       {"a/perf-70001.map", "b/perf-70001.map", "c/perf-70001.map"},
	} {
		t.Run(how, func(t *testing.T) {
			s := newMapScene(t, "java")
			s.tellWallTime()
			var given []jitconv.Symbols
			for i, method := range []string{first, first, later} {
				written := time.Duration(2+2*i) * time.Second
				if strings.Contains(names[i], "at-") {
					written = time.Hour // as after copying
				}
				if path := s.writeMap(names[i], written, method, steady); how == "given" {
					given = append(given, jitconv.Symbols{Path: path})
				}
			}
			s.Sample(1500*millisecond, vm, heap) // before all
			s.Sample(3000*millisecond, vm, heap) // agreed
			s.Sample(4500*millisecond, vm, heap) // disputed, and nearer to the first
			s.Sample(5000*millisecond, vm, heap+0x10)
			s.Sample(5500*millisecond, vm, heap)
			report := s.expect([]stack{{first}, {first}, {first}, {steady}, {later}}, given...)
			Equal(t, "named, uncertain, unnamed", counts(report.Processes[0]), [3]int{5, 3, 0})
		})
	}
}

func TestASpareMapIsMentioned(t *testing.T) {
	s := newMapScene(t, "luajit")
	s.Sample(2*second, vm, heap)
	spare, used := s.writeMap("a.map", 0, "a"), s.writeMap("b.map", 0, "b")
	report := s.expect([]stack{{"b"}}, jitconv.Symbols{Path: spare, PID: vm}, jitconv.Symbols{Path: used, PID: vm})
	Equal(t, "file", warningOf(t, report.Warnings, jitconv.KindUnusedSymbols).File, spare)
}

func TestConvertedFilesKnowWhatWasReused(t *testing.T) {
	for name, options := range map[string]jitconv.TableOptions{"marks": {}, "latest": {Keep: jitconv.KeepLatest}, "plain": {PlainNames: true}} {
		dir := NewDir(t)
		table := convertFile(t, dir, Fixture("postgres/jit-18057.dump"), jitconv.ConvertOptions{TableOptions: options})
		recording := dir.Write("perf.data", ReadFile(t, Fixture("postgres/perf.data")))
		report := inject(t, dir, recording, jitconv.Symbols{Path: table})
		Equal(t, name, counts(report.Processes[0]), [3]int{28, 28, 0})
		Equal(t, "the dump is called missing", slices.Contains(kinds(report.Warnings), jitconv.KindDumpNotFound), false)

		// jitconv 0.1.0 wrote no such section.
		dir.Write(filepath.Base(table), bytes.Replace(ReadFile(t, table), []byte(".jitconv.reused"), []byte(".something.else"), 1))
		Equal(t, name+", as released", inject(t, dir, recording, jitconv.Symbols{Path: table}).Processes[0].Uncertain, 28)
	}
}

func TestAMapVouchesForTheEndOfACutDump(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "kept")
	s.dump.Load(2*second, heap+0x10, 0x10, "replaced")
	s.dump.Data = s.dump.Data[:s.dump.Load(3*second, heap+0x10, 0x10, "new")+20]
	s.writeMap("perf-70001.map", time.Hour, "kept", "new", "fresh")
	for i := range uint64(3) {
		s.Sample(4*second, vm, heap+0x10*i)
	}
	report := s.expect([]stack{{"kept"}, {"replaced"}, {"fresh"}})
	Equal(t, "named, uncertain, unnamed", counts(report.Processes[0]), [3]int{3, 1, 0})
	Equal(t, "the cut itself is a note", warningOf(t, report.Warnings, jitconv.KindCutShort).Note, true)
	Contains(t, warningOf(t, report.Warnings, jitconv.KindUncertainSamples).Message, "next time")
}

func TestCallersHaveTheLineOfTheirCall(t *testing.T) {
	s := newScene(t)
	for i, name := range []string{"JS:*f /a.js:3:1", "JS:^f /a.js:3:1"} {
		addr := heap + 0x100*uint64(i)
		s.dump.Lines(2*second, addr, dumptest.Row{Addr: addr, Line: 5, File: "/a.js"}, dumptest.Row{Addr: addr + 8, Line: 9, File: "/a.js"})
		s.dump.Load(2*second, addr, 0x10, name)
	}
	s.Sample(3*second, vm, heap+8, heap+8, heap, heap+0x10c)
	p, _ := makeProfile(t, fromPath(s.write()), jitconv.ProfileOptions{})
	var got []int64
	for _, l := range p.Sample[0].Location {
		got = append(got, l.Line[0].Line)
	}
	Equal(t, "lines of a leaf, a caller, a caller at its start, and baseline code", got, []int64{9, 5, 5, 0})
}

func TestAChainEndsAtAFalseMarker(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Sample(3*second, vm, heap, heap+4, math.MaxUint64, heap+8)
	report := s.expect([]stack{{"f", "f"}})
	Equal(t, "stacks in perf", perfStacks(t, s.dir, report.Output), []stack{{"f", "f"}})
}

func TestLossesAreReported(t *testing.T) {
	const lost, throttle, lostSamples = 2, 5, 13
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "f")
	for i := range uint64(3) {
		s.Sample(3*second+i, vm, heap)
	}
	s.Add(lost, 0, 1, 1, vm, 4*second)
	s.Add(lostSamples, 0, 1, vm, 4*second) // the same one again
	s.Add(throttle, 0, 4*second, 1, 1, vm, 4*second)
	report := inject(t, s.dir, s.write())
	Equal(t, "lost, throttles", []int{report.Lost, report.Throttles}, []int{1, 1})
	Contains(t, warningOf(t, report.Warnings, jitconv.KindLostSamples).Message, "25.0%")
	warningOf(t, report.Warnings, jitconv.KindThrottled)
}

func TestFlawedStacksAreCounted(t *testing.T) {
	s := newMapScene(t, "mono")
	s.Map(second, vm, 0x40_0000, 0x1000, "/gone/mono")
	s.writeMap("perf-70001.map", time.Hour, "f")
	s.Sample(2*second, vm, heap, heap+0x800, 0x40_0010)
	for i := range uint64(60) {
		s.Sample(3*second+i, vm, heap, 0x1234)
	}
	report := inject(t, s.dir, s.write())
	Equal(t, "unnamed callers, short chains", []int{report.Processes[0].UnnamedCallers, report.Processes[0].ShortChains}, []int{1, 60})
	Contains(t, warningOf(t, report.Warnings, jitconv.KindCutStacks).Message, "MONO_DEBUG=disable_omit_fp")
}

func TestPythonWithoutStackDumpsGetsAHint(t *testing.T) {
	s := newMapScene(t, "python3.13")
	s.writeMap("perf-70001.map", time.Hour, "py::f:a.py")
	s.Sample(2*second, vm, 0x40_0000)
	Contains(t, warningOf(t, inject(t, s.dir, s.write()).Warnings, jitconv.KindCutStacks).Message, "--call-graph dwarf")
}

func TestOneCauseIsToldOnce(t *testing.T) {
	s := newScene(t)
	s.dumpAt = ""
	for pid := uint32(vm + 1); pid < vm+10; pid++ {
		s.start(pid, fmt.Sprintf("jit-%d.dump", pid))
		s.Sample(2*second, pid, heap)
	}
	report := inject(t, s.dir, s.write())
	Equal(t, "warnings", kinds(report.Warnings), []string{jitconv.KindUnnamedSamples})
	Contains(t, report.Warnings[0].Message, "and 6 more: 9 JIT samples")
	Contains(t, report.Processes[8].Causes[0], "jit-70010.dump")
}

func TestAnEmptyDumpIsNotCalledMissing(t *testing.T) {
	s := newScene(t)
	s.dump.Data = nil
	s.Sample(2*second, vm, heap)
	if said := fmt.Sprint(inject(t, s.dir, s.write()).Warnings); strings.Contains(said, "not found") || !strings.Contains(said, "is empty") {
		t.Errorf("got %s", said)
	}
}

func TestDumpsOnOtherClocks(t *testing.T) {
	wall := uint64(wallAtZero.UnixNano()) + 2*second
	for name, c := range map[string]struct {
		time          uint64
		tells, warned bool
	}{"zero": {0, false, true}, "wall time": {wall, false, true}, "wall time that the recording converts": {wall, true, false}} {
		s := newScene(t)
		if c.tells {
			s.tellWallTime()
		}
		s.dump.Load(c.time, heap, 0x10, "f")
		s.Sample(3*second, vm, heap)
		s.Exit(4*second, vm)
		Equal(t, name, slices.Contains(kinds(s.expect([]stack{{"f"}}).Warnings), jitconv.KindClock), c.warned)
	}
}

func TestAChildsDumpMayStartAsACopy(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "parent")
	copied := dumptest.NewJitdump(child)
	copied.Data, copied.Index = slices.Clone(s.dump.Data), 1
	copied.Load(4*second, heap+0x10, 0x10, "child")
	s.dir.Write("jit-70002.dump", copied.Data)
	s.Fork(3*second, child, vm)
	s.Map(3*second, child, 0x9000, 0x1000, "/gone/jit-70002.dump")
	s.Sample(5*second, child, heap+0x10, heap+4)
	s.expect([]stack{{"child", "parent"}})
}

func TestADumpThatWasNeverMapped(t *testing.T) {
	s := newMapScene(t, "vm")
	s.dump, s.dumpAt = dumptest.NewJitdump(vm), dumpName
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Sample(3*second, vm, heap)
	s.expect([]stack{{"f"}})
}

func TestCodeInScratchFiles(t *testing.T) {
	for _, path := range []string{"/dev/shm/code.1 (deleted)", "/dev/shm/code", "/tmp/ffiAbc123 (deleted)", "/dev/hugepages/code"} {
		s := &scene{Recording: dumptest.NewRecording(), t: t, dir: NewDir(t)}
		s.Map(second, vm, heap, 1<<20, path)
		s.writeMap("perf-70001.map", time.Hour, "f")
		s.Sample(2*second, vm, heap)
		s.expect([]stack{{"f"}})
	}
}

func TestSignExtendedAddressesOnARM(t *testing.T) {
	d := dumptest.NewJitdumpFor(7, elf.EM_ARM, binary.LittleEndian)
	d.Load(1, 0xffffffff_b4f82fc0, 0x10, "f")
	Equal(t, "table", tableRows(t, tableOf(t, openDump(t, fromBytes(d.Data)))), []string{row(0xb4f82fc0, 0x10, "f")})
}

func folded(t *testing.T, in jitconv.Input, options jitconv.ProfileOptions) []string {
	t.Helper()
	var out strings.Builder
	options.Format = jitconv.FormatFolded
	_, err := jitconv.Profile(t.Context(), in, jitconv.Output{Writer: &out}, options)
	Check(t, err)
	return lines(out.String())
}

func TestNamesOfMoreRuntimes(t *testing.T) {
	s := newMapScene(t, "vm")
	names := []string{"_ZN2ns3addEii", "_RNvCs1234_4demo3hit", "Baseline: hot (a.js:1:14)", "Ion: hot (a.js:1:14)", "::_warm", "*::_warm"}
	s.writeMap("perf-70001.map", time.Hour, names...)
	for i := range names {
		s.Sample(2*second, vm, heap+0x10*uint64(i))
	}
	Equal(t, "stacks", folded(t, fromPath(s.write()), jitconv.ProfileOptions{MergeVersions: true}), []string{"vm;::_warm 2", "vm;demo::hit 1", "vm;hot 2", "vm;ns::add 1"})
}

func TestJemallocProfile(t *testing.T) {
	const heapV2 = "heap_v2/1\n  t*: 3: 96 [0: 0]\n  t0: 3: 96 [0: 0]\n@ 0x1008 0x1018\n  t*: 3: 96 [0: 0]\n  t0: 3: 96 [0: 0]\n\nMAPPED_LIBRARIES:\n1000-2000 rwxp 00000000 00:00 0\n"
	symbols := []jitconv.Symbols{{Path: NewDir(t).Write("perf-7.map", []byte("1000 10 leaf\n1010 10 caller\n"))}}
	Equal(t, "stacks", folded(t, fromBytes([]byte(heapV2)), jitconv.ProfileOptions{Symbols: symbols}), []string{"caller;leaf 96"})
}

func TestALineThatLostItsAddress(t *testing.T) {
	for _, fragment := range []string{" other", "JS:~other /b.js:3:4"} {
		dump := openDump(t, fromBytes([]byte("1000 40 JS:*good /a.js:1:2\n"+fragment+"\n")))
		Equal(t, fragment, tableRows(t, tableOf(t, dump)), []string{row(0x1000, 0x40, "JS:*good /a.js:1:2")})
		Equal(t, "warnings", kinds(dump.Warnings()), []string{jitconv.KindBadLine})
	}
}
