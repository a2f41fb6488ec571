package dump

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Observed is code that was found by looking into a runtime now and then.
type Observed struct {
	interval.Range
	Name   string
	Traits Traits
	// Bytes is nil if it is no machine code.
	Bytes []byte
	// Rows ascends by offset. Rows in the same inlined call share it.
	Rows []Line
	// Script is the text that the function ran from, or nil. Rows then count in that text.
	Script *Script
	// Time is the earliest at which it can have run. Until CertainFrom, other code may have been there instead.
	Time, CertainFrom uint64
}

// TooDeep is the name of the mark for the frames that lie beyond a sample's copy of the stack.
const TooDeep = "[deeper than the stack copy]"

// Traits say what some code is, so that nobody has to guess that from its name. The zero value says nothing.
type Traits struct {
	// Runtime is the name of the engine, such as "JVM".
	Runtime string
	// IsStub is set for code that the runtime has generated for itself.
	IsStub bool
	// IsUnread is set for a mark that stands for functions which could not be read. Its samples count as unnamed.
	IsUnread bool
	Tier     runtimes.Tier
}

// OfInlined returns the traits of the functions that are inlined into the code.
func (t Traits) OfInlined() Traits { return Traits{Runtime: t.Runtime} }

// Observations are [Details] of code that was observed.
type Observations interface {
	// Certain returns the times at which a region is known to have been there.
	Certain(r *Region) interval.Range
	Traits(r *Region) Traits
}

// Traits returns what the dump says that a region is.
func (d *Dump) Traits(r *Region) Traits {
	if observations, hasAny := d.Details.(Observations); hasAny {
		return observations.Traits(r)
	}
	return Traits{}
}

// Certain returns the times at which no other code can have been in r's place without the dump saying so.
func (d *Dump) Certain(r *Region) interval.Range {
	if observations, hasAny := d.Details.(Observations); hasAny && r.Detail != 0 {
		return observations.Certain(r)
	}
	return interval.Everything()
}
