package replay

import (
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A tally counts the samples of a process. One with JIT code on its stack is named or
// unnamed as its innermost such frame is.
type tally struct {
	samples, named, unnamed int
	// interpreted counts those of the unnamed that only show a JVM's interpreter.
	interpreted int
	// unread counts those of the unnamed in which a mark stands for frames that could not be read.
	unread int
	// uncertain counts those of the named in which some frame may have another function's name.
	uncertain map[*locate.Source]int
	// unnamedCallers counts those of the named with an unnamed frame further up.
	unnamedCallers int
	// broken counts those whose call chain ends in JIT code, and tooDeep those whose
	// chain ends at the kernel's limit.
	broken, tooDeep int
	// copied is set if that limit is the end of a stack copy of so many bytes.
	copied int
	// deepest is the most JIT frames in one sample.
	deepest int
}

func (t *tally) withJIT() int { return t.named + t.unnamed }

// outweighs reports whether t has more JIT samples than another, or else more samples.
func (t *tally) outweighs(other *tally) bool {
	return cmp.Or(t.withJIT()-other.withJIT(), t.samples-other.samples) > 0
}

// count counts the sample that stacks has just read, and reports whether it has JIT code.
func (t *tally) count(s *Sample, stacks *stackReader) (hasJIT bool) {
	t.samples++
	depth, outermost, allSure := 0, 0, perfdata.IsTime(s.Time)
	for i, f := range s.Frames {
		if f.isJIT {
			depth, outermost = depth+1, i
			allSure = allSure && !isUnnamed(f) && !f.isInterpreter && f.certain.Contains(s.Time)
		}
	}
	if depth == 0 {
		return false
	}
	t.deepest = max(t.deepest, depth)
	t.countChain(s, stacks, s.Frames[outermost].Addr)
	if allSure {
		t.named++
	} else {
		t.countShortfalls(s)
	}
	return true
}

func isUnnamed(f *Frame) bool { return f.isJIT && (f.Region == nil || f.isUnread) }

// countShortfalls counts a sample in which some JIT frame may lack a name, or have a wrong one.
func (t *tally) countShortfalls(s *Sample) {
	innermost := slices.IndexFunc(s.Frames, func(f *Frame) bool { return f.isJIT })
	if s.Frames[innermost].isInterpreter {
		t.interpreted++
	}
	if s.Frames[innermost].isUnread {
		t.unread++
	}
	if isUnnamed(s.Frames[innermost]) || s.Frames[innermost].isInterpreter {
		t.unnamed++
		return
	}
	t.named++
	if slices.ContainsFunc(s.Frames, isUnnamed) {
		t.unnamedCallers++
	}
	if i := slices.IndexFunc(s.Frames, func(f *Frame) bool { return f.IsUncertain(s.Time) }); i >= 0 {
		t.uncertain[s.Frames[i].Source]++
	}
}

// kernelChainLimit is the default of kernel.perf_event_max_stack.
const kernelChainLimit = 127

// countChain notes a call chain from the kernel that stops short. No thread starts in
// generated code, so real code must follow the outermost JIT frame.
func (t *tally) countChain(s *Sample, stacks *stackReader, outermostJIT uint64) {
	if !s.Event.HasCallChains() || s.NeedsUnwinding() {
		return
	}
	// A chain also holds up to two markers.
	isAtLimit := s.ChainLength() > kernelChainLimit && s.ChainLength() <= kernelChainLimit+2
	switch completed := s.Event.IsCompleted(); {
	case completed && s.Ending() == perfdata.TooDeep:
		t.tooDeep, t.copied = t.tooDeep+1, s.Event.CopiedBytes()
	case completed && s.Ending() != perfdata.Unknown: // which counts among the unwound stacks
	case !completed && isAtLimit:
		t.tooDeep++
	case !stacks.isCalledFromCode(outermostJIT):
		t.broken++
	}
}

// SamplesOf returns how many samples of a process have been replayed.
func (s *Session) SamplesOf(p *procs.Process) int {
	if t := s.tallies[p]; t != nil {
		return t.samples
	}
	return 0
}
