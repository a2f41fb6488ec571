package hotspot

import (
	"iter"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// Stubs say nothing of their frames, and any code may be stopped while it builds or drops one. The
// caller is then one of a few candidates. The stack is full of old return addresses, so a candidate
// only counts if further frames follow from it.

// guess returns the first candidate from which further frames follow.
func (w *walk) guess(candidates ...iter.Seq[frame]) (site, unwind.End) {
	for _, group := range candidates {
		for f := range group {
			if s, end := w.check(f); end == unwind.More && w.leadsOn(s) {
				return s, unwind.More
			}
		}
	}
	return site{}, unwind.Lost
}

// leadsOn reports whether the next few callers of a site are valid too.
func (w *walk) leadsOn(s site) bool {
	const proof, mostNested = 2, 2 // frames, and guesses
	// Below an interpreted frame there is room for its operands and some locks, but for no other frame.
	const spareWords = 32
	if s.kind == inInterpreter && s.fp-s.sp > (s.method.maxStack+spareWords)*wordSize {
		return false
	}
	if w.guesses == mostNested {
		return s.kind != inStub && !s.isLoose
	}
	w.guesses++
	defer func() { w.guesses-- }()
	end := unwind.More
	for i := 0; i < proof && end == unwind.More && s.kind != inNative; i++ {
		s, end = w.callerOf(s)
	}
	return end != unwind.Lost
}

func only(candidates ...frame) iter.Seq[frame] { return slices.Values(candidates) }

// scanned is how many words of the stack a search covers: enough for the registers that a barrier saves.
const scanned = 64

// aboveFrame yields the callers of compiled code that may have pushed more than its frame.
func (w *walk) aboveFrame(f frame, b *blob) iter.Seq[frame] {
	return func(yield func(frame) bool) {
		for pushed := range uint64(scanned) {
			caller := w.below(f.sp + max(b.frameSize, recordSize) + pushed*wordSize)
			if !yield(caller) || pushed == 0 && w.mayBeGone(caller) {
				return
			}
		}
	}
}

// mayBeGone reports whether a frame that cannot be checked may be real, with code or a class that
// has been unloaded since. To look further would then skip it.
func (w *walk) mayBeGone(f frame) bool {
	const largest = 1 << 12
	pc := w.Cursor.Plain(f.pc)
	b := w.codeAt(pc)
	if b == nil {
		return w.Owns(pc)
	}
	return b.kind == interpreter && f.fp-f.sp < largest
}

// onStack takes each word at the top of the stack for a return address, with and without a frame pointer below it.
func (w *walk) onStack(f frame) iter.Seq[frame] {
	return func(yield func(frame) bool) {
		for pushed := range uint64(scanned) {
			caller := w.below(f.sp + (pushed+1)*wordSize)
			if !yield(caller) || !yield(frame{caller.pc, caller.sp, f.fp}) {
				return
			}
		}
	}
}

// guessStubsCaller finds the caller of a stub. frameless holds the candidates for a stub that has built no frame.
func (w *walk) guessStubsCaller(f frame, b *blob, frameless []frame) (site, unwind.End) {
	const largest = 1 << 13 // with all vector registers
	likely := slices.Clone(frameless)
	if b.frameSize > 0 {
		likely = append(likely, w.below(f.sp+b.frameSize))
	}
	if f.fp-f.sp < largest {
		// The barrier at a method's entry pushes a word before its frame pointer.
		pastWord := frame{pc: w.Word(f.fp + recordSize), sp: f.fp + recordSize + wordSize, fp: w.Word(f.fp)}
		likely = append(likely, w.below(f.fp+recordSize), pastWord)
	}
	if s, end := w.guess(slices.Values(likely)); end == unwind.More {
		return s, end
	}
	// The JVM itself calls some stubs.
	for _, caller := range likely {
		if caller.pc = w.Cursor.Plain(caller.pc); !w.Owns(caller.pc) && w.followsCall(caller.pc) {
			return site{frame: caller}, unwind.More
		}
	}
	return w.guess(w.onStack(f))
}
