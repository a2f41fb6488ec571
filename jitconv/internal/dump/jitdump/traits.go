package jitdump

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// The lowest byte of a load's code index is the number of its traits, or 0. Other readers only
// need an index to be unique, so the traits cost no record for each load.
const traitsBits = 8

// Offsets in a record of typeTraits.
const (
	traitsNumberAt  = 20
	traitsKindAt    = 24
	traitsTierAt    = 28
	traitsRuntimeAt = 32
)

// The kinds of code in such a record.
const (
	kindFunction = iota
	kindStub
	kindUnread
)

// declareTraits returns the number of some traits. It writes their record if they are new.
func (w *Writer) declareTraits(traits dump.Traits, time uint64) uint8 {
	if number, isKnown := w.traits[traits]; isKnown || len(w.traits) == 1<<traitsBits {
		return number
	}
	number, kind := uint8(len(w.traits)), uint32(kindFunction)
	switch {
	case traits.IsUnread:
		kind = kindUnread
	case traits.IsStub:
		kind = kindStub
	}
	w.traits[traits] = number
	record := appendRecord(nil, typeTraits, time, func(b []byte) []byte {
		b = append32(b, ownVersion, uint32(number), kind, uint32(traits.Tier))
		return appendText(b, dump.Text(traits.Runtime))
	})
	_, _ = w.out.Write(record) // Flush returns its error
	return number
}

func (t *details) takeTraits(record []byte) {
	runtime, _ := framing.CString(record[traitsRuntimeAt:])
	kind := t.order.U32(record, traitsKindAt)
	traits := dump.Traits{Runtime: string(runtime), IsStub: kind == kindStub, IsUnread: kind == kindUnread}
	if tier := t.order.U32(record, traitsTierAt); tier <= uint32(runtimes.Optimised) {
		traits.Tier = runtimes.Tier(tier)
	}
	t.traits[uint8(t.order.U32(record, traitsNumberAt))] = traits
}

// Traits implements [dump.Observations].
func (t *details) Traits(region *dump.Region) dump.Traits {
	if len(t.traits) == 0 {
		return dump.Traits{}
	}
	return t.traits[uint8(t.order.U64(t.dump.Data, loadOffset(region)+loadIndexAt))]
}
