package interval

import "iter"

// A Set is a set of addresses. Touching ranges merge, so a claim costs
// amortised logarithmic time however many earlier claims it spans.
type Set struct {
	runs *Tree[struct{}]
	// recent lies within the set. Code caches fill up, and then one run
	// answers nearly every claim.
	recent   Range
	touching []Range
}

// NewSet returns an empty set.
func NewSet() *Set { return &Set{runs: NewTree[struct{}]()} }

// Clear empties the set.
func (s *Set) Clear() {
	s.runs.entries.Clear(true)
	s.recent = Range{}
}

// Contains reports whether addr is in the set.
func (s *Set) Contains(addr uint64) bool {
	_, found := s.runs.At(addr)
	return found
}

// Overlap returns one of the set's ranges that overlap r.
func (s *Set) Overlap(r Range) (Range, bool) {
	run, found := s.runs.Overlap(r)
	return run.Range, found
}

// All yields the set's ranges in ascending order.
func (s *Set) All() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		s.runs.entries.Ascend(func(run Entry[struct{}]) bool { return yield(run.Range) })
	}
}

// Add adds r to the set.
func (s *Set) Add(r Range) { s.Claim(r, func(Range) {}) }

// Claim adds r to the set, and calls won for each part of r that was not in it
// before, in ascending order.
func (s *Set) Claim(r Range, won func(Range)) {
	if r.Lo >= r.Hi || s.recent.Covers(r) {
		return
	}
	s.touching = s.touching[:0]
	for run := range s.runs.Overlapping(Range{max(r.Lo, 1) - 1, point(r.Hi).Hi}) {
		s.touching = append(s.touching, run.Range)
	}

	merged, next := r, r.Lo
	for i, run := range s.touching {
		if run.Covers(r) {
			s.recent = run
			return
		}
		if run.Lo > next {
			won(Range{next, run.Lo})
		}
		next = max(next, run.Hi)
		merged = Range{min(merged.Lo, run.Lo), max(merged.Hi, run.Hi)}
		if i > 0 { // the first is replaced below
			s.runs.entries.Delete(Entry[struct{}]{Range: run})
		}
	}
	if next < r.Hi {
		won(Range{next, r.Hi})
	}
	s.runs.entries.ReplaceOrInsert(Entry[struct{}]{Range: merged})
	s.recent = merged
}
