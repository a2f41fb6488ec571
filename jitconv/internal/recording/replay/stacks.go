package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// Stacks counts the stacks that were unwound from stack dumps, by how they end.
type Stacks struct {
	Whole, Cut, MissingBinary, NoUnwindInfo int
}

// Total returns the number of stacks.
func (s Stacks) Total() int { return s.Whole + s.Cut + s.MissingBinary + s.NoUnwindInfo }

// A stackTally also keeps what explains the stacks that are not whole.
type stackTally struct {
	Stacks
	// missing and unruled count the stacks that end in each file, and in each function.
	missing, unruled counter
	// blamed counts the cut stacks by their largest frame, if that is most of the dump.
	blamed counter
	// largest holds the size of each such frame.
	largest map[string]uint64
	// limit is the size of the dumps that were asked for.
	limit int
	// untouched counts the cut stacks whose dump is shorter than that.
	untouched int
	threads   map[int]*threadStack
}

// A threadStack is the part of a thread's stack that its samples have shown.
type threadStack struct {
	// top is where its whole stacks end, or 0.
	top uint64
	// deepest is the lowest start of one that was cut, and reached how far up such
	// a one is known to go.
	deepest, reached uint64
}

type counter map[string]int

func (c *counter) add(key string) {
	if *c == nil {
		*c = counter{}
	}
	(*c)[key]++
}

// ranked returns the keys, most frequent first.
func (c counter) ranked() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
}

func (t *stackTally) thread(tid int) *threadStack {
	if t.threads == nil {
		t.threads, t.largest = map[int]*threadStack{}, map[string]uint64{}
	}
	if t.threads[tid] == nil {
		t.threads[tid] = &threadStack{deepest: math.MaxUint64}
	}
	return t.threads[tid]
}

// countStack counts the current sample's stack, whose frames cover walked.
func (r *run[Note]) countStack(end unwind.End, frames []*Frame[Note], walked interval.Range) {
	t, s, last := &r.stacks, &r.sample, &frames[len(frames)-1].Site
	switch thread := t.thread(s.TID); end {
	case unwind.Whole:
		t.Whole++
		thread.top = walked.Hi
	case unwind.Cut:
		t.Cut++
		t.limit = max(t.limit, s.StackLimit())
		thread.deepest, thread.reached = min(thread.deepest, walked.Lo), max(thread.reached, walked.Hi+s.Sizes[len(s.Sizes)-1])
		if len(s.Stack) < s.StackLimit() {
			t.untouched++
		}
		if size := slices.Max(s.Sizes); size > uint64(s.StackLimit()/2) {
			name := r.describe(&frames[slices.Index(s.Sizes, size)].Site)
			t.blamed.add(name)
			t.largest[name] = max(t.largest[name], size)
		}
	default:
		if binary, _ := r.Native(r.ctx, last); binary != nil && binary.Err != nil {
			t.MissingBinary++
			t.missing.add(binary.Path)
		} else {
			t.NoUnwindInfo++
			t.unruled.add(r.describe(last))
		}
	}
}

// describe returns what messages call the code at a site.
func (r *run[Note]) describe(site *Site) string {
	const longest = 80
	if site.Region != nil {
		return diag.Shorten(site.Source.Name(site.Region).Copy(), longest)
	}
	binary, addr := r.Native(r.ctx, site)
	if binary == nil {
		return "unnamed code"
	}
	if site.Caller {
		addr--
	}
	return diag.Shorten(cmp.Or(native.Demangle(native.WholeFunction(binary.Name(addr))), binary.Path), longest)
}

// maxStackDump is the largest size that perf takes.
const maxStackDump = 65528

// neededSize returns a size of dump that would have held the stacks that were cut.
func (t *stackTally) neededSize() uint64 {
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

func (t *stackTally) whyCut() string {
	why := "the stacks are simply deep"
	if ranked := t.blamed.ranked(); len(ranked) > 0 && 4*t.blamed[ranked[0]] >= t.Cut {
		why = fmt.Sprintf("most to blame is %s, whose frame has %d bytes", ranked[0], t.largest[ranked[0]])
	}
	switch needed := t.neededSize(); {
	case t.untouched == t.Cut:
		return why + "; the kernel stops copying at a page that was never touched, so a larger dump will not help"
	case t.limit >= maxStackDump-1024: // the kernel takes off what the rest of a sample needs
		return why + "; perf has no larger dump, so use frame pointers and -g if you can"
	default:
		return fmt.Sprintf("%s; record with --call-graph dwarf,%d", why, min(needed, maxStackDump))
	}
}

// warnings explains the stacks that are not whole. A cause is only worth acting on
// if it costs a fair share: every program has some odd samples as it starts.
func (t *stackTally) warnings() (warnings []diag.Warning) {
	const fairShare = 50 // one in so many
	add := func(count int, why func() string) {
		if count > 0 {
			w := diag.NewWarning(diag.KindCutStacks, "", fmt.Sprintf("%d of %d stacks end %s", count, t.Total(), why()))
			warnings = append(warnings, w.NoteIf(count*fairShare < t.Total()))
		}
	}
	add(t.Cut, func() string { return fmt.Sprintf("where their dump of %d bytes does: %s", t.limit, t.whyCut()) })
	add(t.MissingBinary, func() string {
		return fmt.Sprintf("in a binary that is missing: %s; give a copy of the recorded machine's files with --symfs", diag.List(t.missing.ranked()))
	})
	add(t.NoUnwindInfo, func() string {
		return fmt.Sprintf("in code that has neither unwind tables nor frame pointers: %s", diag.List(t.unruled.ranked()))
	})
	return warnings
}

// WhyNotUnwound tells of stack dumps that the replay has had to leave alone, or is "".
func (s *Session) WhyNotUnwound() string {
	left := -s.stacks.Total()
	for _, dumped := range s.dumped {
		left += dumped
	}
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("%d stacks end at their first user frame, since jitconv unwinds only native programs of x86-64, AArch64, ARM and RISC-V; "+
		"use jitconv inject --keep-stacks and perf, or record with -g", left)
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
		if program == nil || dumped == 0 || !p.MapsCode && dumped*fairShare < s.Window.Samples {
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
