package replay

import (
	"cmp"

	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A tally counts the samples of a process. One with JIT code on its stack is named or
// unnamed as its innermost such frame is.
type tally struct {
	samples, named, unnamed int
	// uncertain counts those of the named in which some frame may have another function's name.
	uncertain map[*locate.Source]int
	// unnamedCallers counts those of the named with an unnamed frame further up.
	unnamedCallers int
	// broken counts those whose call chain ends in JIT code, and tooDeep those whose
	// chain ends at the kernel's limit.
	broken, tooDeep int
	// deepest is the most JIT frames in one sample.
	deepest int
}

// kernelChainLimit is the default of kernel.perf_event_max_stack.
const kernelChainLimit = 127

// count counts the current sample, and reports whether it has JIT code on its stack.
func (r *run[Note]) count() (hasJIT bool) {
	t, s := r.tally, &r.sample
	t.samples++
	var innermost, outermost *Frame[Note]
	var doubtful *locate.Source
	depth, unnamed, timeless := 0, 0, !perfdata.IsTime(s.Time)
	for _, f := range s.Frames {
		if !f.isJIT {
			continue
		}
		innermost, outermost = cmp.Or(innermost, f), f
		depth++
		if f.Region == nil {
			unnamed++
		} else if f.doubtFrom == 0 || s.Time > f.doubtFrom && f.doubtFrom != locate.Never || timeless && f.WasReused(f.Addr) {
			doubtful = cmp.Or(doubtful, f.Source)
		}
	}
	if innermost == nil {
		return false
	}
	t.deepest = max(t.deepest, depth)
	r.countChain(outermost.Addr)
	if innermost.Region == nil {
		t.unnamed++
		return true
	}
	t.named++
	t.unnamedCallers += min(unnamed, 1)
	if doubtful != nil {
		t.uncertain[doubtful]++
	}
	return true
}

// countChain notes a call chain from the kernel that stops short. No thread starts in
// generated code, so real code must follow the outermost JIT frame.
func (r *run[Note]) countChain(outermostJIT uint64) {
	s := &r.sample
	if !s.Event.HasCallChains() || s.NeedsUnwinding() {
		return
	}
	// A chain also holds up to two markers.
	if length := s.ChainLength(); length > kernelChainLimit && length <= kernelChainLimit+2 {
		r.tally.tooDeep++
		return
	}
	last := r.stretches[len(r.stretches)-1]
	after := last.Len()
	for after > 0 && last.Addr(after-1)&^r.modeBit != outermostJIT {
		after--
	}
	if after == last.Len() || r.lookUpUser(last.Addr(after), true).Mapping == nil {
		r.tally.broken++
	}
}
