package v8

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
)

// Some code is taken to be a frame's in two cases only:
//
//   - It was seen at the frame's address both before and after the sample.
//   - It was seen there on one side of the sample, and the frame's witnesses point to its function and to no rival's.

// isSure reports whether the first case holds, for code that has been checked since the sample.
func (c *code) isSure(time uint64) bool { return c.first <= time && c.gone == 0 }

// mayHaveRun reports whether the code was seen close enough to a sample for a witness to count. A witness
// is only an address, and a program that makes functions all the time gets the same addresses again and again.
func (c *code) mayHaveRun(time uint64) bool {
	const recently = dump.Second / 40
	return c.gone == 0 || time < c.gone && time < c.seen+recently
}

// knownAt returns the latest code that has been found at an address, or nil. That code may turn out to be gone.
func (w *walk) knownAt(addr uint64) *code {
	c := w.known.at(addr)
	if c != nil && c.gone == 0 && c.seen < w.Time {
		w.check(c)
	}
	return c
}

// check finds out whether some code is still there. A read costs far more than a piece in it, so the first
// one for a sample also takes the code and the closure of each frame that is still to come.
func (w *walk) check(wanted *code) {
	var codes []*code
	var closures []object
	addCode := func(c *code) {
		if c != nil && c.gone == 0 && c.seen < w.Time && !slices.Contains(codes, c) {
			codes = append(codes, c)
		}
	}
	addCode(wanted)
	for f := range w.framesAhead {
		c := w.known.at(f.site())
		if c == nil || c.kind == builtinCopy {
			addCode(c)
			c = w.known.at(w.addressIn(f.bytecode, 0))
		}
		addCode(c)
		needsWitness := c == nil || c.kind != optimised
		if _, isRead := w.functionIn[f.closure]; needsWitness && !isRead && f.isJavaScript() {
			closures, w.functionIn[f.closure] = append(closures, f.closure), 0
		}
	}
	w.readBatch(codes, closures)
}

func (w *walk) readBatch(codes []*code, closures []object) {
	for _, closure := range closures {
		w.batch.Add(closure.at(w.closureFunction), remote.WordSize)
	}
	for _, c := range codes {
		for _, fact := range c.facts {
			w.batch.Add(fact.Addr, uint64(len(fact.Data)))
		}
	}
	pieces := w.batch.Read(w.process.Memory)
	for i, closure := range closures {
		w.functionIn[closure] = object(remote.Word(0).In(pieces[i].Data))
	}
	isSame := func(a, b remote.Piece) bool { return bytes.Equal(a.Data, b.Data) }
	pieces, now := pieces[len(closures):], w.process.Log.Now()
	for _, c := range codes {
		if slices.EqualFunc(c.facts, pieces[:len(c.facts)], isSame) {
			c.seen = w.looked
		} else {
			c.gone = now
		}
		pieces = pieces[len(c.facts):]
	}
}

// functionOf returns the SharedFunctionInfo of a closure. A closure that has moved leaves its
// fields behind, so its map is not checked. Once those fields are overwritten, the result is any word.
func (r *reader) functionOf(closure object) object {
	shared, isRead := r.functionIn[closure]
	if !isRead {
		shared = r.peek(closure, r.closureFunction)
		r.functionIn[closure] = shared
	}
	return shared
}

// witnessesOf returns what may be the SharedFunctionInfo of a frame. A frame that is not optimised
// also has its function's FeedbackVector, which outlives a closure.
func (w *walk) witnessesOf(f *frame) []object {
	const firstField, lastField = 16, 40
	witnesses := []object{w.functionOf(f.closure)}
	for _, slot := range []uint64{offsetSlot, vectorSlot} {
		if vector := object(w.Word(f.fp - slot)); f.isUnoptimised && w.typeOf(vector) == w.types.vector {
			for field := uint64(firstField); field <= lastField; field += remote.WordSize {
				witnesses = append(witnesses, w.peek(vector, field))
			}
		}
	}
	return witnesses
}

// isWitnessed reports whether a frame is one of the code's function.
func (w *walk) isWitnessed(c *code, f *frame) bool {
	if !c.kind.isFunction() {
		return false
	}
	shared := w.functionOf(f.closure)
	if shared == c.function {
		c.closure = f.closure
		return true
	}
	if mayHaveEnded := shared == 0; mayHaveEnded && c.closure != 0 && c.closure == f.closure {
		return true
	}
	return c.kind != optimised && slices.Contains(w.witnessesOf(f), c.function)
}

// confirmed returns the code that a frame has run at an address, or nil. decode reads what is there now.
func (w *walk) confirmed(addr uint64, f *frame, decode func() *code) *code {
	c := w.knownAt(addr)
	// The facts of unoptimised code would not show that its function has moved, or has left stale bytes behind.
	isDoubted := c != nil && c.kind < optimised && !w.isWitnessed(c, f)
	isRegExpAfterAll := c != nil && c.kind == stub && f.marker == w.regExpFrame
	canGainLines := c != nil && c.isPremature && w.fit.positionShift != 0
	if c == nil || c.gone != 0 || isDoubted || isRegExpAfterAll || canGainLines {
		c = w.learnOf(decode(), c)
	}
	if c == nil || c.isSure(w.Time) {
		return c
	}
	found := w.chooseAmong(append([]*code{c}, c.replaced...), addr, f)
	if found == nil {
		w.logDoubts(c)
		return nil
	}
	found.first, found.seen = min(found.first, w.Time), max(found.seen, w.Time)
	return found
}

func (c *code) isLike(other *code) bool {
	return c.kind == other.kind && c.function == other.function && c.isPremature == other.isPremature
}

// learnOf adds code that has just been decoded, unless that is nil or nothing new. It returns the latest.
func (r *reader) learnOf(fresh, old *code) *code {
	if fresh == nil || old != nil && old.gone == 0 && old.isLike(fresh) {
		return old
	}
	for _, c := range r.known.add(fresh) {
		c.gone, c.replaced = cmp.Or(c.gone, fresh.first), nil
		fresh.replaced = append(fresh.replaced, c)
	}
	return fresh
}

// fits reports whether a frame may be in some code. Only a function has a witness.
func (w *walk) fits(c *code, f *frame) bool {
	switch {
	case c.kind.isFunction():
		return w.isWitnessed(c, f)
	case c.kind == builtinCopy:
		return true
	}
	return c.gone == 0 && (c.kind == stub || f.marker == w.regExpFrame)
}

// chooseAmong returns the only one of some rivals that a frame can have run, or nil.
func (w *walk) chooseAmong(rivals []*code, addr uint64, f *frame) (found *code) {
	rivals = slices.DeleteFunc(rivals, func(c *code) bool { return !c.Contains(addr) || !c.mayHaveRun(w.Time) })
	for _, c := range rivals {
		switch {
		case !w.fits(c, f):
		case found == nil:
			found = c
		case found.observed.Name != c.observed.Name:
			return nil
		}
	}
	return found
}
