package replay

import (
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
	a.Addr &^= r.modeBit
	memory, salt := r.memoryOf(a.Mode)
	slot := r.cache.slot(a.Addr, salt, caller)
	if slot.addr != a.Addr || slot.memory != memory || r.changes.Since(slot.mark, a.Addr) {
		slot.addr, slot.memory = a.Addr, memory
		slot.frame = &Frame[Note]{Site: Site{Address: a, Caller: caller, Code: r.codeAt(a)}, doubtFrom: locate.Never}
		slot.frame.isJIT = a.Mode == perfdata.ModeUser && slot.frame.IsJIT()
		if slot.frame.Region != nil {
			slot.frame.doubtFrom = r.sample.Symbols.DoubtFrom(slot.frame.Code, a.Addr)
		}
	}
	slot.mark = r.changes.Mark()
	return slot.frame
}

func (r *run[Note]) codeAt(a perfdata.Address) locate.Code {
	switch symbols := r.sample.Symbols; {
	case a.Mode == perfdata.ModeKernel:
		return locate.Code{Mapping: r.Processes.Kernel.At(a.Addr)}
	case a.Mode == perfdata.ModeUser && (!symbols.Process.Exited || r.Processes.KeepExited):
		return symbols.At(a.Addr)
	}
	return locate.Code{}
}

// lookUpStack fills in the sample's frames.
func (r *run[Note]) lookUpStack() {
	s := &r.sample
	s.Frames, s.Rebuilt, s.Sizes = s.Frames[:0], nil, s.Sizes[:0]
	r.stretches = s.AppendStack(r.stretches[:0], r.pc)
	kernel := r.stretches
	if user := slices.IndexFunc(kernel, func(s perfdata.Stretch) bool { return s.Mode == perfdata.ModeUser }); user >= 0 {
		kernel = kernel[:user]
	}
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
	frames, mark := r.sample.Frames, r.changes.Mark()
	for _, stretch := range stretches {
		memory, salt := r.memoryOf(stretch.Mode)
		for i := range stretch.Len() {
			addr, caller := stretch.Addr(i), i > 0 || !stretch.Interrupted
			if !everything && !r.generated.mayHold(addr) {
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

func (r *run[Note]) lookUpUser(addr uint64, caller bool) *Frame[Note] {
	return r.lookUp(perfdata.Address{Addr: addr, Mode: perfdata.ModeUser}, caller)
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
	for _, word := range r.words {
		if r.generated.mayHold(word) {
			try(word - 1) // perf looks a return address up one byte early
			try(word)
		}
	}
}
