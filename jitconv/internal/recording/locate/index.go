package locate

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/google/btree"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A dumpIndex spares a process that has many dumps, such as one for each JIT instance,
// a look at them all for every sample. Nearly all processes need none.
type dumpIndex struct {
	// extents is sorted by start.
	extents []extent
	// waiting holds each timeline's position in dumps, keyed by when it must next move.
	waiting *btree.BTreeG[bulk.Item]
	dumps   []*Source
}

// An extent covers all the code of one dump.
type extent struct {
	interval.Range
	position int
	// reach is the greatest end of this and all earlier extents.
	reach uint64
}

// newDumpIndex returns nil if there are few dumps.
func newDumpIndex(dumps []*Source) *dumpIndex {
	const few = 8
	if len(dumps) <= few {
		return nil
	}
	earlier := func(a, b bulk.Item) bool { return a.Key < b.Key || a.Key == b.Key && a.Value < b.Value }
	x := &dumpIndex{dumps: dumps, waiting: btree.NewG(few, earlier)}
	for i, src := range dumps {
		e := extent{Range: interval.Range{Lo: math.MaxUint64}, position: i}
		for k := range src.Regions {
			e.Lo, e.Hi = min(e.Lo, src.Regions[k].Addr), max(e.Hi, src.Regions[k].Range().Hi)
		}
		x.extents = append(x.extents, e)
		if src.cursor != nil {
			x.waiting.ReplaceOrInsert(bulk.Item{Value: uint64(i)})
		}
	}
	slices.SortFunc(x.extents, func(a, b extent) int { return cmp.Compare(a.Lo, b.Lo) })
	var reach uint64
	for i := range x.extents {
		reach = max(reach, x.extents[i].Hi)
		x.extents[i].reach = reach
	}
	return x
}

func (x *dumpIndex) advance(time uint64, changed func(interval.Range)) {
	for first, found := x.waiting.Min(); found && first.Key <= time; first, found = x.waiting.Min() {
		x.waiting.DeleteMin()
		cursor := x.dumps[first.Value].cursor
		cursor.Advance(time, changed)
		if next, more := cursor.NextChange(); more && next > time {
			x.waiting.ReplaceOrInsert(bulk.Item{Key: next, Value: first.Value})
		}
	}
}

// around returns, in their order, the dumps that may have code at addr, and the
// addresses around it at which no others have any.
func (x *dumpIndex) around(addr uint64) (dumps []*Source, span interval.Range) {
	span = interval.Everything()
	above := sort.Search(len(x.extents), func(i int) bool { return x.extents[i].Lo > addr })
	if above < len(x.extents) {
		span.Hi = x.extents[above].Lo
	}
	var positions []int
	for _, e := range slices.Backward(x.extents[:above]) {
		if e.reach <= addr {
			span.Lo = e.reach
			break
		}
		positions = append(positions, e.position)
	}
	slices.Sort(positions)
	for _, position := range positions {
		dumps = append(dumps, x.dumps[position])
	}
	return dumps, span
}

// dumpsAround is [dumpIndex.around] for any number of dumps.
func (s *Symbols) dumpsAround(addr uint64) ([]*Source, interval.Range) {
	if s.index == nil {
		return s.dumps, interval.Everything()
	}
	return s.index.around(addr)
}
