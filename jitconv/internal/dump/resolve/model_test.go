package resolve_test

import (
	"cmp"
	"fmt"
	"slices"
)

// This file states the rules of docs/overlaps.md in the plainest way, with no
// regard for speed.

// A piece is a region, or what is left of one.
type piece struct {
	lo, hi     uint64
	born, died uint64
	// record is the place of its load in the dump.
	record int
	name   string
	cuts   int
}

func (p piece) overlaps(q piece) bool { return p.lo < q.hi && q.lo < p.hi }

// cutBy returns what sticks out of winner, below and above.
func (p piece) cutBy(winner piece) (lower, upper []piece) {
	marked := func(lo, hi uint64, mark string) []piece {
		part := p
		part.lo, part.hi, part.cuts = lo, hi, p.cuts+1
		if part.cuts <= 16 {
			part.name += mark
		}
		return []piece{part}
	}
	if p.lo < winner.lo {
		lower = marked(p.lo, winner.lo, "#0")
	}
	if p.hi > winner.hi {
		upper = marked(winner.hi, p.hi, "#1")
	}
	return lower, upper
}

func byStart(a, b piece) int { return cmp.Compare(a.lo, b.lo) }

// modelTable keeps taking the best piece and cutting what overlaps it. pieces
// come in the order of their records.
func modelTable(pieces []piece, latest bool) []piece {
	rank := func(p piece) uint64 {
		if latest {
			return uint64(p.record)
		}
		return p.died - p.born
	}
	pieces = slices.Clone(pieces)
	slices.Reverse(pieces)
	var table []piece
	for len(pieces) > 0 {
		slices.SortStableFunc(pieces, byStart)
		best := 0
		for i, p := range pieces {
			if rank(p) > rank(pieces[best]) {
				best = i
			}
		}
		winner := pieces[best]
		var rest, uppers []piece
		born, died, contested := winner.born, winner.died, false
		for _, p := range slices.Delete(pieces, best, best+1) {
			if !p.overlaps(winner) {
				rest = append(rest, p)
				continue
			}
			lower, upper := p.cutBy(winner)
			rest, uppers = append(rest, lower...), append(uppers, upper...)
			born, died, contested = min(born, p.born), max(died, p.died), true
		}
		if contested && !latest {
			percent := uint64(100)
			if died > born {
				percent = 100 * rank(winner) / (died - born)
			}
			winner.name += fmt.Sprintf("%%%d", percent)
		}
		table, pieces = append(table, winner), append(rest, uppers...)
	}
	slices.SortFunc(table, byStart)
	return table
}

// numberDuplicates renames equal names by ascending address, until none are left.
func numberDuplicates(table []piece) {
	for again := true; again; {
		again = false
		seen := map[string]int{}
		for i, p := range table {
			if n := seen[p.name]; n > 0 {
				table[i].name, again = fmt.Sprintf("%s~%d", p.name, n), true
			}
			seen[p.name]++
		}
	}
}
