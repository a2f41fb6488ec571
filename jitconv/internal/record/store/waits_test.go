package store

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestAShortWaitWithUnreadFramesKeepsItsStackOnlyIfItBlocked(t *testing.T) {
	const tid, start, length = 7, 1000, 90
	for _, isPreempted := range []bool{false, true} {
		w := &waits{store: new(store), hasKernelStacks: true, open: map[int]*wait{}, pools: map[poolKey]*pool{}}
		out := perfdata.Origin{PID: tid, TID: tid, Time: start}
		w.beginWith(out, perfdata.Chain{Words: []byte("unread")}, true)
		w.take(perfdata.Switch{Origin: out, Out: true, Preempted: isPreempted})
		w.take(perfdata.Switch{Origin: perfdata.Origin{PID: tid, TID: tid, Time: start + length}})

		p := w.pools[poolKey{tid, isPreempted}]
		Equal(t, "the time of the wait", p.seen+p.unseen, length)
		Equal(t, "it has kept its stack", len(p.sums) == 1, !isPreempted)
	}
}
