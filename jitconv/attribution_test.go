package jitconv_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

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
	Equal(t, "counts", counts(report.Processes[0]), [3]int{3, 1, 1}) // "mapped" took the place of "stale"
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

func TestChildrenThatWereAlreadyRunning(t *testing.T) {
	attached := func() *scene {
		s := newScene(t)
		s.Fork(0, child, vm)
		s.Map(0, child, heap, 1<<20, "//anon")
		s.Sample(5*second, child, heap)
		return s
	}
	s := attached()
	s.dir.Write("perf-70001.map", fmt.Appendf(nil, "%x 10 inherited\n", heap))
	s.expect([]stack{{"inherited"}})

	s, own := attached(), dumptest.NewJitdump(child)
	s.Map(0, child, 0xa000, 0x1000, "/gone/jit-70002.dump")
	s.Map(0, child, 0x9000, 0x1000, "/gone/"+dumpName)
	own.Load(2*second, heap, 0x10, "own")
	s.dump.Load(3*second, heap, 0x10, "the parent's")
	s.dir.Write("jit-70002.dump", own.Data)
	s.expect([]stack{{"own"}})
}

func TestSkidOfAPreciseEvent(t *testing.T) {
	s := newScene(t)
	s.dump.Load(2*second, heap, 0x10, "sampled")
	s.dump.Load(2*second, heap+0x10, 0x10, "reached")
	s.SampleAt(3*second, vm, heap, heap+0x10)
	report := s.expect([]stack{{"sampled"}})
	Equal(t, "stacks in perf", perfStacks(t, s.dir, report.Output), []stack{{"reached"}})
}

func TestManyProcesses(t *testing.T) {
	s, want := newScene(t), []stack{}
	for pid := uint32(child); pid < child+600; pid++ {
		s.Map(second, pid, heap, 0x1000, "//anon")
		s.dir.Write(fmt.Sprintf("perf-%d.map", pid), fmt.Appendf(nil, "%x 10 f%d\n", heap, pid))
		s.Sample(2*second+uint64(pid), pid, heap)
		want = append(want, stack{fmt.Sprint("f", pid)})
	}
	s.expect(want)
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
