package jitconv_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testenv"
)

const (
	vm, child = 70001, 70002
	heap      = 0x7f00_0000_0000
	dumpName  = "jit-70001.dump"
)

// A scene is a recording and a dump in the making. Its process starts at one
// second, and maps its dump and a megabyte for code.
type scene struct {
	*dumptest.Recording
	t    *testing.T
	dir  Dir
	dump *dumptest.Jitdump
	// dumpAt is where the dump goes in dir, or "" for nowhere.
	dumpAt string
}

func newScene(t *testing.T) *scene {
	s := &scene{dumptest.NewRecording(), t, NewDir(t), dumptest.NewJitdump(vm), dumpName}
	s.start(vm, dumpName)
	return s
}

func (s *scene) start(pid uint32, dump string) {
	s.Exec(second, pid, "node")
	s.Map(second, pid, heap, 1<<20, "//anon")
	s.Map(second, pid, 0x9000, 0x1000, "/gone/"+dump)
}

// write writes both files, and returns the path of the recording.
func (s *scene) write() string {
	if s.dumpAt != "" {
		s.dir.Write(s.dumpAt, s.dump.Data)
	}
	return s.dir.Write("perf.data", s.Bytes())
}

// expect checks that inject and pprof both give the samples, in time order, these
// stacks. It returns inject's report.
func (s *scene) expect(want []stack, symbols ...jitconv.Symbols) *jitconv.Report {
	s.t.Helper()
	recording := s.write()
	report := inject(s.t, s.dir, recording, symbols...)
	Equal(s.t, "stacks after inject", modelStacks(s.t, report.Output), want)
	p, _ := makeProfile(s.t, fromPath(recording), jitconv.ProfileOptions{Symbols: symbols})
	Equal(s.t, "stacks in the profile", tally(profileStacks(p)), tally(want))
	return report
}

func counts(p jitconv.ProcessReport) [3]int { return [3]int{p.Named, p.Uncertain, p.Unnamed} }

func TestTheRulesInTheirOrder(t *testing.T) {
	s := newScene(t)
	s.Map(second, vm, 0x40_0000, 0x1000, "/usr/bin/vm")
	s.dump.Load(2*second, 0x40_0000, 0x10, "builtin")
	s.dump.Load(2*second, heap, 0x100, "old")
	s.dump.Load(4*second, heap+0x40, 0x10, "tie loser")
	s.dump.Load(4*second, heap+0x40, 0x10, "new")
	s.dump.Load(6*second, heap+0x200, 0x10, "late")
	s.dump.Load(6*second, 0x40_0100, 0x10, "late in a file")
	s.dir.Write("perf-70001.map", fmt.Appendf(nil, "%x 10 stale\n%[1]x 10 mapped\n%x 10 also mapped\n", heap+0x300, heap))

	s.Sample(3*second, vm, heap+0x40, 0x40_0000)
	s.Sample(4*second, vm, heap+0x40, heap+0x50, heap+0x3f)
	s.Sample(6*second-11*millisecond, vm, heap+0x200)
	s.Sample(6*second-9*millisecond, vm, heap+0x200, 0x40_0100, heap+0x300)
	s.Map(7*second, vm, heap, 0x1000, "/usr/lib/libnew.so")
	s.Sample(8*second, vm, heap+0x40)
	report := s.expect([]stack{{"old", "builtin"}, {"new", "old", "old"}, {other}, {"late", other, "mapped"}, {other}})
	Equal(t, "counts", counts(report.Processes[0]), [3]int{3, 0, 1})
}

func TestGrownRegionHidesNothing(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "first")
	s.Sample(3*second, vm, heap)
	s.Map(4*second, vm, heap, 2<<20, "//anon") // the kernel reports the merged mapping
	s.dump.Load(5*second, heap+1<<20, 0x10, "second")
	s.Sample(6*second, vm, heap+1<<20, heap)
	s.Map(7*second, vm, heap, 2<<20, "/memfd:doublemapper (deleted)")
	s.Sample(8*second, vm, heap)
	s.Map(9*second, vm, heap, 2<<20, "/dev/zero (deleted)")
	s.Sample(10*second, vm, heap)
	want := []stack{{"first"}, {"second", "first"}, {"first"}, {"first"}}
	report := s.expect(want)
	Equal(t, "stacks in perf", perfStacks(t, s.dir, report.Output), want)
}

