package replay

import (
	"math"
	"slices"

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
func (r *run[Note]) memoryOf(mode perfdata.Mode) (memory *procs.Memory, salt uint64) {
	switch p := r.sample.Symbols.Process; mode {
	case perfdata.ModeUser:
		return p.Memory, uint64(p.PID)
	case perfdata.ModeKernel:
		return r.Processes.Kernel, 0
	}
	return nil, 0
}

// lookUp returns the frame at an address of the current sample.
func (r *run[Note]) lookUp(addr uint64, mode perfdata.Mode, caller bool) *Frame[Note] {
	addr &^= r.modeBit
	memory, salt := r.memoryOf(mode)
	slot, mark := r.cache.slot(addr, salt, caller), r.changes.Mark()
	if slot.addr != addr || slot.memory != memory || slot.mark != mark && r.changes.Since(slot.mark, addr) {
		slot.addr, slot.memory, slot.frame = addr, memory, r.newFrame(Site{Addr: addr, Mode: mode, Caller: caller})
	}
	slot.mark = mark
	return slot.frame
}

func (r *run[Note]) newFrame(site Site) *Frame[Note] {
	f := &Frame[Note]{Site: site, doubtFrom: locate.Never}
	switch symbols := r.sample.Symbols; {
	case f.Mode == perfdata.ModeKernel:
		f.Mapping = r.Processes.Kernel.At(f.Addr)
	case f.Mode == perfdata.ModeUser && (!symbols.Process.Exited || r.Processes.KeepExited):
		f.Code = symbols.At(f.Addr)
		f.isJIT = f.IsJIT()
		if f.Region != nil {
			f.doubtFrom = symbols.DoubtFrom(f.Code, f.Addr)
		}
	}
	return f
}

// lookUpStack fills in the sample's frames.
func (r *run[Note]) lookUpStack() {
	s := &r.sample
	s.Frames, s.Rebuilt, s.Sizes = s.Frames[:0], nil, s.Sizes[:0]
	r.stretches = s.AppendStack(r.stretches[:0], r.pc)
	kernel := r.stretches[:perfdata.FirstUser(r.stretches)]
	everything := r.wanted == AllFrames
	if everything {
		r.lookUpChain(kernel, true)
	}
	firstUser, user := len(s.Frames), r.stretches[len(kernel):]
	switch link, hasLink := r.linkRegister(); {
	case r.cursor != nil && s.NeedsUnwinding() && r.startUnwinding():
		r.unwind(user)
		s.Rebuilt = s.Frames[firstUser:]
	case hasLink && len(user) > 0:
		r.lookUpChain(user, true)
		r.insertLink(firstUser, link)
		s.Rebuilt = s.Frames[firstUser:]
	default:
		r.lookUpChain(user, everything)
	}
}

// lookUpChain adds the frames that the recording has ready: everything, or at
// least those in JIT code.
func (r *run[Note]) lookUpChain(stretches []perfdata.Stretch, everything bool) {
	s := &r.sample
	for _, stretch := range stretches {
		if stretch.Interrupted && (everything || r.generated.mayHold(stretch.Addr(0))) {
			s.Frames = append(s.Frames, r.lookUp(stretch.Addr(0), stretch.Mode, false))
		}
		callers := stretch.Callers()
		if callers.Len() == 0 {
			continue
		}
		if everything {
			r.words = callers.AppendWithin(r.words[:0], 0, math.MaxUint64)
		} else {
			r.words = r.generated.keep(callers.AppendWithin(r.words[:0], r.generated.lo, r.generated.hi))
		}
		r.lookUpCallers(r.words, stretch.Mode)
	}
}

// lookUpCallers adds a frame for each address. Usually nothing at all has changed since
// a frame was last seen, so the first loop takes those, and is kept free of calls.
func (r *run[Note]) lookUpCallers(addrs []uint64, mode perfdata.Mode) {
	s := &r.sample
	memory, salt := r.memoryOf(mode)
	mark, first := r.changes.Mark(), len(s.Frames)
	s.Frames = slices.Grow(s.Frames, len(addrs))[:first+len(addrs)]
	frames := s.Frames[first:]
	for i, addr := range addrs {
		frames[i] = nil
		if slot := r.cache.slot(addr, salt, true); slot.addr == addr && slot.mark == mark && slot.memory == memory {
			frames[i] = slot.frame
		}
	}
	for i, f := range frames {
		if f == nil {
			frames[i] = r.lookUp(addrs[i], mode, true)
		}
	}
}

func (r *run[Note]) lookUpUser(addr uint64, caller bool) *Frame[Note] {
	return r.lookUp(addr, perfdata.ModeUser, caller)
}

// lookUpPointers fills in the sample's pointers.
func (r *run[Note]) lookUpPointers() {
	s := &r.sample
	s.Pointers = s.Pointers[:0]
	try := func(addr uint64) {
		if f := r.lookUpUser(addr, false); f.Region != nil {
			s.Pointers = append(s.Pointers, f)
		}
	}
	for addr := range s.OtherAddresses() {
		try(addr)
	}
	if r.wanted != JITWords {
		return
	}
	r.words = s.AppendWords(r.words[:0], r.generated.lo, r.generated.hi)
	for _, word := range r.generated.keep(r.words) {
		try(word - 1) // perf looks a return address up one byte early
		try(word)
	}
}
