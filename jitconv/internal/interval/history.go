package interval

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

// A History holds ranges that overlap, in the order in which they were added. For
// any address and any point in that order, it finds the ranges just before and
// after that cover the address.
//
// The ends of all ranges cut the addresses into cells, and a B-tree finds an
// address's cell. Listing each range in every cell that it covers would be
// quadratic for nested ranges. So cells are paired into groups, and those again,
// and a range is listed in the few largest groups that it fills. The ranges that
// cover an address are then those in its cell and in the groups above it.
type History struct {
	// Cell i runs from edges[i] to edges[i+1]. It is group len(edges)+i, and
	// group g lies in group g/2.
	edges []uint64
	// blocks gives the first of a run of cells. An entry for each cell would
	// not stay in the processor's cache.
	blocks *Tree[int]
	// The ranges of group g are members[starts[g]:starts[g+1]], in ascending order.
	starts  []uint32
	members []uint32
	// levels is the height of the highest group that has members.
	levels int
}

const cellsInBlock = 32

// NewHistory indexes n ranges, none of them empty.
func NewHistory(n int, rangeOf func(i int) Range) *History {
	// Ends 2i and 2i+1 are those of range i.
	ends := new(bulk.Sorter).Order(2*n, func(end int) uint64 {
		r := rangeOf(end / 2)
		return [2]uint64{r.Lo, r.Hi}[end%2]
	})
	edges := bulk.Make[uint64](0, len(ends))
	edgeOf := make([]uint32, len(ends))
	for run := range bulk.Runs(ends) {
		for _, end := range run {
			edgeOf[end.Value] = uint32(len(edges))
		}
		edges = append(edges, run[0].Key)
	}

	h := &History{edges: edges, blocks: NewTree[int]()}
	for first := 0; first < len(edges); first += cellsInBlock {
		h.blocks.Put(Range{edges[first], edges[min(first+cellsInBlock, len(edges)-1)]}, first)
	}
	h.fillGroups(len(edges), edgeOf)
	return h
}

// fillGroups counts the members of each group, and then lists them.
func (h *History) fillGroups(cells int, edgeOf []uint32) {
	groupsOf := func(i int) iter.Seq[int] { return CoveringNodes(cells, int(edgeOf[2*i]), int(edgeOf[2*i+1])) }
	n := len(edgeOf) / 2
	h.starts = bulk.Make[uint32](2*cells+1, 2*cells+1)
	for i := range n {
		h.levels = max(h.levels, bits.Len32(edgeOf[2*i+1]-edgeOf[2*i]))
		for group := range groupsOf(i) {
			h.starts[group]++
		}
	}
	for group := 1; group < len(h.starts); group++ {
		h.starts[group] += h.starts[group-1]
	}
	h.members = make([]uint32, h.starts[len(h.starts)-1])
	for i := n - 1; i >= 0; i-- {
		for group := range groupsOf(i) {
			h.starts[group]--
			h.members[h.starts[group]] = uint32(i)
		}
	}
}

// Around returns the last range before index split that covers addr, and the first
// from split on. Either is -1 if there is none.
func (h *History) Around(addr uint64, split int) (before, after int) {
	before, after = -1, -1
	block, found := h.blocks.At(addr)
	if !found {
		return before, after
	}
	cell := block.Value
	for h.edges[cell+1] <= addr {
		cell++
	}
	for level := range h.levels {
		group := (len(h.edges) + cell) >> level
		members := h.members[h.starts[group]:h.starts[group+1]]
		i, _ := slices.BinarySearch(members, uint32(split))
		if i > 0 {
			before = max(before, int(members[i-1]))
		}
		if i < len(members) && (after < 0 || int(members[i]) < after) {
			after = int(members[i])
		}
	}
	return before, after
}

// CoveringNodes yields the nodes that cover the leaves from one index up to
// another, in a segment tree whose n leaves start at node n.
func CoveringNodes(n, from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from, to := from+n, to+n; from < to; from, to = (from+1)/2, to/2 {
			if from%2 == 1 && !yield(from) || to%2 == 1 && !yield(to-1) {
				return
			}
		}
	}
}
