package v8

import (
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/live"
)

// A fit is how far the places that this package assumes have held in a build. No function gets a name
// until one name has been found in its script, and none gets lines until one table has fitted its bytecode.
type fit struct {
	hasNames bool
	// positionShift is the number of flag bits in a position's code offset. It is 0 while that is unknown.
	positionShift int
	// unnamed and unlined count the failures before the first success.
	unnamed, unlined int
}

// patience is how many failures show that a build does not fit. A single one may be due to the collector.
const patience = 200

// checkName fails the heap unless some function's name has been seen to stand before its parameters.
func (h *heap) checkName(f *function, shared object) {
	if h.fit.hasNames || h.Failed {
		return
	}
	const near, shortest = 100, 3
	source := h.peek(h.field(shared, h.functionScript), h.scriptSource)
	before := h.heap().text(source, uint64(max(f.start-near, 0)), uint64(max(f.start, 0)))
	word := f.name[strings.LastIndexAny(f.name, ". ")+1:]
	h.fit.hasNames = len(word) >= shortest && strings.HasSuffix(strings.TrimRight(before, " =:"), word)
	h.Require(h.fit.hasNames)
}

// noteUnread counts a frame that has no name, and tells the user if there has never been one that has.
func (r *reader) noteUnread() {
	if r.fit.unnamed++; r.fit.unnamed == patience && !r.fit.hasNames {
		r.process.Warn(live.ErrLayout)
	}
}

// checkPositions learns how positions are encoded, from the table of some bytecode. Such a table
// starts at the function's start, and ends at its last instruction, which has one byte.
func (h *heap) checkPositions(f *function, bytecode object) {
	const mostFlagBits = 4
	if h.fit.positionShift != 0 {
		return
	}
	table := h.positionTableOf(bytecode)
	if len(table) == 0 {
		return
	}
	for shift := 1; shift <= mostFlagBits; shift++ {
		all := decodePositions(table, shift)
		if len(all) > 1 && all[0].script == f.start && all[len(all)-1].code == int(h.length(bytecode))-1 {
			h.fit.positionShift = shift
			return
		}
	}
	if h.fit.unlined++; h.fit.unlined == patience {
		h.process.Tell("has a V8 that keeps its lines in a way that jitconv does not know; " + otherwise)
	}
}
