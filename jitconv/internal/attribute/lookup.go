package attribute

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Frame is what was at an address. Samples share a Frame for as long as
// nothing changes there.
type Frame struct {
	perfdata.Address
	// Source and Region are set for named JIT code.
	Source *Source
	Region *dump.Region
	// Mapping is set for all else, where the recording has one.
	Mapping *perfdata.Mapping
	// Memo is for the visitor to remember its work on this frame. It starts at 0.
	Memo uint64

	jit bool
}

// A frameCache spares nearly all lookups: few addresses get most samples.
type frameCache [1 << cacheBits]cacheSlot

type cacheSlot struct {
	addr, mark uint64
	// space stands for a process until it exits, or for the kernel.
	space *addressSpace
	frame *Frame
}

const cacheBits = 15

// spaceOf returns the memory that a mode sees, and a number that spreads equal
// addresses of different processes over the cache.
func (s *Session) spaceOf(p *Process, mode int) (space *addressSpace, salt uint64) {
	switch mode {
	case perfdata.ModeUser:
		return p.space, uint64(p.PID)
	case perfdata.ModeKernel:
		return s.kernel, 0
	}
	return nil, 0
}

func (c *frameCache) slot(key uint64) *cacheSlot { return &c[interval.Hash(key, cacheBits)] }

func (s *Session) lookUp(p *Process, a perfdata.Address) *Frame {
	space, salt := s.spaceOf(p, a.Mode)
	slot := s.cache.slot(a.Addr + salt)
	if slot.addr != a.Addr || slot.space != space || s.changes.Since(slot.mark, a.Addr) {
		slot.addr, slot.space, slot.frame = a.Addr, space, s.newFrame(p, a)
	}
	slot.mark = s.changes.Mark()
	return slot.frame
}

func (s *Session) newFrame(p *Process, a perfdata.Address) *Frame {
	f := &Frame{Address: a}
	if a.Mode == perfdata.ModeKernel {
		entry, _ := s.kernel.At(a.Addr)
		f.Mapping = entry.Value
	} else if a.Mode == perfdata.ModeUser && !p.exited {
		p.attribute(f)
	}
	return f
}

func (s *Session) lookUpStack(sample *Sample, stack []perfdata.Stretch, wanted Frames) {
	frames, mark := sample.Frames[:0], s.changes.Mark()
	for _, stretch := range stack {
		if wanted == JITFrames && stretch.Mode != perfdata.ModeUser {
			continue
		}
		space, salt := s.spaceOf(sample.Process, stretch.Mode)
		for i := range stretch.Len() {
			addr := stretch.Addr(i)
			if wanted == JITFrames && !s.generated.mayHold(addr) {
				continue
			}
			// Usually nothing at all has changed since the frame was last seen.
			if slot := s.cache.slot(addr + salt); slot.addr == addr && slot.mark == mark && slot.space == space {
				frames = append(frames, slot.frame)
			} else {
				frames = append(frames, s.lookUp(sample.Process, perfdata.Address{Addr: addr, Mode: stretch.Mode}))
			}
		}
	}
	sample.Frames, sample.jit = frames, nil
	if i := slices.IndexFunc(frames, func(f *Frame) bool { return f.jit }); i >= 0 {
		sample.jit = frames[i]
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
	for addr := range sample.OtherAddresses() {
		try(addr)
	}
	if sample.Stack == nil {
		return
	}
	for src := range p.sources {
		if src.footprint == nil {
			src.footprint = newFootprint()
			src.footprint.addAll(src.Regions)
		}
		s.words = sample.AppendWords(s.words[:0], src.footprint.lo, src.footprint.hi)
		for _, word := range s.words {
			if !src.footprint.mayHold(word) {
				continue
			}
			// perf looks a return address up one byte early.
			try(word - 1)
			if f := try(word); sample.jit == nil && f.Region != nil {
				sample.jit = f
			}
		}
	}
}
