package live_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

type lastLoad struct{ *dump.Observed }

func (l *lastLoad) Load(code *dump.Observed)    { l.Observed = code }
func (l *lastLoad) Lose(*dump.Observed, uint64) {}

// One address is sampled, freed and used again at random, and read a little after each sample.
func TestACertainNameIsTheOneThatWasSampled(t *testing.T) {
	const ms = uint64(dump.Second / 1000)
	var certain int
	Property(t, 200, func(t *rapid.T) {
		var logged lastLoad
		now, generation := 1000*ms, uint64(0)
		pass := func() {
			now += rapid.Uint64Range(1, 30*ms).Draw(t, "pause")
			if rapid.IntRange(0, 3).Draw(t, "fate") == 0 {
				generation++
				now++
			}
		}
		judge := live.NewJudge(live.NewLog(&logged, func() uint64 { return now }, now), func() uint64 { return generation })
		for range 20 {
			pass()
			sampledAt, sampled := now, generation
			pass()
			judge.Poll(sampledAt)
			pass()
			judge.Load(&live.Sighting{First: now}, new(dump.Observed), false)
			if logged.CertainFrom <= sampledAt {
				certain++
				Equal(t, "the code that was read", generation, sampled)
			}
		}
	})
	if certain == 0 {
		t.Error("no sample was certain")
	}
}
