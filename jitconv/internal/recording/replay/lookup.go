package replay

import (
	"cmp"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A frameCache spares nearly all lookups: few addresses get most samples.
type frameCache[Note any] [1 << cacheBits]cacheSlot[Note]

type cacheSlot[Note any] struct {
	addr uint64
	// mark is when the frame was last known to be right.
	mark uint64
	// memory stands for a process until it exits, or for the kernel.
	memory *procs.Memory
	frame  *Frame[Note]
}

const cacheBits = 15

// slot returns the one place for a frame. Callers and innermost frames have
// separate halves, and salt spreads the equal addresses of different processes.
func (c *frameCache[Note]) slot(addr, salt uint64, caller bool) *cacheSlot[Note] {
	i := interval.Hash(addr+salt, cacheBits) &^ 1
	if caller {
		i++
	}
	return &c[i]
}

// memoryOf returns the memory that the current sample sees in a mode, and its salt.
func (r *run[Note]) memoryOf(mode int) (memory *procs.Memory, salt uint64) {
	switch p := r.sample.Symbols.Process; mode {
	case perfdata.ModeUser:
		return p.Memory, uint64(p.PID)
	case perfdata.ModeKernel:
		return r.Processes.Kernel, 0
	}
	return nil, 0
}

// lookUp returns the frame at an address of the current sample.
func (r *run[Note]) lookUp(a perfdata.Address, caller bool) *Frame[Note] {
	memory, salt := r.memoryOf(a.Mode)
	slot := r.cache.slot(a.Addr, salt, caller)
	if slot.addr != a.Addr || slot.memory != memory || r.changes.Since(slot.mark, a.Addr) {
		slot.addr, slot.memory = a.Addr, memory
		slot.frame = &Frame[Note]{Site: Site{Address: a, Caller: caller, Code: r.codeAt(a)}}
	}
	slot.mark = r.changes.Mark()
	return slot.frame
}

func (r *run[Note]) codeAt(a perfdata.Address) locate.Code {
	switch symbols := r.sample.Symbols; {
	case a.Mode == perfdata.ModeKernel:
		return locate.Code{Mapping: r.Processes.Kernel.At(a.Addr)}
	case a.Mode == perfdata.ModeUser && !symbols.Process.Exited:
		return symbols.At(a.Addr)
	}
	return locate.Code{}
}

// lookUpStack fills in the frames that the recording has ready.
func (r *run[Note]) lookUpStack() {
	r.stretches = r.sample.AppendStack(r.stretches[:0], r.pc)
	frames, mark := r.sample.Frames[:0], r.changes.Mark()
	for _, stretch := range r.stretches {
		if r.wanted == JITFrames && stretch.Mode != perfdata.ModeUser {
			continue
		}
		memory, salt := r.memoryOf(stretch.Mode)
		for i := range stretch.Len() {
			addr, caller := stretch.Addr(i), i > 0 || !stretch.Interrupted
			if r.wanted == JITFrames && !r.generated.mayHold(addr) {
				continue
			}
			// Usually nothing at all has changed since the frame was last seen.
			if slot := r.cache.slot(addr, salt, caller); slot.addr == addr && slot.mark == mark && slot.memory == memory {
				frames = append(frames, slot.frame)
			} else {
				frames = append(frames, r.lookUp(perfdata.Address{Addr: addr, Mode: stretch.Mode}, caller))
			}
		}
	}
	r.sample.Frames = frames
}

// lookUpPointers fills in the sample's pointers, and returns the first on its stack.
func (r *run[Note]) lookUpPointers() (first *Site) {
	s := &r.sample
	s.Pointers = s.Pointers[:0]
	try := func(addr uint64) *Site {
		f := r.lookUp(perfdata.Address{Addr: addr, Mode: perfdata.ModeUser}, false)
		if f.Region == nil {
			return nil
		}
		s.Pointers = append(s.Pointers, f)
		return &f.Site
	}
	for addr := range s.OtherAddresses() {
		try(addr)
	}
	if s.Stack == nil {
		return nil
	}
	r.words = s.AppendWords(r.words[:0], r.generated.lo, r.generated.hi)
	for _, word := range r.words {
		if r.generated.mayHold(word) {
			try(word - 1) // perf looks a return address up one byte early
			first = cmp.Or(first, try(word))
		}
	}
	return first
}
