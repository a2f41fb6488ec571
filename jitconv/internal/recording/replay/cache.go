package replay

import (
	"cmp"
	"context"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A frameCache finds the frame at an address of the current sample. It spares nearly all
// lookups: few addresses get most samples.
type frameCache struct {
	ctx     context.Context
	session *Session
	// symbols are those of the current sample's process.
	symbols *locate.Symbols
	modeBit uint64
	// changes covers all processes, whose addresses rarely coincide.
	changes interval.Changes
	slots   [1 << cacheBits]cacheSlot
}

type cacheSlot struct {
	addr uint64
	// mark is when the frame was last known to be right.
	mark uint64
	// memory stands for a process until it exits, or for the kernel.
	memory *procs.Memory
	frame  *Frame
}

const cacheBits = 15

func newFrameCache(ctx context.Context, s *Session) *frameCache {
	c := &frameCache{ctx: ctx, session: s}
	if s.Machine != nil {
		c.modeBit = s.Machine.ModeBit
	}
	return c
}

// memoryOf returns the memory that the current sample sees in a mode. salt spreads the equal
// addresses of different processes over the cache.
func (c *frameCache) memoryOf(mode perfdata.Mode) (memory *procs.Memory, salt uint64) {
	switch p := c.symbols.Process; mode {
	case perfdata.ModeUser:
		return p.Memory, uint64(p.PID)
	case perfdata.ModeKernel:
		return c.session.Processes.Kernel, 0
	}
	return nil, 0
}

func (c *frameCache) lookUp(addr uint64, mode perfdata.Mode, caller bool) *Frame {
	addr &^= c.modeBit
	memory, salt := c.memoryOf(mode)
	i := interval.Hash(addr+salt, cacheBits) &^ 1
	if caller { // callers and innermost frames have separate halves
		i++
	}
	slot, mark := &c.slots[i], c.changes.Mark()
	isOther := slot.addr != addr || slot.memory != memory
	if isOther || slot.mark != mark && c.changes.Since(slot.mark, addr) {
		slot.addr, slot.memory = addr, memory
		slot.frame = c.newFrame(Site{Addr: addr, Mode: mode, Caller: caller})
	}
	slot.mark = mark
	return slot.frame
}

func (c *frameCache) newFrame(site Site) *Frame {
	f, processes := &Frame{Site: site, certain: interval.Everything()}, c.session.Processes
	hasMemory := !c.symbols.Process.Exited || processes.KeepExited
	switch {
	case f.Mode == perfdata.ModeKernel:
		f.Mapping = processes.Kernel.At(f.Addr)
	case f.Mode == perfdata.ModeUser && hasMemory:
		f.Code = c.symbols.At(f.Addr)
		f.isJIT = f.IsJIT()
		if f.Region != nil {
			f.certain = c.symbols.Certain(f.Code, f.Addr)
			f.isInterpreter = f.Source.IsJVMInterpreter(f.Region)
			f.isUnread = f.Source.Traits(f.Region).IsUnread
		}
	}
	return f
}

// FrameAt implements [unwind.Code].
func (c *frameCache) FrameAt(addr uint64, isReturn bool) (f *Frame, isCode bool) {
	f = c.lookUp(addr, perfdata.ModeUser, isReturn)
	return f, f.Region != nil || f.Mapping != nil
}

// noRule marks a frame for which no rule was found.
var noRule = new(unwind.Rule)

// RuleOf implements [unwind.Code].
func (c *frameCache) RuleOf(f *Frame) *unwind.Rule {
	if f.rule == nil {
		f.rule = cmp.Or(c.session.RuleAt(c.ctx, &f.Site), noRule)
	}
	if f.rule == noRule {
		return nil
	}
	return f.rule
}