// Small ranges, close times and few addresses make caches and mappings go stale.
func TestAttributionAgreesWithAScanOfAllLoads(t *testing.T) {
	type load struct{ time, addr, size uint64 }
	Property(t, 60, func(r *rapid.T) {
		s, now := newScene(t), uint64(2*second)
		draw := func(most uint64) uint64 { return rapid.Uint64Range(0, most).Draw(r, "") }
		var loads []load
		var samples [][]uint64 // the time, and then the stack
		for range 150 {
			now += draw(4) * millisecond
			switch draw(9) {
			case 0:
				s.Map(now, vm, heap+draw(3)*0x400, 0x1000, "//anon")
			case 1:
				s.Round()
			case 2, 3, 4:
				l := load{now, heap + draw(31)*0x40, (1 + draw(9)) * 0x40}
				s.dump.Load(l.time, l.addr, l.size, fmt.Sprint("f", len(loads)))
				loads = append(loads, l)
			default:
				now++
				samples = append(samples, []uint64{now, heap + draw(39)*0x40, heap + draw(39)*0x40})
				s.Sample(now, vm, samples[len(samples)-1][1:]...)
				now++
			}
		}
		var want []stack
		for _, sample := range samples {
			frames := stack{other, other}
			for depth, addr := range sample[1:] {
				for i, l := range loads {
					if addr-l.addr < l.size && (l.time <= sample[0] || frames[depth] == other && l.time <= sample[0]+10*millisecond) {
						frames[depth] = fmt.Sprint("f", i)
					}
				}
			}
			want = append(want, frames)
		}
		Equal(r, "stacks", modelStacks(t, inject(t, s.dir, s.write()).Output), want)
	})
}

func TestSamplesAreSortedAcrossRounds(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "old")
	s.dump.Load(4*second, heap, 0x10, "new")
	s.Sample(5*second, vm, heap)
	s.Round()
	s.Sample(3*second, vm, heap) // from the other processor
	s.Round()
	Equal(t, "warnings", s.expect([]stack{{"old"}, {"new"}}).Warnings, nil)
}

func TestForkAndExec(t *testing.T) {
	build := func() *scene {
		s := newScene(t)
		s.dump.Load(2*second, heap, 0x10, "before")
		s.Fork(3*second, child, vm)
		s.dump.Load(4*second, heap, 0x10, "after")
		return s
	}
	t.Run("a child shares the dump until it execs", func(t *testing.T) {
		s := build()
		s.Sample(5*second, child, heap)
		s.Exec(6*second, child, "sh")
		s.Map(6*second, child, heap, 0x1000, "//anon")
		s.Sample(7*second, child, heap)
		s.expect([]stack{{"after"}, {other}})
	})
	t.Run("a child with its own dump keeps the loads from before", func(t *testing.T) {
		s, own := build(), dumptest.NewJitdump(child)
		s.Map(3*second+1, child, 0x9000, 0x1000, "/gone/jit-70002.dump")
		own.Load(4*second, heap+0x10, 0x10, "own")
		s.dir.Write("jit-70002.dump", own.Data)
		s.Sample(5*second, child, heap+0x10, heap)
		s.Sample(6*second, vm, heap+0x10, heap)
		s.expect([]stack{{"own", "before"}, {other, "after"}})
	})
	t.Run("a child without JIT samples is not listed", func(t *testing.T) {
		s := build()
		s.Sample(5*second, child, 0x5000)
		s.Sample(6*second, vm, heap)
		Equal(t, "processes", len(s.expect([]stack{{other}, {"after"}}).Processes), 1)
	})
	t.Run("a reused pid inherits nothing", func(t *testing.T) {
		s := build()
		s.Sample(5*second, vm, heap)
		s.Exit(6*second, vm)
		s.Fork(7*second, vm, 1)
		s.Sample(8*second, vm, heap)
		s.expect([]stack{{"after"}, {other}})
	})
}

