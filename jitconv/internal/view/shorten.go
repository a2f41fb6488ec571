package view

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	pprof "github.com/google/pprof/profile"
)

// maxFrames keeps a flame graph's page to a few megabytes. A page holds every frame of
// every distinct stack, and deep recursion can make millions of those.
const maxFrames = 250_000

// A callPath is a stack from its root down to some frame.
type callPath struct {
	parent, location uint32
}

// shortened leaves out the middle of the call paths that are too narrow to see, if a
// profile from forReport is too large. Each keeps its innermost function, so the time
// of each function itself stays true.
func shortened(p *pprof.Profile) *pprof.Profile {
	value, err := p.SampleIndexByName("")
	if err != nil || countFrames(p.Sample) <= maxFrames {
		return p
	}
	// weights holds the time in each path, and paths those that each sample goes through.
	index, weights, paths := map[callPath]uint32{}, []int64{0}, make([][]uint32, len(p.Sample))
	for i, sample := range p.Sample {
		weight, at := max(sample.Value[value], -sample.Value[value]), uint32(0)
		weights[0] += weight
		paths[i] = make([]uint32, 0, len(sample.Location))
		for _, l := range slices.Backward(sample.Location) {
			key := callPath{at, uint32(l.ID)}
			at = index[key]
			if at == 0 {
				at = uint32(len(weights))
				index[key], weights = at, append(weights, 0)
			}
			weights[at] += weight
			paths[i] = append(paths[i], at)
		}
	}

	id := uint64(len(p.Location) + 1)
	gap := &pprof.Location{ID: id, Line: []pprof.Line{{Function: &pprof.Function{ID: id, Name: "[rare call paths]"}}}}
	p.Location, p.Function = append(p.Location, gap), append(p.Function, gap.Line[0].Function)
	all := p.Sample
	for share := int64(1 << 12); share > 0 && countFrames(p.Sample) > maxFrames; share /= 2 {
		var merged merger
		for i, sample := range all {
			visible := sort.Search(len(paths[i]), func(depth int) bool { return weights[paths[i][depth]] < weights[0]/share })
			stack := sample.Location
			if hidden := len(stack) - visible; hidden > 2 {
				stack = slices.Concat(stack[:1], []*pprof.Location{gap}, stack[hidden:])
			}
			merged.add(stack, sample.Value)
		}
		p.Sample = merged.samples
		p.Comments = []string{fmt.Sprintf("Call paths under 1/%d of the total are shortened. jitconv view serves them whole.", share)}
	}
	return p
}

func countFrames(samples []*pprof.Sample) (frames int) {
	for _, sample := range samples {
		frames += len(sample.Location)
	}
	return frames
}

// A merger adds up the samples that have equal stacks.
type merger struct {
	samples []*pprof.Sample
	byStack map[string]*pprof.Sample
	key     []byte
}

func (m *merger) add(stack []*pprof.Location, values []int64) {
	m.key = m.key[:0]
	for _, l := range stack {
		m.key = binary.AppendUvarint(m.key, l.ID)
	}
	merged := m.byStack[string(m.key)]
	if merged == nil {
		if m.byStack == nil {
			m.byStack = map[string]*pprof.Sample{}
		}
		merged = &pprof.Sample{Location: slices.Clone(stack), Value: make([]int64, len(values))}
		m.byStack[string(m.key)], m.samples = merged, append(m.samples, merged)
	}
	for i, value := range values {
		merged.Value[i] += value
	}
}
