package resolve

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

// A tie is the regions of a cluster that lived equally long. Lifetime cannot
// choose among them, so the tie does, in the way that opjitconv does.
//
// Usually the region that starts lowest wins all that it covers, and of two that
// start together the later record wins. Take A at 0-50 and B at 20-40, which
// both lived 5 s. A starts lower, so it gets 0-50 and B gets nothing.
//
// Now add W at 10-20, which lived 8 s. W wins first, and cuts A into 0-10 and
// 20-50. That upper piece starts at 20, just as B does, and a region that was
// loaded at an address goes before a piece that was cut to start there. So B
// has taken the lead over A:
//
//	A 0-10, W 10-20, B 20-40, A 40-50
//
// Whether B keeps the lead past another winner depends on which winner cuts
// first, because pieces that are cut to one start keep the order that they had.
// Add X at 25-30. If X lived 7 s, it cuts after W, when B leads already:
//
//	A 0-10, W 10-20, B 20-25, X 25-30, B 30-40, A 40-50
//
// If X lived 9 s, it cuts before W, when A still starts lower than B. Above X
// they stay in that order:
//
//	A 0-10, W 10-20, B 20-25, X 25-30, A 30-50
//
// In general, a region takes the lead if a winner ends just where it starts. It
// keeps the lead until it ends, or up to the first winner that outlived that
// one. Of several leads, the one taken at the highest address counts.
type tie struct {
	// members holds indexes of entrants, by address, later record first.
	members []bulk.Item
	// Members before oldest have ended, and those before started have begun.
	oldest, started int
	// leads is a stack, with the one that counts on top.
	leads []lead
}

// A lead puts a member ahead of those that start below it.
type lead struct {
	entrant uint64
	// after is the winner that ends where the entrant starts.
	after int
}

// winnerAt returns the entrant that wins from addr on. Some member covers addr,
// and calls come in ascending order.
func (t *tie) winnerAt(addr uint64, c *contest) uint64 {
	if len(t.members) == 1 {
		return t.members[0].Value
	}
	member := func(i int) *entrant { return &c.entrants[t.members[i].Value] }
	for t.started < len(t.members) && member(t.started).Lo <= addr {
		first, start := t.started, member(t.started).Lo
		for t.started < len(t.members) && member(t.started).Lo == start {
			t.started++
		}
		if after := reachDown(c.winners, len(c.winners), start) - 1; after >= 0 && c.winners[after].Hi == start {
			for _, m := range slices.Backward(t.members[first:t.started]) {
				t.leads = append(t.leads, lead{m.Value, after})
			}
		}
	}

	for n := len(t.leads); n > 0; n-- {
		if top := t.leads[n-1]; c.entrants[top.entrant].Hi > addr && !c.outliving.outlived[top.after] {
			return top.entrant
		}
		t.leads = t.leads[:n-1]
	}
	for member(t.oldest).Hi <= addr {
		t.oldest++
	}
	return t.members[t.oldest].Value
}

// outliving tracks which winners a winner at a higher address has outlived,
// since that ends the leads that they gave.
type outliving struct {
	// unbeaten holds the winners that are not outlived yet, lowest first.
	unbeaten []int
	// outlived has an element for each winner.
	outlived []bool
}

func (o *outliving) reset() { o.unbeaten, o.outlived = o.unbeaten[:0], o.outlived[:0] }

// push adds the last winner in lifetimes.
func (o *outliving) push(lifetimes []uint64) {
	last := len(lifetimes) - 1
	n := len(o.unbeaten)
	for ; n > 0 && lifetimes[o.unbeaten[n-1]] < lifetimes[last]; n-- {
		o.outlived[o.unbeaten[n-1]] = true
	}
	o.unbeaten, o.outlived = append(o.unbeaten[:n], last), append(o.outlived, false)
}
