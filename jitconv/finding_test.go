package jitconv_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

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
	t.Run("one record stamped 0 makes no leftover", func(*testing.T) {
		s := build(dumpName, 2*second)
		s.dump.Load(0, heap+0x100, 0x10, "g")
		s.expect(named)
	})
	t.Run("a daemon's code comes after its parent's exit", func(*testing.T) {
		s := newScene(t)
		s.Fork(second+1, child, vm)
		s.Exit(second+2, vm)
		s.dump.Load(2*second, heap, 0x10, "f")
		s.Sample(3*second, child, heap)
		s.expect(named)
	})
	t.Run("a copy without code hides nothing", func(*testing.T) {
		s := newScene(t)
		s.Data = nil
		s.Map(second, vm, heap, 0x1000, "//anon")
		s.dir.Write(dumpName, s.dump.Data)
		s.dumpAt = "recorded/" + dumpName
		s.Map(second, vm, 0x9000, 0x1000, s.dir.Path(s.dumpAt))
		s.dump.Load(2*second, heap, 0x10, "f")
		s.Sample(3*second, vm, heap)
		s.expect(named)
	})
	t.Run("two JITs give their dumps one name", func(*testing.T) {
		s, llvm := build(dumpName, 2*second), dumptest.NewJitdump(vm)
		llvm.Load(2*second, heap+0x100, 0x10, "g")
		s.Map(second+1, vm, 0xa000, 0x1000, NewDir(t).Write(dumpName, llvm.Data))
		s.Sample(4*second, vm, heap+0x100)
		s.expect([]stack{{"f"}, {"g"}})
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
