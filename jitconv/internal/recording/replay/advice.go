package replay

import (
	"context"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// isLargestDump allows for the kernel taking off what the rest of a sample needs.
func isLargestDump(size int) bool { return size >= perfdata.LargestCopy-1024 }

// neededSize returns a size of dump that would have held the stacks that were cut.
func (t *endTally) neededSize() uint64 {
	const step = 8192
	needed := uint64(t.limit + 1)
	for _, thread := range t.threads {
		switch {
		case thread.reached == 0:
		case thread.top >= thread.reached && thread.top-thread.deepest < 1<<30:
			needed = max(needed, thread.top-thread.deepest)
		default: // the top is unknown, so leave room
			needed = max(needed, 2*(thread.reached-thread.deepest))
		}
	}
	return (needed + step - 1) / step * step
}

// whyCopyEnds explains a stack that is deeper than jitconv record's copies of so many bytes.
func whyCopyEnds(size int) string {
	if isLargestDump(size) {
		return "the kernel copies no more, so their outermost callers are missing"
	}
	return "jitconv record copies up to 64 KiB if it may lock more memory; raise ulimit -l"
}

func (t *endTally) whyCut() string {
	if t.completed {
		return whyCopyEnds(t.limit)
	}
	why := "the stacks are simply deep"
	if ranked := t.blamed.ranked(); len(ranked) > 0 && 4*t.blamed[ranked[0]] >= t.Cut {
		why = fmt.Sprintf("most to blame is %s, whose frame has %d bytes", ranked[0], t.largest[ranked[0]])
	}
	switch needed := t.neededSize(); {
	case t.untouched == t.Cut:
		return why + "; the kernel stops copying at a page that was never touched, so a larger dump will not help"
	case isLargestDump(t.limit):
		return why + "; perf has no larger dump, so use frame pointers and --call-graph fp if you can"
	default:
		return fmt.Sprintf("%s; record with --call-graph dwarf,%d", why, min(needed, perfdata.LargestCopy))
	}
}

// warnings explains the stacks that are not whole. A cause is only worth acting on
// if it costs a fair share: every program has some odd samples as it starts.
func (t *endTally) warnings() (warnings []diag.Warning) {
	const fairShare = 50 // one in so many
	add := func(count int, isNote bool, what string) {
		if count > 0 {
			w := diag.NewWarning(diag.KindCutStacks, "", fmt.Sprintf("%d of %d stacks %s", count, t.Total(), what))
			warnings = append(warnings, w.NoteIf(isNote || count*fairShare < t.Total()))
		}
	}
	add(t.Gapped, true, "lack the frames that their virtual thread had when it last yielded; one frame marks that gap")
	add(t.unused, true, "end at a page that was never touched, where the kernel stops copying")
	cut := t.Cut - t.unused
	if t.completed && isLargestDump(t.limit) {
		add(cut, true, "are deeper than their copy; "+t.whyCut())
	} else {
		add(cut, false, fmt.Sprintf("end where their dump of %d bytes does: %s", t.limit, t.whyCut()))
	}
	add(t.OtherStack, false, "end where their thread has moved to another stack, such as a signal handler's or "+
		"Go's system stack; if the code keeps frame pointers, --call-graph fp follows them back")
	add(t.MissingBinary, false, "end in a binary that is missing: "+diag.List(t.missing.ranked())+
		"; give a copy of the recorded machine's files with --symfs")
	add(t.NoUnwindInfo, false, "end in code that has neither unwind tables nor frame pointers: "+
		diag.List(t.unruled.ranked()))
	return warnings
}

// WhyNotUnwound tells of stack dumps that the replay has had to leave alone, or is "".
func (s *Session) WhyNotUnwound() string {
	if s.notUnwound == 0 {
		return ""
	}
	return fmt.Sprintf("%d stacks end at their first user frame, since jitconv unwinds only native programs of x86-64, AArch64, ARM and RISC-V; "+
		"use jitconv inject --keep-stacks and perf, or record with --call-graph fp", s.notUnwound)
}

// WhyKeepStacks returns why unwinding the stack dumps here would lose stacks that
// perf may get elsewhere, or "".
func (s *Session) WhyKeepStacks(ctx context.Context) string {
	const fairShare = 20
	if !s.CanUnwind() {
		return fmt.Sprintf("jitconv does not unwind on %s", s.Recording.Arch())
	}
	for _, p := range s.Processes.All {
		program, dumped := p.Program(), s.dumped[p.PID]
		// In a recording of a whole machine, some small program is always gone.
		matters := p.MapsCode || dumped*fairShare >= s.Window.Samples
		if program == nil || dumped == 0 || !matters {
			continue
		}
		if binary := s.Binary(ctx, program); binary.Err != nil {
			return fmt.Sprintf("the program %s cannot be used (%v); give a copy with --symfs", binary.Path, binary.Err)
		} else if binary.Machine() != s.Machine {
			return fmt.Sprintf("the program %s is for %s", binary.Path, binary.Machine().Name)
		}
	}
	return ""
}
