package v8

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/remote"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A codeKind says what lies at some addresses. The kinds up to optimised are versions of a function.
type codeKind int

const (
	interpreted codeKind = iota
	baseline
	optimised
	regExp
	// stub is any other code in an InstructionStream.
	stub
	builtinCopy
	// These two are WebAssembly's. A jump table has no frame.
	wasmCode
	jumpTable
)

func (k codeKind) isFunction() bool { return k <= optimised }

// A code is bytecode or machine code that has been found in the heap.
type code struct {
	interval.Range
	kind     codeKind
	observed dump.Observed
	// function is its SharedFunctionInfo, and closure the last one that has confirmed a frame.
	function, closure object
	// toOriginal is what to add to an address in a builtinCopy.
	toOriginal uint64
	// frames is made for the first sample that interrupts the code.
	frames *prologue.Function

	// facts holds bytes that stay the same as long as this code is there.
	facts []remote.Piece
	// first is a time by which the code was there, and seen the last time at which it still was.
	// gone is a time by which it was not there any more, or 0.
	first, seen, gone uint64
	// replaced holds the code that was known at its addresses before.
	replaced []*code
	// isEvicted is set once other code is known at its addresses.
	isEvicted, isLogged bool
	// isPremature is set if the code was decoded before the encoding of positions was known.
	isPremature bool
}

// describe gives the code its name and its rows. scopes starts with that of its own function.
func (c *code) describe(mark string, tier runtimes.Tier, scopes []scope, positions []position) {
	own := scopes[0]
	c.observed = dump.Observed{Name: own.spell(mark), Traits: traitsOf(tier), Script: own.script.ran}
	rows := []dump.Line{own.at(noOffset)}
	for i, p := range positions {
		if p.inlining+1 >= len(scopes) || p.code > int(c.Len()) {
			rows = []dump.Line{own.at(noOffset)} // the table is not this code's
			break
		}
		row, last := scopes[p.inlining+1].at(p.script), &rows[len(rows)-1]
		if row.Offset = last.Offset; row == *last {
			continue
		}
		// The first position also covers the prologue, and of several at one offset the last counts.
		if i == 0 || p.code <= int(last.Offset) {
			*last = row
			continue
		}
		row.Offset = uint64(p.code)
		rows = append(rows, row)
	}
	c.observed.Rows = rows
}

// finish returns the code that has been decoded, or nil if any part of it has made no sense.
func (h *heap) finish(c *code) *code {
	if h.Failed {
		return nil
	}
	c.observed.Range, c.facts = c.Range, h.facts
	c.isPremature = c.kind.isFunction() && h.fit.positionShift == 0
	c.first, c.seen = h.process.Log.Now(), h.looked
	return c
}
