package interval

import (
	"iter"

	"github.com/google/btree"
)

const degree = 16

// An Entry is a range and its value.
type Entry[V any] struct {
	Range
	Value V
}

// A Tree maps disjoint ranges to values.
type Tree[V any] struct {
	entries *btree.BTreeG[Entry[V]]
}

// NewTree returns an empty tree.
func NewTree[V any]() *Tree[V] {
	return &Tree[V]{btree.NewG(degree, func(a, b Entry[V]) bool { return a.Hi <= b.Lo })}
}

// Clone returns an independent copy in constant time.
func (t *Tree[V]) Clone() *Tree[V] { return &Tree[V]{t.entries.Clone()} }

// At returns the entry that contains addr.
func (t *Tree[V]) At(addr uint64) (Entry[V], bool) { return t.Overlap(point(addr)) }

// Overlap returns one of the entries that overlap r.
func (t *Tree[V]) Overlap(r Range) (Entry[V], bool) { return t.entries.Get(Entry[V]{Range: r}) }

// Span returns the range of the entry that contains addr, or else the gap that does.
func (t *Tree[V]) Span(addr uint64) Range {
	if entry, found := t.At(addr); found {
		return entry.Range
	}
	pivot, gap := Entry[V]{Range: point(addr)}, Everything()
	narrow := func(e Entry[V]) bool {
		gap = gap.Avoid(e.Range, addr)
		return false
	}
	t.entries.AscendGreaterOrEqual(pivot, narrow)
	t.entries.DescendLessOrEqual(pivot, narrow)
	return gap
}

// Overlapping yields the entries that overlap r, in ascending order.
func (t *Tree[V]) Overlapping(r Range) iter.Seq[Entry[V]] {
	return func(yield func(Entry[V]) bool) {
		t.entries.AscendGreaterOrEqual(Entry[V]{Range: point(r.Lo)}, func(e Entry[V]) bool {
			return e.Lo < r.Hi && yield(e)
		})
	}
}

// Put maps r to value. Older entries keep the parts that stick out of r.
func (t *Tree[V]) Put(r Range, value V) {
	if r.Lo >= r.Hi {
		return
	}
	// Replacing an entry spares the tree the rebalancing of a removal.
	if old, found := t.Overlap(r); found {
		t.Remove(Range{r.Lo, old.Lo})
		t.Remove(Range{old.Hi, r.Hi})
		defer t.keepOutside(old, r)
	}
	t.entries.ReplaceOrInsert(Entry[V]{r, value})
}

// Remove unmaps r. Entries keep the parts that stick out of it.
func (t *Tree[V]) Remove(r Range) {
	for r.Lo < r.Hi {
		old, found := t.entries.Delete(Entry[V]{Range: r})
		if !found {
			return
		}
		t.keepOutside(old, r)
		if old.Covers(r) {
			return
		}
	}
}

// keepOutside puts back the parts of a removed entry that stick out of r.
func (t *Tree[V]) keepOutside(old Entry[V], r Range) {
	if old.Lo < r.Lo {
		t.entries.ReplaceOrInsert(Entry[V]{Range{old.Lo, r.Lo}, old.Value})
	}
	if old.Hi > r.Hi {
		t.entries.ReplaceOrInsert(Entry[V]{Range{r.Hi, old.Hi}, old.Value})
	}
}

// Evict maps r, which is not empty, to value. It removes the whole of every
// entry that overlaps r, and passes each to evicted.
func (t *Tree[V]) Evict(r Range, value V, evicted func(Entry[V])) {
	for {
		old, found := t.entries.Delete(Entry[V]{Range: r})
		if found {
			evicted(old)
		}
		if !found || old.Covers(r) {
			break
		}
	}
	t.entries.ReplaceOrInsert(Entry[V]{r, value})
}
