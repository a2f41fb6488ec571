package store

import (
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A thread waits in turn for 10 and for 30 microseconds, and one wait in fifty has its stack.
func TestWaitsBetweenBurstsKeepTheirTotalAndTheirShares(t *testing.T) {
	const waits, inBurst, cycle = 1_000_000, 100, 5000
	lengths := []uint64{uint64(10 * time.Microsecond), uint64(30 * time.Microsecond)}
	written, samples := map[string]uint64{}, 0
	write := func(chain perfdata.Chain, length uint64) {
		written[string(chain.Words)] += length
		samples++
	}
	p := &pool{sharesStacks: true}
	for i := range waits {
		chain := noStack
		if i%cycle >= cycle-inBurst {
			chain.Words = []byte{"ab"[i%2]}
		}
		p.add(chain, lengths[i%2], write)
	}
	p.flush(write)
	Equal(t, "the waits", written, map[string]uint64{"a": waits / 2 * lengths[0], "b": waits / 2 * lengths[1]})
	Equal(t, "samples", samples, 2*waits/cycle)
}

func TestAWaitWhoseStackTheKernelHidesBorrowsNone(t *testing.T) {
	written := map[string]uint64{}
	write := func(chain perfdata.Chain, length uint64) { written[string(chain.Words)] += length }
	var p pool
	p.add(noStack, 5, write)
	p.add(perfdata.Chain{Words: []byte("a")}, 7, write)
	p.flush(write)
	Equal(t, "the waits", written, map[string]uint64{"": 5, "a": 7})
}
