package readers

import (
	"testing"
	"time"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestRoundsAreShortOnlyWhileThatSavesNames(t *testing.T) {
	now := uint64(time.Hour)
	p := pace{lastAttached: now}
	// after walks a sample in each millisecond, misses a frame in so many, and returns the last pause.
	after := func(milliseconds, missesOneIn int) (pause time.Duration) {
		for i := range milliseconds {
			now += uint64(time.Millisecond)
			if p.noteWalk(now); i%missesOneIn == 0 {
				p.unread++
			}
			pause = p.pause(now)
		}
		return pause
	}
	Equal(t, "at the start", after(10, 100), 2*time.Millisecond)
	Equal(t, "with a few misses", after(2000, 100), 20*time.Millisecond)
	Equal(t, "with many", after(200, 5), 5*time.Millisecond)
	Equal(t, "once that is over", after(2000, 100), 20*time.Millisecond)
	Equal(t, "without samples", p.pause(now+uint64(2*time.Second)), 0)
}
