package attribute

import (
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// attribute applies the rules in their order.
func (p *Process) attribute(f *Frame) {
	if f.Source, f.Region = p.loaded(f.Addr); f.Region == nil {
		entry, _ := p.space.At(f.Addr)
		if f.Mapping = entry.Value; f.Mapping != nil && !f.Mapping.Anonymous() {
			return
		}
		f.Source, f.Region = p.unlogged(f.Addr)
	}
	f.jit = f.Region != nil || f.Mapping != nil
}

// loaded finds the newest load at addr, unless a real file has been mapped over
// it since.
func (p *Process) loaded(addr uint64) (source *Source, newest *dump.Region) {
	for _, src := range p.dumps {
		region := src.at(addr)
		if region == nil || newest != nil && source.PID == p.PID && src.PID != p.PID {
			continue // a process's own dump outranks one that it inherited
		}
		outranks := newest == nil || src.PID == p.PID && source.PID != p.PID
		if outranks || src.cursor == nil || source.cursor == nil || region.Time >= newest.Time {
			source, newest = src, region
		}
	}
	if newest != nil && source.cursor != nil {
		if filed, _ := p.filed.At(addr); filed.Value > newest.Time {
			return nil, nil
		}
	}
	return source, newest
}

// unlogged finds code that no dump has at this time: a load that is logged a
// little after its code first ran, or else an entry in the map.
func (p *Process) unlogged(addr uint64) (*Source, *dump.Region) {
	for _, src := range p.dumps {
		if src.cursor != nil {
			if region := src.cursor.Imminent(addr); region != nil {
				return src, region
			}
		}
	}
	if p.perfMap != nil {
		if region := p.perfMap.at(addr); region != nil {
			return p.perfMap, region
		}
	}
	return nil, nil
}

// Span returns addresses around a frame that have its answer now: those for
// which nothing differs that the rules have looked at.
func (p *Process) Span(f *Frame) interval.Range {
	filed, _ := p.filed.Around(f.Addr)
	span := filed.Range
	for _, src := range p.dumps {
		span = span.Intersect(src.spanAt(f.Addr))
	}
	if _, region := p.loaded(f.Addr); region != nil {
		return span
	}
	mapped, _ := p.space.Around(f.Addr)
	span = span.Intersect(mapped.Range)
	for _, src := range p.dumps {
		if src.cursor != nil {
			span = span.Intersect(src.cursor.ImminentSpan(f.Addr))
		}
	}
	if f.Source == p.perfMap {
		span = span.Intersect(p.perfMap.spanAt(f.Addr))
	}
	return span
}
