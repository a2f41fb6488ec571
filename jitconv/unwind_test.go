package jitconv_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const (
	archFeature = 6
	stackBottom = 0x7ff0_0000
	lowHeap     = 0x4000_0000
)

// A machine says where perf has its registers, and where V8 its frame record.
type machine struct {
	name       string
	number     elf.Machine
	mask       uint64
	pc, sp, fp int
	word       int
}

var machines = []machine{
	{"x86_64", elf.EM_X86_64, 0xff0fff, 8, 7, 6, 8}, {"aarch64", elf.EM_AARCH64, 0x1ffffffff, 32, 31, 29, 8},
	{"armv7l", elf.EM_ARM, 0xffff, 15, 13, 11, 4}, {"riscv64", elf.EM_RISCV, 0xffffffff, 0, 2, 8, 8},
}

func newDumpScene(t *testing.T, m machine) *scene {
	s := newScene(t)
	s.StackDumps, s.Registers, s.dump = true, m.mask, dumptest.NewJitdumpFor(vm, m.number, binary.LittleEndian)
	s.Text(archFeature, m.name)
	s.Map(second, vm, lowHeap, 1<<20, "//anon")
	return s
}

// sampleStack adds a sample whose frame pointer is at the bottom of its stack.
func (s *scene) sampleStack(m machine, pc uint64, words ...uint64) {
	registers := make([]uint64, bits.OnesCount64(m.mask))
	registers[m.pc], registers[m.sp], registers[m.fp] = pc, stackBottom, stackBottom
	var data []byte
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, word)[:len(data)+m.word]
	}
	s.SampleRegisters(3*second, vm, pc, nil, registers, data)
}

func TestFrameRecordsOnEachMachine(t *testing.T) {
	for _, m := range machines {
		t.Run(m.name, func(t *testing.T) {
			s, word := newDumpScene(t, m), uint64(m.word)
			for i, name := range []string{"JS:leaf", "JS:middle", "JS:outer", "JS:stray"} {
				s.dump.LoadCode(2*second, lowHeap+uint64(i)*0x100, 0x100, name, nil)
			}
			s.sampleStack(m, lowHeap+8, stackBottom+4*word, lowHeap+0x108, lowHeap+0x308, 0x5ec2e7, stackBottom+64*word, lowHeap+0x208)
			report := s.expect([]stack{{"JS:leaf", "JS:middle", "JS:outer"}})
			Equal(t, "stacks", report.Stacks, &jitconv.StackReport{Cut: 1})
			Contains(t, warningOf(t, report.Warnings, jitconv.KindCutStacks).Message, "--call-graph dwarf,8192")
			Equal(t, "the output holds stack bytes", bytes.Contains(ReadFile(t, report.Output), []byte{0xe7, 0xc2, 0x5e, 0}), false)
			Equal(t, "names", elfNames(t, openELF(t, report.Processes[0].Written[0])), []string{"JS:leaf", "JS:middle", "JS:outer"})
		})
	}
}

func injectWith(t *testing.T, dir Dir, recording string, options jitconv.InjectOptions) *jitconv.Report {
	t.Helper()
	options.NoBuildIDCache = true
	report, err := jitconv.Inject(t.Context(), fromPath(recording), toPath(dir.Path("perf.jit.data")), options)
	Check(t, err)
	return report
}

func TestUnwindDataWithItsHeaderFirstOrLast(t *testing.T) {
	frames, header := dumptest.EHFrame(0x18)
	for name, data := range map[string][]byte{"first": slices.Concat(header, frames), "last": slices.Concat(frames, header)} {
		t.Run(name, func(t *testing.T) {
			s := newDumpScene(t, machines[0])
			for i, name := range []string{"leaf", "caller"} {
				s.dump.Unwind(2*second, data, len(header))
				s.dump.Load(2*second, heap+uint64(i)*0x100, 0x18, name)
			}
			s.sampleStack(machines[0], heap+4, heap+0x104, 0)
			Equal(t, "stacks", s.expect([]stack{{"leaf", "caller"}}).Stacks, &jitconv.StackReport{Whole: 1})

			image := injectWith(t, s.dir, s.write(), jitconv.InjectOptions{Stacks: jitconv.KeepStacks}).Processes[0].Written[0]
			Equal(t, "symbols", elfRows(t, openELF(t, image)), []string{row(heap, 0x18, "leaf")})
			Contains(t, s.dir.Run("readelf", "--debug-dump=frames", image), fmt.Sprintf("pc=%016x..%016x", heap, heap+0x18))
		})
	}
}

