package dump

import "github.com/jitconv/jitconv/jitconv/internal/interval"

// Observed is code that was found by looking into a runtime now and then.
type Observed struct {
	interval.Range
	Name string
	// Bytes is nil if it is no machine code.
	Bytes []byte
	// Rows ascends by offset. Rows in the same inlined call share it.
	Rows []Line
	// Time is the earliest at which it can have run. Until CertainFrom, other code may have been there instead.
	Time, CertainFrom uint64
}

// Doubts are [Details] of code that was observed.
type Doubts interface {
	// Certain returns the times at which a region is known to have been there.
	Certain(r *Region) interval.Range
}

// Certain returns the times at which no other code can have been in r's place without the dump saying so.
func (d *Dump) Certain(r *Region) interval.Range {
	if doubts, hasAny := d.Details.(Doubts); hasAny && r.Detail != 0 {
		return doubts.Certain(r)
	}
	return interval.Everything()
}