func TestClocks(t *testing.T) {
	const zero = second
	build := func(flags uint64, stamp func(uint64) uint64) *scene {
		s := newScene(t)
		binary.LittleEndian.PutUint64(s.dump.Data[dumptest.JitdumpFlagsAt:], flags)
		s.CycleClock(zero)
		s.dump.Load(stamp(second+50*millisecond), heap, 0x10, "old")
		s.dump.Load(stamp(4*second), heap, 0x10, "new")
		s.Sample(3*second, vm, heap)
		s.Sample(5*second, vm, heap)
		return s
	}
	nanoseconds := func(t uint64) uint64 { return t }
	t.Run("cycles", func(t *testing.T) {
		s := build(1, func(t uint64) uint64 { return 2 * (t - zero) })
		s.DefaultClock = true
		Equal(t, "warnings", s.expect([]stack{{"old"}, {"new"}}).Warnings, nil)
	})
	t.Run("the flag for cycles over nanoseconds", func(t *testing.T) {
		Equal(t, "warnings", kinds(build(1, nanoseconds).expect([]stack{{"old"}, {"new"}}).Warnings), []string{"clock"})
	})
	t.Run("no -k mono", func(t *testing.T) {
		s := build(0, nanoseconds)
		s.DefaultClock = true
		report := s.expect([]stack{{"old"}, {"old"}})
		Equal(t, "counts", counts(report.Processes[0]), [3]int{2, 2, 0})
		Contains(t, warningOf(t, report.Warnings, "uncertain-samples").Message, "-k mono")
	})
}

func TestFindingTheDump(t *testing.T) {
	build := func(dumpAt string, loaded uint64) *scene {
		s := newScene(t)
		s.dumpAt = dumpAt
		s.dump.Load(loaded, heap, 0x10, "f")
		s.Sample(3*second, vm, heap)
		return s
	}
	named, unnamed := []stack{{"f"}}, []stack{{other}}
	t.Run("under its recorded directories", func(*testing.T) { build("gone/"+dumpName, 2*second).expect(named) })
	for _, name := range []string{"jit-70005-70001-lhEyOl.dump", "jit-70005-70001-1vlfuk"} {
		t.Run("under Bun's name "+name, func(*testing.T) {
			s := build(name, 2*second)
			s.Data = nil
			s.start(vm, name)
			s.Sample(3*second, vm, heap)
			s.expect(named)
		})
	}
	t.Run("in a tree", func(*testing.T) {
		s := build("a/b/"+dumpName, 2*second)
		s.expect(named, jitconv.Symbols{Path: s.dir.Path("a")})
	})
	t.Run("under another name", func(*testing.T) {
		s := build("renamed", 2*second)
		s.expect(named, jitconv.Symbols{Path: s.dir.Path("renamed")})
	})
	t.Run("a leftover is skipped unless it is named", func(t *testing.T) {
		s := build(dumpName, second/2)
		Contains(t, warningOf(t, s.expect(unnamed).Warnings, "leftover").Message, "0.50 s before process 70001", "--symbols 70001=")
		warningOf(t, s.expect(named, jitconv.Symbols{Path: s.dir.Path(dumpName)}).Warnings, "leftover")
	})
	t.Run("a leftover map lies elsewhere", func(t *testing.T) {
		s := build("", 0)
		s.dir.Write("perf-70001.map", []byte("5000000 10 g\n"))
		Contains(t, warningOf(t, s.expect(unnamed).Warnings, "leftover").Message, "none of its code")
	})
	t.Run("of several that fit, none is picked", func(t *testing.T) {
		s := build("all/a/"+dumpName, 2*second)
		rival := dumptest.NewJitdump(vm)
		rival.Load(2*second, heap, 0x10, "g")
		path := s.dir.Write("all/b/"+dumpName, rival.Data)
		report := s.expect(unnamed, jitconv.Symbols{Path: s.dir.Path("all")})
		Contains(t, warningOf(t, report.Warnings, "several-dumps").Message, "--symbols 70001="+path)
		s.expect([]stack{{"g"}}, jitconv.Symbols{Path: path, PID: vm})
	})
	t.Run("a missing dump stops no other process", func(t *testing.T) {
		s := build(dumpName, 2*second)
		s.start(child, "jit-70002.dump")
		s.Sample(4*second, child, heap)
		report := s.expect([]stack{{"f"}, {other}})
		Contains(t, warningOf(t, report.Warnings, "unnamed-samples").Message, "pid 70002", "/gone/jit-70002.dump was not found")
	})
	t.Run("without a dump, the runtime's flag is given", func(t *testing.T) {
		s := build("", 0)
		s.Data = nil
		s.Exec(second, vm, "node")
		s.Map(second, vm, heap, 0x1000, "//anon")
		s.Sample(2*second, vm, heap)
		Contains(t, s.expect(unnamed).Processes[0].Causes[0], "--perf-prof")
	})
}

