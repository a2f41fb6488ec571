package replay

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// Stacks counts the stacks that were unwound from stack dumps, by how they end.
type Stacks struct {
	Whole, Cut, MissingBinary, NoUnwindInfo, OtherStack, Gapped int
}

// Total returns the number of stacks.
func (s Stacks) Total() int {
	return s.Whole + s.Cut + s.MissingBinary + s.NoUnwindInfo + s.OtherStack + s.Gapped
}

// Add adds other's counts.
func (s *Stacks) Add(other Stacks) {
	s.Whole += other.Whole
	s.Cut += other.Cut
	s.MissingBinary += other.MissingBinary
	s.NoUnwindInfo += other.NoUnwindInfo
	s.OtherStack += other.OtherStack
	s.Gapped += other.Gapped
}

// An endTally also keeps what explains the stacks that are not whole.
type endTally struct {
	Stacks
	// missing and unruled count the stacks that end in each file, and in each function.
	missing, unruled counter
	// blamed counts the cut stacks by their largest frame, if that is most of the dump.
	blamed counter
	// largest holds the size of each such frame.
	largest map[string]uint64
	// limit is the size of the dumps that were asked for.
	limit int
	// unused counts those that jitconv record has found to end at a page which was never touched.
	unused int
	// untouched counts the cut stacks whose dump is shorter than that.
	untouched int
	// completed is set if the stacks were unwound while they were recorded.
	completed bool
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

// ranked returns the keys, most frequent first.
func (c counter) ranked() []string {
	return slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
}

func newEndTally() endTally {
	return endTally{
		missing: counter{}, unruled: counter{}, blamed: counter{},
		largest: map[string]uint64{}, threads: map[int]*threadStack{},
	}
}

func (t *endTally) thread(tid int) *threadStack {
	if t.threads[tid] == nil {
		t.threads[tid] = &threadStack{deepest: math.MaxUint64}
	}
	return t.threads[tid]
}

// count counts a sample that was unwound.
func (t *endTally) count(ctx context.Context, session *Session, s *Sample) {
	switch s.Unwound.End {
	case unwind.Whole:
		t.Whole++
		t.thread(s.TID).top = s.Unwound.Span.Hi
	case unwind.Cut:
		t.countCut(ctx, session, s)
	case unwind.Switched:
		t.OtherStack++
	default:
		t.countLost(ctx, session, &s.Unwound.Last().Frame.Site)
	}
}

// countCompleted counts a sample that was unwound while it was recorded.
func (t *endTally) countCompleted(ctx context.Context, session *Session, s *Sample) {
	t.completed = true
	switch s.Ending() {
	case perfdata.Whole:
		t.Whole++
	case perfdata.Cut:
		t.Cut++
		t.limit = s.Event.CopiedBytes()
	case perfdata.Gapped:
		t.Gapped++
	case perfdata.Untouched:
		t.Cut++
		t.unused++
	case perfdata.Switched:
		t.OtherStack++
	case perfdata.Lost:
		last := new(Frame)
		if len(s.Frames) > 0 {
			last = s.Frames[len(s.Frames)-1]
		}
		if !last.isUnread { // such a stack is told of as unread
			t.countLost(ctx, session, &last.Site)
		}
	}
}

func (t *endTally) countLost(ctx context.Context, session *Session, last *Site) {
	if binary, _ := session.Native(ctx, last); binary != nil && binary.Err != nil {
		t.MissingBinary++
		t.missing[binary.Path]++
	} else {
		t.NoUnwindInfo++
		t.unruled[session.describe(ctx, last)]++
	}
}

func (t *endTally) countCut(ctx context.Context, session *Session, s *Sample) {
	t.Cut++
	t.limit = max(t.limit, s.StackLimit())
	thread, stack := t.thread(s.TID), s.Unwound
	thread.deepest = min(thread.deepest, stack.Span.Lo)
	thread.reached = max(thread.reached, stack.Span.Hi+stack.Last().Size)
	if len(s.Stack) < s.StackLimit() {
		t.untouched++
	}
	largest := slices.MaxFunc(stack.Levels, func(a, b unwind.Level[*Frame]) int { return cmp.Compare(a.Size, b.Size) })
	if largest.Size > uint64(s.StackLimit()/2) {
		name := session.describe(ctx, &largest.Frame.Site)
		t.blamed[name]++
		t.largest[name] = max(t.largest[name], largest.Size)
	}
}

// describe returns what messages call the code at a site.
func (s *Session) describe(ctx context.Context, site *Site) string {
	const longest = 80
	if site.Region != nil {
		return diag.Shorten(site.Source.Name(site.Region).Copy(), longest)
	}
	binary, addr := s.Native(ctx, site)
	if binary == nil {
		return "unnamed code"
	}
	if site.Caller {
		addr--
	}
	return diag.Shorten(cmp.Or(native.Demangle(native.WholeFunction(binary.Name(addr))), binary.Path), longest)
}
