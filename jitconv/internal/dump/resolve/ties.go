package resolve

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

// A tie is the regions of a cluster that have the same lifetime.
//
// Among them the lowest start wins, so they win from left to right. But a cut
// moves starts, and where several come to start at one address, opjitconv's
// stable sort decides: first regions that were loaded there, later record
// first, then upper pieces in the order that their parents had.
//
// So pieces keep the order of their regions, with one exception. Take a region
// B, and a winner that ends just where B starts. If that winner was picked
// before all those between it and here, it cut the earlier regions to start
// with B, and B jumped ahead of them. The jump lasts while that winner is on
// the skyline, and a later jump beats an earlier one.
type tie struct {
	// members holds indexes of entrants, by address, later record first.
	members []bulk.Item
	// Members before oldest have ended, and those before started have begun.
	oldest, started int
	jumpers         []jumper
}

type jumper struct {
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
				t.jumpers = append(t.jumpers, jumper{m.Value, after})
			}
		}
	}

	for n := len(t.jumpers); n > 0; n-- {
		if j := t.jumpers[n-1]; c.entrants[j.entrant].Hi > addr && !c.skyline.hidden[j.after] {
			return j.entrant
		}
		t.jumpers = t.jumpers[:n-1]
	}
	for member(t.oldest).Hi <= addr {
		t.oldest++
	}
	return t.members[t.oldest].Value
}

// A skyline tracks the winners that no winner to their right outlives.
type skyline struct {
	visible []int
	hidden  []bool
}

func (s *skyline) reset() { s.visible, s.hidden = s.visible[:0], s.hidden[:0] }

// push adds the last winner in lifetimes.
func (s *skyline) push(lifetimes []uint64) {
	last := len(lifetimes) - 1
	n := len(s.visible)
	for ; n > 0 && lifetimes[s.visible[n-1]] < lifetimes[last]; n-- {
		s.hidden[s.visible[n-1]] = true
	}
	s.visible, s.hidden = append(s.visible[:n], last), append(s.hidden, false)
}