func TestConvertedELFKeepsItsMarks(t *testing.T) {
	s := newScene(t)
	s.dumpAt = "elsewhere/" + dumpName
	s.dump.Load(2*second, heap, 0x30, "outer")
	s.dump.Load(3*second, heap+0x10, 0x10, "inner")
	s.dump.Close(6 * second)
	s.Sample(4*second, vm, heap, heap+0x10, heap+0x20)
	s.write()
	given := convertFile(t, s.dir, s.dir.Path(s.dumpAt), jitconv.ConvertOptions{})
	want := []stack{{"outer#0", "inner%75", "outer#1"}}
	report := s.expect(want, jitconv.Symbols{Path: given})
	Equal(t, "files written", report.Processes[0].Written, nil)
	Equal(t, "stacks in perf", perfStacks(t, s.dir, report.Output), want)
}

func TestConvertDuringARecording(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "warm-up")
	s.dump.Load(50*second, heap, 0x10, "sampled")
	s.dump.Load(70*second, heap, 0x10, "later")
	s.Sample(60*second, vm, heap)
	s.Sample(61*second, vm, heap)
	f, _ := convertBytes(t, s.dump.Data, jitconv.ConvertOptions{During: fromPath(s.write())})
	Equal(t, "names", elfNames(t, f), []string{"sampled"})
}

func TestOnlyTouchedCodeIsKept(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "hot")
	s.dump.Load(2*second, heap+0x10, 0x10, "cold")
	s.Sample(3*second, vm, heap)
	image := s.dir.Path("perf.jit.data.syms/70001/jitted-node.so")
	Equal(t, "files", s.expect([]stack{{"hot"}}).Processes[0].Written, []string{image})
	Equal(t, "names", elfNames(t, openELF(t, image)), []string{"hot"})

	t.Setenv("PERF_BUILDID_DIR", s.dir.Path("cache"))
	_, err := jitconv.Inject(t.Context(), fromPath(s.write()), toPath(s.dir.Path("perf.jit.data")), jitconv.InjectOptions{AllCode: true})
	Check(t, err)
	f := openELF(t, image)
	Equal(t, "names with all code", elfNames(t, f), []string{"hot", "cold"})
	code, err := f.Section(".text").Data()
	Check(t, err)
	Equal(t, "code", code, slices.Concat(dumptest.Code("hot", 0x10), dumptest.Code("cold", 0x10)))
	note, err := f.Section(".note.gnu.build-id").Data()
	Check(t, err)
	id := fmt.Sprintf("%x", note[16:])
	Equal(t, "cached file", ReadFile(t, s.dir.Path("cache/.build-id/"+id[:2]+"/"+id[2:]+"/elf")), ReadFile(t, image))
	Contains(t, s.dir.Run("perf", "buildid-list", "-i", "perf.jit.data"), id+" "+image)
}

func TestFailedInjectLeavesNothing(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "f")
	s.Sample(3*second, vm, heap)
	recording := s.write()
	s.dir.Write("out.syms", []byte("in the way"))
	_, err := jitconv.Inject(t.Context(), fromPath(recording), toPath(s.dir.Path("out")), jitconv.InjectOptions{})
	Fails(t, err, "out.syms")
	_, err = jitconv.Inject(t.Context(), fromPath(recording), toPath(s.dir.Path(dumpName)), jitconv.InjectOptions{})
	Fails(t, err, "it is the input")
	entries, err := os.ReadDir(s.dir.Path("."))
	Check(t, err)
	Equal(t, "files", len(entries), 3)
	Equal(t, "dump", ReadFile(t, s.dir.Path(dumpName)), s.dump.Data)
}
