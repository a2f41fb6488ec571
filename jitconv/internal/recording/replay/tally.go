package replay

import (
	"slices"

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
	depth, outermost, allSure := 0, 0, perfdata.IsTime(s.Time)
	for i, f := range s.Frames {
		if f.isJIT {
			depth, outermost = depth+1, i
			allSure = allSure && f.Region != nil && f.doubtFrom == locate.Never
		}
	}
	if depth == 0 {
		return false
	}
	t.deepest = max(t.deepest, depth)
	r.countChain(s.Frames[outermost].Addr)
	if allSure {
		t.named++
	} else {
		r.countShortfalls()
	}
	return true
}

// countShortfalls counts a sample in which some JIT frame may lack a name, or have a wrong one.
func (r *run[Note]) countShortfalls() {
	t, s := r.tally, &r.sample
	isUnnamed := func(f *Frame[Note]) bool { return f.isJIT && f.Region == nil }
	isDoubtful := func(f *Frame[Note]) bool {
		if f.Region == nil {
			return false
		}
		isLate := f.doubtFrom == 0 || f.doubtFrom != locate.Never && s.Time > f.doubtFrom
		return isLate || !perfdata.IsTime(s.Time) && f.WasReused(f.Addr)
	}
	innermost := slices.IndexFunc(s.Frames, func(f *Frame[Note]) bool { return f.isJIT })
	if isUnnamed(s.Frames[innermost]) {
		t.unnamed++
		return
	}
	t.named++
	if slices.ContainsFunc(s.Frames, isUnnamed) {
		t.unnamedCallers++
	}
	if i := slices.IndexFunc(s.Frames, isDoubtful); i >= 0 {
		t.uncertain[s.Frames[i].Source]++
	}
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
	caller, found := r.stretches[len(r.stretches)-1].After(outermostJIT, r.modeBit)
	if !found || r.lookUpUser(caller, true).Mapping == nil {
		r.tally.broken++
	}
}