func TestStacksAreKeptWhereUnwindingWouldLoseThem(t *testing.T) {
	for why, m := range map[string]machine{"/gone/node": machines[0], "ppc64le": {"ppc64le", elf.EM_PPC64, 1<<33 - 1, 32, 1, 31, 8}} {
		s := newDumpScene(t, m)
		s.Map(second, vm, 0x40_0000, 0x1000, "/gone/node")
		s.dump.Load(2*second, heap, 0x10, "f")
		s.sampleStack(m, 0x40_0000, heap+4, 0x5ec2e7)
		report := inject(t, s.dir, s.write())
		Contains(t, warningOf(t, report.Warnings, jitconv.KindStacksKept).Message, why)
		Equal(t, "the output holds stack bytes", bytes.Contains(ReadFile(t, report.Output), []byte{0xe7, 0xc2, 0x5e, 0}), true)
		Equal(t, "names for perf's unwinder", elfNames(t, openELF(t, report.Processes[0].Written[0])), []string{"f"})
		Equal(t, "JIT samples, for a word on the stack", report.Processes[0].Named, 0)
	}
}

func TestOnlySelectedStacksCountAsNotUnwound(t *testing.T) {
	for m, want := range map[machine]bool{machines[0]: false, {"ppc64le", elf.EM_PPC64, 1<<33 - 1, 32, 1, 31, 8}: true} {
		s := newDumpScene(t, m)
		s.dump.Load(2*second, heap, 0x10, "f")
		s.sampleStack(m, heap+4, 0, 0)
		s.SampleRegisters(4*second, vm+1, heap+4, nil, make([]uint64, bits.OnesCount64(m.mask)), make([]byte, 16))
		_, said := s.dir.Output(Command(t), "pprof", "--pid", fmt.Sprint(vm), s.write())
		Equal(t, m.name+" has a warning", strings.Contains(said, "stacks end at their first user frame"), want)
		Equal(t, m.name+" has one stack in it", strings.Contains(said, " 1 stacks end at their first user frame"), want)
	}
}

func TestLinkRegisterGivesALeafItsCallerOnce(t *testing.T) {
	s := newScene(t)
	s.Registers = 1 << 30
	s.Text(archFeature, "aarch64")
	for i, name := range []string{"leaf", "middle", "outer"} {
		s.dump.LoadCode(2*second, heap+uint64(i)*0x10, 0x10, name, nil)
	}
	s.SampleRegisters(3*second, vm, leaf, []uint64{inUser, leaf, outer}, []uint64{middle}, nil)           // no record
	s.SampleRegisters(4*second, vm, leaf, []uint64{inUser, leaf, middle, outer}, []uint64{middle}, nil)   // a record
	s.SampleRegisters(5*second, vm, leaf, []uint64{inUser, leaf, middle, outer}, []uint64{leaf - 2}, nil) // and after a call
	s.expect(slices.Repeat([]stack{{"leaf", "middle", "outer"}}, 3))
}

// namedStacks returns the names of all frames in a profile, a stack for each sample.
func namedStacks(p *pprof.Profile) (stacks []stack) {
	for _, sample := range p.Sample {
		frames := slices.Repeat(stack{other}, len(sample.Location))
		for i, l := range sample.Location {
			if len(l.Line) > 0 {
				frames[i] = l.Line[len(l.Line)-1].Function.Name
			}
		}
		stacks = append(stacks, slices.Repeat([]stack{frames}, int(sample.Value[0]))...)
	}
	return stacks
}

