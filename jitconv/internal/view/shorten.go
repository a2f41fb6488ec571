package view

import (
	"fmt"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// maxFrames keeps a flame graph's page to a few megabytes. A page holds every frame of
// every distinct stack, and deep recursion can make millions of those.
const maxFrames = 250_000

// shortened leaves out the middle of the call paths that are too narrow to see, if a
// profile from byFunction is too large. Each keeps its innermost function, so the time
// of each function itself stays true.
func shortened(p *profile.Profile) *profile.Profile {
	if countFrames(p) <= maxFrames {
		return p
	}
	paths := weighPaths(p)
	gap := p.AddFrame(profile.Frame{Lines: []profile.Line{{Function: profile.NewPlaceholder("[rare call paths]")}}})
	short := *p
	var stack []profile.FrameID
	for share := int64(1 << 12); share > 0 && countFrames(&short) > maxFrames; share /= 2 {
		short.Stacks, short.Samples = profile.Stacks{}, profile.NewSamples(len(p.Values), 0)
		for i, sample := range p.Samples.List {
			stack = p.Stacks.Append(stack[:0], sample.Stack)
			if hidden := len(stack) - paths.visibleDepth(i, share); hidden > 2 {
				stack = slices.Replace(stack, 1, hidden, gap)
			}
			short.Samples.AddTo(0, short.Stacks.Intern(stack), p.Samples.Values(i))
		}
		const format = "Call paths under 1/%d of the total are shortened. jitconv view serves them whole."
		short.Comments = []string{fmt.Sprintf(format, share)}
	}
	return &short
}

func countFrames(p *profile.Profile) (count int) {
	var stack []profile.FrameID
	for _, sample := range p.Samples.List {
		stack = p.Stacks.Append(stack[:0], sample.Stack)
		count += len(stack)
	}
	return count
}

// callPaths numbers the stacks from a root down to some frame. 0 is the empty one.
type callPaths struct {
	// weights holds the time in each.
	weights []int64
	// ofSample holds those that each sample goes through, from the root on.
	ofSample [][]uint32
}

func weighPaths(p *profile.Profile) *callPaths {
	type step struct {
		from uint32
		to   profile.FrameID
	}
	paths, numbers := &callPaths{weights: []int64{0}}, map[step]uint32{}
	shown := p.ShownIndex()
	for i, sample := range p.Samples.List {
		value := p.Samples.Values(i)[shown]
		weight := max(value, -value)
		paths.weights[0] += weight
		var through []uint32
		var at uint32
		for _, id := range slices.Backward(p.Stacks.Append(nil, sample.Stack)) {
			next := step{at, id}
			if numbers[next] == 0 {
				numbers[next] = uint32(len(paths.weights))
				paths.weights = append(paths.weights, 0)
			}
			at = numbers[next]
			paths.weights[at] += weight
			through = append(through, at)
		}
		paths.ofSample = append(paths.ofSample, through)
	}
	return paths
}

// visibleDepth returns how many frames of a sample have at least 1/share of all time.
func (c *callPaths) visibleDepth(sample int, share int64) int {
	through := c.ofSample[sample]
	return sort.Search(len(through), func(depth int) bool { return c.weights[through[depth]] < c.weights[0]/share })
}
