package jitconv_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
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
