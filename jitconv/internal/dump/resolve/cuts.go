package resolve

import (
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A cutMarker works out the #0 and #1 marks of finished symbols. A region was
// first cut by the best winner that overlaps it, the remaining piece by the best
// one that overlaps that, and so on until the piece itself is the best.
type cutMarker struct {
	ranks []uint64
	// tree is a segment tree of the best symbol in each run. It is built
	// only if some region spans many symbols.
	tree []uint32
	// last holds the latest answer for each number of cuts. Neighbouring pieces of a region ask the same.
	last [maxCuts]bestOf
}

type bestOf struct{ from, to, best int }

// mark marks symbols, which ascend. Higher ranks won first, and equal ranks
// from left to right.
func (m *cutMarker) mark(symbols []Symbol, ranks []uint64, regions []dump.Region) {
	m.ranks, m.tree, m.last = ranks, m.tree[:0], [maxCuts]bestOf{}
	var spanned interval.Range
	var first, end int // of the symbols in spanned
	for i := range symbols {
		s := &symbols[i]
		whole := regions[s.region].Range()
		if whole == s.Range {
			continue
		}
		if whole != spanned {
			spanned, first, end = whole, reachDown(symbols, i, whole.Lo), reachUp(symbols, i, whole.Hi)
		}
		for from, to := first, end; s.cuts < maxCuts; {
			last := &m.last[s.cuts]
			if last.from != from || last.to != to {
				*last = bestOf{from, to, m.best(from, to)}
			}
			cutter := last.best
			if cutter == i {
				break
			}
			if cutter < i {
				from, s.cutBits = cutter+1, s.cutBits|1<<s.cuts
			} else {
				to = cutter
			}
			s.cuts++
		}
	}
}

func (m *cutMarker) better(a, b int) int {
	if m.ranks[a] > m.ranks[b] || m.ranks[a] == m.ranks[b] && a < b {
		return a
	}
	return b
}

// best returns the symbol that won first among those from one index up to another.
func (m *cutMarker) best(from, to int) int {
	const scanLimit = 16
	best := from
	if to-from <= scanLimit {
		for i := from + 1; i < to; i++ {
			best = m.better(best, i)
		}
		return best
	}
	n := len(m.ranks)
	if len(m.tree) == 0 {
		m.tree = slices.Grow(m.tree, 2*n)[:2*n]
		for i := range n {
			m.tree[n+i] = uint32(i)
		}
		for node := n - 1; node > 0; node-- {
			m.tree[node] = uint32(m.better(int(m.tree[2*node]), int(m.tree[2*node+1])))
		}
	}
	for node := range interval.CoveringNodes(n, from, to) {
		best = m.better(best, int(m.tree[node]))
	}
	return best
}

// reachUp returns the first index from i on whose symbol starts at or above hi.
func reachUp(symbols []Symbol, i int, hi uint64) int {
	return i + gallop(len(symbols)-i, func(k int) bool { return symbols[i+k].Lo >= hi })
}

// reachDown returns the lowest index from which all symbols before i end above lo.
func reachDown(symbols []Symbol, i int, lo uint64) int {
	return i - gallop(i, func(k int) bool { return symbols[i-1-k].Hi <= lo })
}

// gallop is sort.Search for an answer that is usually close to 0.
func gallop(n int, reached func(int) bool) int {
	from, to := 0, 0
	for to < n && !reached(to) {
		from, to = to+1, 2*to+1
	}
	return from + sort.Search(min(to, n)-from, func(k int) bool { return reached(from + k) })
}
