package bulk

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// An Item is a key, and the index or offset of the thing that it stands for.
type Item struct {
	Key   uint64
	Value uint64
}

// Items returns n items to fill in.
func Items(n int) []Item { return Make[Item](n, n) }

// A Sorter is a radix sort. Addresses and times share most of their bits, so it
// usually needs only two or three passes. It keeps its scratch space between
// calls, and the zero value is ready.
type Sorter struct {
	scratch []Item
}

const (
	digitBits = 11
	digitMask = 1<<digitBits - 1
	// Below this length, clearing the counters costs more than comparing.
	minItems = 128
)

// Order returns the indexes below n as the values of items, sorted by their keys.
func (s *Sorter) Order(n int, keyOf func(i int) uint64) []Item {
	items := Items(n)
	for i := range items {
		items[i] = Item{Key: keyOf(i), Value: uint64(i)}
	}
	s.Sort(items)
	return items
}

// Sort orders items by key. Items with equal keys keep their order.
func (s *Sorter) Sort(items []Item) {
	var varying uint64
	sorted := true
	for i := 1; i < len(items); i++ {
		varying |= items[i].Key ^ items[0].Key
		sorted = sorted && items[i-1].Key <= items[i].Key
	}
	if sorted {
		return
	}
	if len(items) < minItems {
		slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(a.Key, b.Key) })
		return
	}

	s.scratch = Reuse(s.scratch, len(items))
	from, to := items, s.scratch[:len(items)]
	for varying != 0 {
		shift := bits.TrailingZeros64(varying)
		distribute(to, from, shift)
		varying &^= digitMask << shift
		from, to = to, from
	}
	if &from[0] != &items[0] {
		copy(items, from)
	}
}

// distribute copies from into to, ordered by the digit at shift.
func distribute(to, from []Item, shift int) {
	var next [digitMask + 1]int
	for _, item := range from {
		next[item.Key>>shift&digitMask]++
	}
	total := 0
	for digit, count := range next {
		next[digit], total = total, total+count
	}
	for _, item := range from {
		slot := &next[item.Key>>shift&digitMask]
		to[*slot] = item
		*slot++
	}
}

// Runs yields the runs of items that have equal keys.
func Runs(items []Item) iter.Seq[[]Item] {
	return func(yield func([]Item) bool) {
		for rest := items; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Key == rest[0].Key {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