func TestStacksThatAreKnownByConstruction(t *testing.T) {
	for _, table := range Corpus(t, "stacks/*-dwarf/stacks.tsv") {
		capture := filepath.Dir(table)
		t.Run(filepath.Base(capture), func(t *testing.T) {
			want, samples := map[string]string{}, 0
			for _, line := range lines(strings.ReplaceAll(string(ReadFile(t, table)), "__qsort_r", "qsort_r")) {
				count, frames, _ := strings.Cut(line, "\t")
				leaf, _, _ := strings.Cut(frames, ";")
				want[leaf], samples = frames+";", samples+int(number(t, count, 10))
			}
			recording, root := filepath.Join(capture, "perf.data"), filepath.Join(capture, "root")
			check := func(p *pprof.Profile) (cut int) {
				checked := 0
				for _, frames := range namedStacks(p) {
					got := strings.ReplaceAll(strings.Join(frames, ";"), "__qsort_r", "qsort_r") + ";"
					switch right, listed := want[frames[0]]; {
					case !listed:
						continue
					case strings.Contains(capture, "oversized") && got != right && strings.HasPrefix(right, got):
						cut++
					case !strings.HasPrefix(got, right):
						t.Errorf("got %s, want %s", got, right)
					}
					checked++
				}
				Equal(t, "samples", checked, samples)
				return cut
			}
			p, report := makeProfile(t, fromPath(recording), jitconv.ProfileOptions{SymFS: root})
			if cut := check(p); report.Stacks.Cut < cut || report.Stacks.Whole+report.Stacks.Cut != report.Samples {
				t.Errorf("%d stacks are cut, and the report has %+v", cut, report.Stacks)
			}
			// The new recording refers to the program under root, and to its own files.
			dir := NewDir(t)
			Check(t, os.CopyFS(dir.Path("root"), os.DirFS(root)))
			injected := injectWith(t, dir, recording, jitconv.InjectOptions{SymFS: root})
			Check(t, os.CopyFS(dir.Path("root"+dir.Path("perf.jit.data.syms")), os.DirFS(dir.Path("perf.jit.data.syms"))))
			p, _ = makeProfile(t, fromPath(injected.Output), jitconv.ProfileOptions{SymFS: dir.Path("root")})
			check(p)
		})
	}
}

func TestNodeStacksOnOtherMachines(t *testing.T) {
	for _, recording := range Corpus(t, "stacks/*-node-dwarf/perf.data") {
		p, _ := makeProfile(t, fromPath(recording), jitconv.ProfileOptions{})
		hot := slices.DeleteFunc(namedStacks(p), func(s stack) bool { return !strings.HasPrefix(s[0], "JS:*hot") })
		if len(hot) < 170 || slices.ContainsFunc(hot, func(s stack) bool { return !slices.Contains(s, "Builtin:JSEntry") }) {
			t.Errorf("%s: the hot functions have the stacks %v", recording, tally(hot))
		}
	}
}

// wholeInPerf counts the stacks that perf shows out to the start of their thread.
func wholeInPerf(dir Dir, perf, recording string) int {
	script := dir.Run(perf, "script", "-i", recording, "--no-inline", "--max-stack", "1000", "-F", "tid,ip,sym")
	return len(regexp.MustCompile(`(?m) _*(start|clone3?)\n\n`).FindAllString(script, -1))
}

// checkWholeStacks holds each way of unwinding against perf inject, in each perf.
func checkWholeStacks(t *testing.T, dir Dir) {
	dir.Run("perf", "inject", "--jit", "-i", "perf.data", "-o", "peer.data")
	_, report := makeProfile(t, fromPath(dir.Path("perf.data")), jitconv.ProfileOptions{})
	for _, perf := range Perfs(t) {
		want := wholeInPerf(dir, perf, "peer.data")
		if report.Stacks.Whole < want || report.Stacks.Whole < report.Samples*8/10 {
			t.Errorf("the profile has %+v, and %s shows %d whole stacks", report.Stacks, perf, want)
		}
		// perf's own unwinder may stumble over other samples than after perf inject.
		for mode, least := range map[jitconv.Stacks]int{jitconv.ConvertStacks: want, jitconv.KeepStacks: max(want*98/100, report.Samples*7/10)} {
			output := injectWith(t, dir, dir.Path("perf.data"), jitconv.InjectOptions{Stacks: mode}).Output
			if got := wholeInPerf(dir, perf, output); got < least {
				t.Errorf("%s shows %d whole stacks in mode %d, want %d", perf, got, mode, least)
			}
		}
	}
}

func TestLiveWholeStacksOfNode(t *testing.T) {
	checkWholeStacks(t, recordNode(t, 300, "-e", "cpu-clock", "-F", "499", "--call-graph", "dwarf,32768"))
}

func TestLiveVDSO(t *testing.T) {
	NeedPerfRecord(t)
	dir := NewDir(t)
	dir.Run("gcc", "-O1", "-o", "spin", dir.Write("spin.c", []byte("#include <time.h>\nint main(void) { for (int i = 0; i < 50000000; i++) time(0); }")))
	dir.Run("perf", slices.Concat(record, strings.Fields("-B -e cpu-clock:u -F 999 --call-graph dwarf ./spin"))...)
	p, _ := makeProfile(t, fromPath(dir.Path("perf.data")), jitconv.ProfileOptions{})
	Contains(t, fmt.Sprint(tally(namedStacks(p))), "__vdso_time < main < ")
}
