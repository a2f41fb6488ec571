package calls

import (
	"cmp"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// Busiest returns the track with the most time on the processor, or nil if there is none.
func (t *Tree) Busiest() *Track {
	if len(t.Tracks) == 0 {
		return nil
	}
	return slices.MaxFunc(t.Tracks, func(a, b *Track) int { return cmp.Compare(a.Busy, b.Busy) })
}

// Interval returns the usual length of the span of one sample on the processor.
func (t *Tree) Interval() int64 {
	if !t.IsTime() {
		return int64(time.Millisecond)
	}
	var weight, count int64
	for _, track := range t.Tracks {
		for _, s := range track.Samples {
			if t.Nodes[s.Node].Category != profile.Waiting {
				weight, count = weight+s.Weight, count+max(s.Count, 1)
			}
		}
	}
	if count == 0 {
		return int64(time.Millisecond)
	}
	return max(weight/count, 1)
}

// A Span is a sample as a stretch of time, in nanoseconds.
type Span struct {
	Node          int32
	Start, Length int64
}

// Spans returns a track's samples as stretches that do not overlap. Samples without times follow one
// another. Where weights are no times, a sample counts as a millisecond.
func (t *Tree) Spans(track *Track) (spans []Span) {
	end := int64(0)
	for _, s := range track.Samples {
		length := max(s.Count, 1) * int64(time.Millisecond)
		if t.IsTime() {
			length = max(s.Weight, 0)
		}
		// A gap of less than a sample is only the timer's jitter.
		if start := s.Time - length; start-end > min(length, int64(time.Millisecond)) {
			end = start
		}
		spans = append(spans, Span{s.Node, end, length})
		end += length
	}
	return spans
}

// Reach returns the nodes on a track's stacks, each after its parent, and the index of each in that list.
func (t *Tree) Reach(track *Track) (nodes []int32, indexOf map[int32]int) {
	indexOf = map[int32]int{}
	for _, s := range track.Samples {
		for node := s.Node; node != Root; node = t.Nodes[node].Parent {
			if _, isKnown := indexOf[node]; isKnown {
				break
			}
			indexOf[node], nodes = 0, append(nodes, node)
		}
	}
	slices.Sort(nodes)
	for i, node := range nodes {
		indexOf[node] = i
	}
	return nodes, indexOf
}
