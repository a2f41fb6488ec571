package resolve

import (
	"math/bits"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A contest resolves one cluster by lifetime.
//
// The rule is stated as a loop: take the best remaining piece, and cut all that
// overlaps it. Run as stated it is quadratic, because losers are cut again and
// again only to vanish. So no loser is ever cut here. The contest finds which
// lifetime owns each address, then which region of that lifetime, and reads the
// marks off the winners afterwards.
//
// Its slices are reused from one cluster to the next.
type contest struct {
	*resolver
	claimed *interval.Set

	entrants []entrant // by address, later record first
	ranking  []bulk.Item
	ties     []tie
	claims   []claim
	order    []bulk.Item

	winners   []Symbol // the end of r.Symbols
	lifetimes []uint64 // of each winner
	owners    []uint32 // each winner's index in entrants
	outliving outliving
	cuts      cutMarker
	rivals    []rivals
}

type entrant struct {
	interval.Range
	life
	region uint32
	kept   uint64
}

// A claim is a range that belongs to one of the regions in a tie.
type claim struct {
	interval.Range
	tie int
}

func (c *contest) hold(cluster []bulk.Item) {
	c.entrants = bulk.Reuse(c.entrants, len(cluster))[:len(cluster)]
	c.ranking = bulk.Reuse(c.ranking, len(cluster))[:len(cluster)]
	bulk.Halves(len(cluster), func(from, to int) { // which waits for a cache miss each
		for i := from; i < to; i++ {
			region := cluster[i].Value
			c.entrants[i] = entrant{Range: c.Dump.Regions[region].Range(), life: c.lifeOf(region), region: uint32(region)}
			c.ranking[i] = bulk.Item{Key: ^c.entrants[i].length(), Value: uint64(i)}
		}
	})
	c.sorter.Sort(c.ranking)

	c.claimByLifetime()
	c.pickWinners()
	bulk.Both(len(c.winners) >= bulk.Many, c.markWinners, func() { c.cuts.mark(c.winners, c.lifetimes, c.Dump.Regions) })
}

// claimByLifetime lets each lifetime, longest first, claim what is still free.
func (c *contest) claimByLifetime() {
	c.claimed.Clear()
	c.claims, c.ties = bulk.Reuse(c.claims, 2*len(c.entrants)), bulk.Reuse(c.ties, len(c.entrants))
	for members := range bulk.Runs(c.ranking) {
		first := len(c.claims)
		for _, member := range members {
			c.claimed.Claim(c.entrants[member.Value].Range, func(won interval.Range) {
				if n := len(c.claims); n > first && c.claims[n-1].Hi == won.Lo {
					c.claims[n-1].Hi = won.Hi
				} else {
					c.claims = append(c.claims, claim{won, len(c.ties)})
				}
			})
		}
		if len(c.claims) > first {
			c.ties = append(c.ties, tie{members: members})
		}
	}
}

// pickWinners deals the claims out to regions, from low addresses to high.
func (c *contest) pickWinners() {
	c.order = bulk.Reuse(c.order, len(c.claims))
	for i, claim := range c.claims {
		c.order = append(c.order, bulk.Item{Key: claim.Lo, Value: uint64(i)})
	}
	c.sorter.Sort(c.order)

	first, most := len(c.Symbols), 2*len(c.entrants)
	c.winners, c.lifetimes, c.owners = nil, bulk.Reuse(c.lifetimes, most), bulk.Reuse(c.owners, most)
	c.outliving.reset()
	for _, item := range c.order {
		claim := c.claims[item.Value]
		for at := claim.Lo; at < claim.Hi; {
			owner := c.ties[claim.tie].winnerAt(at, c)
			e := &c.entrants[owner]
			won := interval.Range{Lo: at, Hi: min(e.Hi, claim.Hi)}
			e.kept += won.Len()
			c.Symbols = append(c.Symbols, Symbol{Range: won, region: e.region})
			c.winners, c.lifetimes, c.owners = c.Symbols[first:], append(c.lifetimes, e.length()), append(c.owners, uint32(owner))
			c.outliving.push(c.lifetimes)
			at = won.Hi
		}
	}
}

// rivals sums up the regions that overlap a winner, its own included.
type rivals struct {
	span  life
	count uint32
}

func (r *rivals) add(other rivals) {
	if r.count == 0 {
		*r = other
	} else if other.count > 0 {
		*r = rivals{life{min(r.span.born, other.span.born), max(r.span.died, other.span.died)}, r.count + other.count}
	}
}

// markWinners gives %P to each winner that overlaps another region. Each region
// overlaps a run of winners, so a segment tree spreads its life over them.
func (c *contest) markWinners() {
	n := len(c.winners)
	c.rivals = append(bulk.Reuse(c.rivals, 2*n), make([]rivals, 2*n)...)
	first := 0
	for i := range c.entrants {
		e := &c.entrants[i]
		for c.winners[first].Hi <= e.Lo {
			first++
		}
		for node := range interval.CoveringNodes(n, first, reachUp(c.winners, first, e.Hi)) {
			c.rivals[node].add(rivals{e.life, 1})
		}
		c.account(e.Len(), e.kept)
		if e.kept < e.Len() && e.died >= c.options.End && c.lostToDeadCode(e, first) {
			c.Stats.LiveLost++
		}
	}
	for node := 2; node < 2*n; node++ {
		c.rivals[node].add(c.rivals[node/2])
	}
	for i := range c.winners {
		if all := c.rivals[n+i]; all.count > 1 {
			c.winners[i].won, c.winners[i].percent = true, percent(c.lifetimes[i], all.span.length())
		}
	}
}

// lostToDeadCode reports whether e, which overlaps the winners from first on,
// lost to a dead function of another name. A few winners are enough to tell.
func (c *contest) lostToDeadCode(e *entrant, first int) bool {
	const enough = 8
	name := c.Dump.Name(&c.Dump.Regions[e.region])
	for i := first; i < min(first+enough, len(c.winners)) && c.winners[i].Lo < e.Hi; i++ {
		if c.entrants[c.owners[i]].died < c.options.End && c.Dump.Name(c.Region(&c.winners[i])) != name {
			return true
		}
	}
	return false
}

func percent(part, whole uint64) uint8 {
	if whole == 0 {
		return 100
	}
	high, low := bits.Mul64(part, 100)
	quotient, _ := bits.Div64(high, low, whole)
	return uint8(quotient)
}
