package sampler

import (
	"bytes"
	"os"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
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
	h := headerWithIDs(t, 1)
	s, err := newStore(file, h, Config{Wall: true, CallGraph: "fp"})
	Check(t, err)
	var r perfdata.Record
	h.Parse(&r, sampleRecord(1, thread, second, perfdata.ContextUser, 0x1000))
	Check(t, s.record(&r))
	for i, now := range []uint64{2, 5, 6, 10} {
		origin := perfdata.Origin{PID: thread, TID: thread, Time: now * second}
		Check(t, s.waits.take(perfdata.Switch{Origin: origin, Out: i%2 == 0}))
	}
	Check(t, s.round(11*second))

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
	Equal(t, "waiting", totals["offcpu-time"], int64(7*second))
	Equal(t, "the default", totals[p.DefaultSampleType], int64(7*second+1))
	Contains(t, s.waits.shortfall(10*time.Second), "7.00 s of waiting has no stack")
}
