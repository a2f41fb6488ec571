package locate

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// Code is what is at an address in user space.
type Code struct {
	// Source and Region are set for named JIT code.
	Source *Source
	Region *dump.Region
	// Mapping is set for all else, where the recording has one.
	Mapping *perfdata.Mapping
}

// IsJIT reports whether the code was generated, whether it has a name or not.
func (c *Code) IsJIT() bool { return c.Region != nil || c.Mapping != nil && c.Mapping.Anonymous() }

// At applies the rules of docs/attribution.md in their order.
func (s *Symbols) At(addr uint64) Code {
	if source, region := s.loaded(addr); region != nil {
		return Code{Source: source, Region: region}
	}
	code := Code{Mapping: s.Process.Memory.At(addr)}
	if code.Mapping == nil || code.Mapping.MayHoldJIT() {
		code.Source, code.Region = s.unlogged(addr)
	}
	return code
}

// loaded finds the newest load at addr, unless a real file has been mapped over
// it since.
func (s *Symbols) loaded(addr uint64) (source *Source, newest *dump.Region) {
	dumps, _ := s.dumpsAround(addr)
	for _, src := range dumps {
		if region := src.at(addr); region != nil && (newest == nil || s.outranks(src, region, source, newest)) {
			source, newest = src, region
		}
	}
	if newest != nil && source.cursor != nil && s.Process.Memory.FiledAt(addr) > newest.Time {
		return nil, nil
	}
	return source, newest
}

// outranks reports whether a later dump's code replaces an earlier dump's. A
// process's own dump outranks one that it inherited, and else the newer load does.
func (s *Symbols) outranks(later *Source, laterCode *dump.Region, earlier *Source, earlierCode *dump.Region) bool {
	if laterIsOwn := later.PID == s.Process.PID; laterIsOwn != (earlier.PID == s.Process.PID) {
		return laterIsOwn
	}
	return later.cursor == nil || earlier.cursor == nil || laterCode.Time >= earlierCode.Time
}

// unlogged finds code that no dump has at this time: a load that is logged a
// little after its code first ran, or else an entry in the map.
func (s *Symbols) unlogged(addr uint64) (*Source, *dump.Region) {
	dumps, _ := s.dumpsAround(addr)
	for _, src := range dumps {
		if src.cursor == nil {
			continue
		}
		if region := src.cursor.Imminent(addr); region != nil {
			return src, region
		}
	}
	return s.maps.at(addr)
}

// Certain returns the times at which no other code than that found can have been at addr.
func (s *Symbols) Certain(code Code, addr uint64) interval.Range {
	switch src := code.Source; {
	case src.cursor != nil && src.CutShort && s.maps.confirm(code, addr) > 0:
		return interval.Everything() // the map goes on where the dump ends, and has nothing newer
	case src.cursor != nil:
		return src.Certain(code.Region).Intersect(interval.Range{Hi: max(src.trustedUntil, src.trustedUntil+1)})
	case src.reused().Contains(addr), src.isMovable(code.Region) && s.maps.confirm(code, addr) < 2:
		return interval.Range{}
	}
	return interval.Everything()
}

// WasReused reports whether addr has ever had another name in the code's source.
func (c *Code) WasReused(addr uint64) bool { return c.Source.reused().Contains(addr) }

// Span returns addresses around addr that have its answer now, which came from
// source: those for which nothing differs that the rules have looked at.
func (s *Symbols) Span(addr uint64, source *Source) interval.Range {
	memory := s.Process.Memory
	dumps, span := s.dumpsAround(addr)
	span = span.Intersect(memory.FiledSpan(addr))
	for _, src := range dumps {
		span = span.Intersect(src.spanAt(addr))
	}
	if _, region := s.loaded(addr); region != nil {
		return span
	}
	span = span.Intersect(memory.Span(addr))
	for _, src := range dumps {
		if src.cursor != nil {
			span = span.Intersect(src.cursor.ImminentSpan(addr))
		}
	}
	if source.isMap() {
		for _, src := range s.maps.current() {
			span = span.Intersect(src.spanAt(addr))
		}
	}
	return span
}
