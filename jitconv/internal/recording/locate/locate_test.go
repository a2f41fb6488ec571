package locate_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const (
	pid, heap = 70001, 0x7f00_0000_0000
	second    = dumptest.Second
)

// find returns the symbols of a process that began at 5 s, and mapped /gone/jit-70001.dump.
func find(t *testing.T, dir Dir, hints ...locate.Hint) *locate.Symbols {
	t.Helper()
	r := dumptest.NewRecording()
	r.Exec(5*second, pid, "node")
	r.Map(5*second, pid, heap, 1<<20, "//anon")
	r.Map(5*second, pid, 0x9000, 0x1000, "/gone/jit-70001.dump")
	r.Sample(9*second, pid, heap)
	recording, err := perfdata.Open(t.Context(), files.Input{Path: dir.Write("perf.data", r.Bytes())})
	Check(t, err)
	session, err := replay.Open(t.Context(), recording, replay.Options{Options: locate.Options{
		Symbols: hints, Table: func(*dump.Dump) (resolve.Options, error) { return resolve.Options{}, nil },
	}})
	Check(t, err)
	t.Cleanup(func() { session.Close() })
	symbols, err := session.Finder.Find(t.Context(), session.Processes.All[0])
	Check(t, err)
	symbols.Advance(9*second, func(interval.Range) {})
	return symbols
}

func dumpOf(time uint64, name string) []byte {
	d := dumptest.NewJitdump(pid)
	d.Load(time, heap, 0x10, name)
	return d.Data
}

func nameAt(s *locate.Symbols, addr uint64) string {
	if code := s.At(addr); code.Region != nil {
		return code.Source.Name(code.Region).Copy()
	}
	return ""
}

func TestPlacesInTheirOrder(t *testing.T) {
	dir := NewDir(t)
	dir.Write("gone/jit-70001.dump", dumpOf(6*second, "beside"))
	dir.Write("tree/a/jit-70001.dump", dumpOf(6*second, "in a tree"))
	given := dir.Write("renamed", dumpOf(6*second, "given"))
	tree := locate.Hint{Path: dir.Path("tree")}
	Equal(t, "no hint", nameAt(find(t, dir), heap), "beside")
	Equal(t, "a tree", nameAt(find(t, dir, tree), heap), "in a tree")
	Equal(t, "a file", nameAt(find(t, dir, tree, locate.Hint{Path: given}), heap), "given")
}

func TestEachAbsenceHasItsOwnCause(t *testing.T) {
	dir := NewDir(t)
	Contains(t, find(t, dir).MissingDump().Text, "/gone/jit-70001.dump was not found")
	dir.Write("jit-70001.dump", dumpOf(second, "old"))
	Contains(t, find(t, dir).MissingDump().Text, "from another run")
	dir.Write("tree/a/jit-70001.dump", dumpOf(6*second, "a"))
	dir.Write("tree/b/jit-70001.dump", dumpOf(6*second, "b"))
	Contains(t, find(t, dir, locate.Hint{Path: dir.Path("tree")}).MissingDump().Text, "several files fit it")
}

func TestTheDumpOutranksTheMap(t *testing.T) {
	dir := NewDir(t)
	dir.Write("jit-70001.dump", dumpOf(6*second, "dumped"))
	dir.Write("perf-70001.map", []byte("7f0000000000 20 mapped\n"))
	s := find(t, dir)
	Equal(t, "names", []string{nameAt(s, heap), nameAt(s, heap+0x10), nameAt(s, heap+0x20)}, []string{"dumped", "mapped", ""})
}
