package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// callersLost explains the short call chains that no way of recording would mend.
const callersLost = "the generated code keeps no frame pointers, and only a jitdump has the bytes to unwind it by, " +
	"so its callers are missing"

// explainChains tells of the call chains from the kernel that lack callers. The summary
// counts them all, and a warning needs many.
func (s *Session) explainChains(summary *summaryOf, t *tally, short *shortfalls) {
	runtime, jit := cmp.Or(summary.process.Runtime(), new(runtimes.Runtime)), t.withJIT()
	add := func(state string, count int, why string, matters bool) {
		summary.ShortChains += count
		if matters {
			short.add(summary, diag.KindCutStacks, state, count, locate.Cause{Text: why, General: why})
		}
	}
	isUnwound := s.dumped[summary.PID] > 0 || s.ends.Total() > 0
	if !slices.ContainsFunc(slices.Collect(s.Finder.Of(summary.process).Sources), (*locate.Source).HasHeapFrames) {
		summary.HiddenFrames = runtime.HiddenFrames(summary.process.Programs(), isUnwound)
	}
	switch fix := s.fixForCallers(summary, runtime); {
	case runtime.Trampolines && t.deepest <= 1 && !isUnwound:
		add("", jit, "its functions only show as callers, and its interpreter has no frame pointers; "+fix, true)
	case runtime.OwnStacks:
	case fix == "": // so there is nothing to warn of, and the summary gives the cause
		summary.ShortChains += t.broken
		if isMany(t.broken, jit) {
			summary.HiddenFrames = cmp.Or(summary.HiddenFrames, callersLost)
		}
	default:
		add("missing callers", t.broken, "some code keeps no frame pointer; "+fix, isMany(t.broken, jit))
	}
	goOn := "use jitconv record"
	if s.Window.Notes.IsPresent {
		goOn = "leave --call-graph fp out"
	}
	why := "the kernel stops at 127 frames; " + goOn + ", or raise that with sysctl kernel.perf_event_max_stack=1024"
	if t.copied > 0 {
		why = fmt.Sprintf("they are deeper than their copy of %d bytes; %s", t.copied, whyCopyEnds(t.copied))
	}
	add("missing callers", t.tooDeep, why, isMany(t.tooDeep, jit) && !isLargestDump(t.copied))
}

// fixForCallers returns how to get the callers that frame pointers do not give, or "" if nothing does.
func (s *Session) fixForCallers(summary *summaryOf, runtime *runtimes.Runtime) string {
	if runtime.Callers != "" || summary.HiddenFrames != "" {
		return runtime.Callers
	}
	// Generated code can only be unwound if a dump has its bytes.
	for src := range s.Finder.Of(summary.process).Sources {
		if src.Format == dump.Jitdump {
			return "record with --call-graph dwarf"
		}
	}
	return ""
}
