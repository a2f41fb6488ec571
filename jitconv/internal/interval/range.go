// Package interval holds address ranges in B-trees.
//
// The trees keep their ranges disjoint. Overlap then needs no augmented nodes:
// ordering ranges by "lies wholly below" makes a query equal to whatever it
// overlaps, and every operation logarithmic.
package interval

import "math"

// A Range is the addresses from Lo up to, but not including, Hi.
type Range struct {
	Lo, Hi uint64
}

// Everything is the widest range.
func Everything() Range { return Range{0, math.MaxUint64} }

// Len returns the number of addresses in r.
func (r Range) Len() uint64 { return r.Hi - r.Lo }

// Contains reports whether addr lies in r.
func (r Range) Contains(addr uint64) bool { return r.Lo <= addr && addr < r.Hi }

// Covers reports whether all of other lies in r.
func (r Range) Covers(other Range) bool { return r.Lo <= other.Lo && other.Hi <= r.Hi }

// Intersect returns what r shares with other, which it must overlap.
func (r Range) Intersect(other Range) Range {
	return Range{max(r.Lo, other.Lo), min(r.Hi, other.Hi)}
}

// Avoid shrinks r around addr so that it stays clear of other, which must not
// contain addr.
func (r Range) Avoid(other Range, addr uint64) Range {
	if other.Hi <= addr {
		return Range{max(r.Lo, other.Hi), r.Hi}
	}
	return Range{r.Lo, min(r.Hi, other.Lo)}
}

// point returns a range that overlaps just the ranges which contain addr. The
// last address, which no range can contain, gives an empty one above them all.
func point(addr uint64) Range { return Range{addr, max(addr, addr+1)} }
