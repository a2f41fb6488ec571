package replay_test

import (
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A visitor notes how often it has met each frame.
type visitor struct{ seen []string }

func (v *visitor) Needs() replay.Needs { return replay.AllFrames }

func (v *visitor) Other(*perfdata.Record, procs.Change) error { return nil }

func (v *visitor) Sample(_ *perfdata.Record, s *replay.Sample) error {
	for _, f := range s.Frames {
		f.Number++
		v.seen = append(v.seen, fmt.Sprint(f.Source.Name(f.Region), " ", f.Caller, " ", f.Number))
	}
	return nil
}

func TestFramesAreSharedUntilTheirCodeChanges(t *testing.T) {
	const pid, heap, second = 70001, 0x7f00_0000_0000, dumptest.Second
	dir, r, d := NewDir(t), dumptest.NewRecording(), dumptest.NewJitdump(pid)
	r.Map(second, pid, heap, 1<<20, "//anon")
	r.Map(second, pid, 0x9000, 0x1000, "/jit-70001.dump")
	d.Load(second, heap, 0x10, "old")
	r.Sample(2*second, pid, heap+4, heap+4)
	r.Sample(3*second, pid, heap+4)
	d.Load(4*second, heap, 0x10, "new")
	r.Sample(5*second, pid, heap+4)
	dir.Write("jit-70001.dump", d.Data)

	recording, err := perfdata.Open(t.Context(), files.Input{Path: dir.Write("perf.data", r.Bytes())})
	Check(t, err)
	session, err := replay.Open(t.Context(), recording, replay.Options{})
	Check(t, err)
	defer session.Close()
	var v visitor
	Check(t, replay.Run(t.Context(), session, &v))
	Equal(t, "frames", v.seen, []string{"old false 1", "old true 1", "old false 2", "new false 1"})
	Equal(t, "named", session.Report().Processes[0].Named, 3)
}
