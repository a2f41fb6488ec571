package store

import (
	"bytes"
	"os"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// The store is never finished here, as if jitconv had been killed.
func TestAnUnfinishedRecordingHasItsSamplesAndWaits(t *testing.T) {
	if arch.Host().ABI == nil {
		t.Skip("needs a machine that jitconv can unwind")
	}
	const second, thread = uint64(time.Second), 1 << 23 // which no real thread has
	file, err := os.Create(NewDir(t).Path("perf.data"))
	Check(t, err)
	defer file.Close()
	h := dumptest.SamplersHeader(t, 1)
	var output Output
	output.Create = func(string) (*os.File, error) { return file, nil }
	s, err := newStore(h, sampler.Config{Wall: true, CallGraph: "fp"}, output, func() time.Duration { return 0 })
	Check(t, err)
	var r perfdata.Record
	h.Parse(&r, dumptest.SamplersRecord(1, thread, second, perfdata.ContextUser, 0x1000))
	Check(t, s.Record(&r))
	for i, now := range []uint64{2, 5, 6, 10} {
		origin := perfdata.Origin{PID: thread, TID: thread, Time: now * second}
		s.waits.take(perfdata.Switch{Origin: origin, Out: i%2 == 0})
	}
	idle := perfdata.Origin{PID: thread, TID: thread + 1, Time: 10 * second}
	s.waits.take(perfdata.Switch{Origin: idle, Out: true})
	s.waits.endAll(30 * second)
	Check(t, s.Round(30*second))

	var out bytes.Buffer
	_, err = jitconv.Profile(t.Context(), jitconv.Input{Path: file.Name()}, jitconv.Output{Writer: &out}, jitconv.ProfileOptions{})
	Check(t, err)
	p, err := pprof.Parse(&out)
	Check(t, err)
	totals := map[string]int64{}
	for _, sample := range p.Sample {
		for i, value := range sample.Value {
			totals[p.SampleType[i].Type] += value
		}
	}
	Equal(t, "waiting", totals["offcpu-time"], int64(27*second))
	Equal(t, "elapsed time, without the idle thread", totals[p.DefaultSampleType], int64(7*second+1))
	Contains(t, s.waits.shortfall(10*time.Second), "27.00 s of waiting has no stack")
}
