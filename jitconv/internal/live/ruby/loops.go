package ruby

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A tag is an rb_vm_tag: a place on the native stack that an exception can jump to. Each call of the loop makes
// one, and so do functions such as rb_ensure. Its registers lead a walk past YJIT's code, which has no unwind tables.
type tag struct {
	live.SavedLoop
	// resume is the same for all tags of one function. It is their PC, or what glibc has made of that.
	resume uint64
	// hasNoResult is set if retval is nil, as the loop sets it. Other functions leave that field as it was.
	hasNoResult bool
}

// A loopGuess is where the loop resumes after an exception, where no symbol tells that.
type loopGuess struct {
	resume uint64
	// entries is how many tags have borne it out in one reading.
	entries int
}

// readTags fills tags, innermost first.
func (t *thread) readTags(addr uint64) {
	for t.tags = t.tags[:0]; addr != 0 && !t.r.Failed && len(t.tags) < 2*live.MostHeapFrames; {
		next, previous := t.tagAt(addr)
		t.r.Require(previous == 0 || previous > addr)
		t.tags, addr = append(t.tags, next), previous
	}
}

// tagAt returns a tag, and the address of the next outer one. Most builds fill the tag's buffer with
// __builtin_setjmp. Others take glibc's _setjmp, whose buffer is larger and has its addresses scrambled.
func (t *thread) tagAt(addr uint64) (result tag, previous uint64) {
	const resultAt, fpAt, pcAt, spAt, spAfterShadowAt, previousAt = 8, 16, 24, 32, 40, 56
	const glibcPCAt, glibcPreviousAt = 72, 216
	const rubyNil, largestFrame, highestAddress = 4, 64 << 10, 1 << 47
	field := func(offset uint64) uint64 { return t.stackWord(addr + offset) }
	result.Anchor, result.hasNoResult = addr, field(resultAt) == rubyNil
	if isScrambled := field(pcAt) > highestAddress; isScrambled {
		result.resume = field(glibcPCAt)
		return result, field(glibcPreviousAt)
	}
	result.PC, result.SP, result.FP = field(pcAt), field(spAt), field(fpAt)
	if addr-result.SP > largestFrame { // a build with -fcf-protection saves the shadow stack's pointer first
		result.SP = field(spAfterShadowAt)
	}
	result.resume = result.PC
	return result, field(previousAt)
}

// stackWord reads the native stack. The sample's copy of that stack spares a system call.
func (t *thread) stackWord(addr uint64) uint64 {
	if value, end := t.cursor.Load(addr); end == unwind.More {
		return value
	}
	return t.r.Pointer(addr)
}

// addLoops gives a reading the native frame of each entry.
func (t *thread) addLoops(reading *live.Reading, innermostTag uint64) {
	entries := 0
	for _, f := range reading.Frames {
		if f.IsEntry {
			entries++
		}
	}
	t.readTags(innermostTag)
	isKnownBySymbol := slices.ContainsFunc(t.tags, func(each tag) bool { return t.in.Owns(each.PC) })
	if !isKnownBySymbol && !t.r.Failed && reading.End == unwind.Whole {
		t.guessLoop(entries)
	}
	reading.Loops = make([]live.SavedLoop, 0, entries+1)
	for _, each := range t.tags {
		if t.in.isLoop(each) {
			reading.Loops = append(reading.Loops, each.SavedLoop)
		}
	}
	if reading.End == unwind.Whole {
		t.matchLoops(reading, entries)
	}
}

// matchLoops leaves a loop for each entry. An entry's frame is pushed before its loop starts, and popped before
// that loop ends, so the innermost of either may lack the other.
func (t *thread) matchLoops(reading *live.Reading, entries int) {
	switch len(reading.Loops) - entries {
	case 0:
	case 1:
		reading.Loops = reading.Loops[1:]
	case -1:
		t.r.Require(reading.Frames[0].IsEntry)
		reading.Frames = reading.Frames[1:]
	default:
		t.r.Require(false)
	}
	// A fiber or a thread may start in a method that is written in C. That method joins the outermost loop.
	for i, f := range slices.Backward(reading.Frames) {
		if f.IsEntry {
			reading.Frames[i].IsEntry = false
			reading.Frames[len(reading.Frames)-1].IsEntry = true
			break
		}
	}
}

// guessLoop takes the address at which as many tags resume as there are entries. A deeper stack is better proof.
func (t *thread) guessLoop(entries int) {
	if known := t.in.guess.Load(); known != nil && known.entries >= entries {
		return
	}
	counts := map[uint64]int{}
	for _, each := range t.tags {
		if each.hasNoResult {
			counts[each.resume]++
		}
	}
	fits := func(each tag) bool { return entries > 0 && counts[each.resume] == entries }
	if i := slices.IndexFunc(t.tags, fits); i >= 0 {
		t.in.guess.Store(&loopGuess{t.tags[i].resume, entries})
	}
}

func (in *interpreter) isLoop(each tag) bool {
	guess := in.guess.Load()
	return in.Owns(each.PC) || guess != nil && each.resume == guess.resume
}
