package store

import (
	"bytes"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// longWait is the least that a wait, or a sum of short waits, lasts before it is written.
// It bounds the size of the recording, however often the program waits.
const longWait = uint64(10 * time.Millisecond)

// A pool sums up the short waits of one thread, by their stacks.
//
// If a program waits very often, the sampler takes the stacks of its waits only in bursts.
// The waits between two bursts are then shared out among the stacks of the next burst, by their time.
type pool struct {
	// sharesStacks is set if a wait only lacks its stack because it fell between two bursts.
	sharesStacks bool
	sums         []waitSum
	// seen is the time in the sums, and unseen the time that is to be shared out among them.
	seen, unseen uint64
	// last is the origin of the latest wait.
	last perfdata.Origin
}

type poolKey struct {
	tid       int
	isStarved bool
}

type waitSum struct {
	chain  perfdata.Chain
	length uint64
}

// add adds a wait, and writes the sums when they are due.
func (p *pool) add(chain perfdata.Chain, length uint64, write func(perfdata.Chain, uint64)) {
	const longestWithoutBurst = uint64(time.Second)
	if p.sharesStacks && len(chain.Words) == 0 {
		if hasBurstEnded := p.seen > 0; hasBurstEnded || p.unseen > longestWithoutBurst {
			p.flush(write)
		}
		p.unseen += length
		return
	}
	i := slices.IndexFunc(p.sums, func(sum waitSum) bool { return bytes.Equal(sum.chain.Words, chain.Words) })
	if i < 0 {
		i, p.sums = len(p.sums), append(p.sums, waitSum{chain: chain})
	}
	p.sums[i].length += length
	if p.seen += length; p.seen >= longWait {
		p.flush(write)
	}
}

// flush writes the sums, and empties the pool.
func (p *pool) flush(write func(perfdata.Chain, uint64)) {
	for _, sum := range p.sums {
		share := p.unseen * sum.length / p.seen
		write(sum.chain, sum.length+share)
		p.seen, p.unseen = p.seen-sum.length, p.unseen-share
	}
	if p.unseen > 0 {
		write(noStack, p.unseen)
	}
	p.sums, p.unseen = p.sums[:0], 0
}
