package attribute

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/perfdata"
)

// A Frame is what was at an address. Samples share a Frame for as long as
// nothing changes in their process.
type Frame struct {
	perfdata.Address
	// Source and Region are set for named JIT code. Throughout Span, the
	// answer is the same.
	Source *Source
	Region *model.Region
	Span   interval.Range
	// Mapping is set for all else, where the recording has one.
	Mapping *perfdata.Mapping
	// Memo is for the visitor to remember its work on this frame. It starts at 0.
	Memo uint64

	jit bool
}

// A frameCache spares nearly all lookups: few addresses get most samples.
type frameCache struct {
	slots  [1 << cacheBits]cacheSlot
	epochs uint64
}

type cacheSlot struct {
	addr, epoch uint64
	frame       *Frame
}

const (
	cacheBits = 14
	// Epochs of the modes that no process's state bears on.
	kernelEpoch, foreignEpoch = 1, 2
)

func (c *frameCache) newEpoch() uint64 {
	c.epochs++
	return foreignEpoch + c.epochs
}

func (s *Session) lookUp(p *Process, a perfdata.Address) *Frame {
	epoch := p.epoch
	if a.Mode == perfdata.ModeKernel {
		epoch = kernelEpoch
	} else if a.Mode != perfdata.ModeUser {
		epoch = foreignEpoch
	}
	slot := &s.cache.slots[(a.Addr+uint64(p.PID))*goldenRatio>>(64-cacheBits)]
	if slot.addr != a.Addr || slot.epoch != epoch {
		*slot = cacheSlot{a.Addr, epoch, s.newFrame(p, a)}
	}
	return slot.frame
}

func (s *Session) newFrame(p *Process, a perfdata.Address) *Frame {
	f := &Frame{Address: a, Span: interval.Everything()}
	if a.Mode == perfdata.ModeKernel {
		entry, _ := s.kernel.At(a.Addr)
		f.Mapping = entry.Value
	} else if a.Mode == perfdata.ModeUser && !p.exited {
		p.attribute(f)
	}
	return f
}

func (s *Session) lookUpStack(sample *Sample, stack []perfdata.Address) {
	frames := sample.Frames[:0]
	sample.jit = nil
	for _, a := range stack {
		f := s.lookUp(sample.Process, a)
		if frames = append(frames, f); sample.jit == nil && f.jit {
			sample.jit = f
		}
	}
	sample.Frames = frames
}

// attribute applies the rules in their order. Each narrows the frame's span to
// where it has the same outcome.
func (p *Process) attribute(f *Frame) {
	if p.findLoaded(f); f.Region == nil {
		entry, _ := p.space.Around(f.Addr)
		f.Mapping, f.Span = entry.Value, f.Span.Intersect(entry.Range)
		if f.Mapping != nil && !f.Mapping.Anonymous() {
			return
		}
		if p.findImminent(f); f.Region == nil && p.perfMap != nil {
			f.offer(p.perfMap, p.perfMap.inTable)
		}
	}
	f.jit = f.Region != nil || f.Mapping != nil
}

// offer asks a source about the frame, and takes its answer if it has one.
func (f *Frame) offer(src *Source, ask func(addr uint64) (*model.Region, interval.Range)) {
	region, span := ask(f.Addr)
	if f.Span = f.Span.Intersect(span); region != nil {
		f.Source, f.Region = src, region
	}
}

func (src *Source) inTable(addr uint64) (*model.Region, interval.Range) {
	symbol, span := src.table.Around(addr)
	if symbol == nil {
		return nil, span
	}
	return src.table.Region(symbol), span
}

// findLoaded finds the newest load at the address, unless a real file has been
// mapped over it since.
func (p *Process) findLoaded(f *Frame) {
	for _, src := range p.dumps {
		earlierSource, earlier := f.Source, f.Region
		if src.cursor == nil {
			f.offer(src, src.inTable)
		} else if f.offer(src, src.cursor.Loaded); earlier != nil && earlierSource.cursor != nil && earlier.Time > f.Region.Time {
			f.Source, f.Region = earlierSource, earlier
		}
	}
	if f.Region != nil && f.Source.cursor != nil {
		filed, _ := p.filed.Around(f.Addr)
		if f.Span = f.Span.Intersect(filed.Range); filed.Value > f.Region.Time {
			f.Source, f.Region = nil, nil
		}
	}
}

// findImminent finds a load that is logged a little after its code first ran.
func (p *Process) findImminent(f *Frame) {
	for _, src := range p.dumps {
		if src.cursor != nil && f.Region == nil {
			f.offer(src, src.cursor.Imminent)
		}
	}
}

// Pointers calls visit for the named JIT code that a sample refers to other than
// by its frames: from its branch stack, its registers and its stack dump.
func (s *Session) Pointers(sample *Sample, visit func(*Frame)) {
	p := sample.Process
	try := func(addr uint64) *Frame {
		f := s.lookUp(p, perfdata.Address{Addr: addr, Mode: perfdata.ModeUser})
		if f.Region != nil {
			visit(f)
		}
		return f
	}
	for addr := range sample.Branches() {
		try(addr)
	}
	if sample.Stack == nil {
		return
	}
	for src := range p.sources {
		if src.footprint == nil {
			src.footprint = newFootprint(src.Regions)
		}
		s.words = sample.AppendWords(s.words[:0], src.footprint.lo, src.footprint.hi)
		for _, word := range s.words {
			if !src.footprint.mayHold(word) {
				continue
			}
			// perf looks a return address up one byte early.
			f := try(word)
			if f.Region == nil || word == f.Span.Lo {
				try(word - 1)
			}
			if sample.jit == nil && f.Region != nil {
				sample.jit = f
			}
		}
	}
}
