package interval

import (
	"cmp"
	"slices"
	"sort"
)

// A List is a set of addresses that is made in ascending order.
type List []Range

// End returns where the last range ends, or 0.
func (l List) End() uint64 {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1].Hi
}

// Append adds a range that starts no earlier than the last.
func (l List) Append(r Range) List {
	if len(l) == 0 || r.Lo > l.End() {
		return append(l, r)
	}
	l[len(l)-1].Hi = max(l.End(), r.Hi)
	return l
}

// Contains reports whether addr is in the set.
func (l List) Contains(addr uint64) bool { return l.Overlaps(point(addr)) }

// Overlaps reports whether any address of r is in the set.
func (l List) Overlaps(r Range) bool {
	i := l.firstEndingAfter(r.Lo)
	return i < len(l) && l[i].Lo < r.Hi
}

// Covers reports whether all of r is in the set.
func (l List) Covers(r Range) bool {
	i := l.firstEndingAfter(r.Lo)
	return i < len(l) && l[i].Covers(r)
}

func (l List) firstEndingAfter(addr uint64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].Hi > addr })
}

// Union returns the addresses that are in either set.
func (l List) Union(other List) (union List) {
	all := slices.Concat(l, other)
	slices.SortFunc(all, func(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) })
	for _, r := range all {
		union = union.Append(r)
	}
	return union
}
