package replay

import (
	"cmp"
	"context"
	"debug/elf"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// CanUnwind reports whether jitconv unwinds on the recorded machine.
func (s *Session) CanUnwind() bool { return s.Machine != nil && s.Machine.ABI != nil }

// startUnwinding puts the cursor at the sample's innermost frame in user space, if
// the sample has what that takes.
func (r *run[Note]) startUnwinding() bool {
	s, abi := &r.sample, r.Machine.ABI
	r.cursor.Registers = unwind.Registers{}
	for n, register := range abi.Sampled {
		if value, sampled := s.Register(n); sampled {
			r.cursor.Set(register, value)
		}
	}
	_, hasPC := r.cursor.Get(abi.PC)
	_, hasSP := r.cursor.Get(abi.SP)
	r.cursor.Start(s.Stack)
	return hasPC && hasSP && s.WordSize() == r.Machine.WordSize()
}

// unwind adds the frames in user space. ready is what the recording has of them:
// the sampled address, which a precise event knows better than the registers do.
func (r *run[Note]) unwind(ready []perfdata.Stretch) {
	s, c := &r.sample, r.cursor
	bottom, first := c.SP(), len(s.Frames)
	frame, end := r.lookUpUser(c.PC(), false), unwind.More
	for end == unwind.More {
		rule := r.ruleOf(frame)
		if rule != nil && rule.Signal && frame.Caller { // nothing has called a trampoline
			frame = r.lookUpUser(frame.Addr, false)
		}
		end = c.Step(rule)
		s.Frames, s.Sizes = append(s.Frames, frame), append(s.Sizes, c.Size)
		if end != unwind.More {
			break
		}
		if caller := r.lookUpUser(c.PC(), !c.Interrupted); caller.Region != nil || caller.Mapping != nil {
			frame = caller
		} else {
			end = unwind.Lost
		}
	}
	if end == unwind.Lost { // its rule may be wrong
		s.Sizes[len(s.Sizes)-1] = 0
	}
	if len(ready) > 0 && ready[0].Addr(0) != s.Frames[first].Addr {
		s.Frames[first] = r.lookUpUser(ready[0].Addr(0), false)
	}
	r.countStack(end, s.Frames[first:], interval.Range{Lo: bottom, Hi: c.SP()})
}

// noRule marks a frame for which no rule was found.
var noRule = new(unwind.Rule)

func (r *run[Note]) ruleOf(f *Frame[Note]) *unwind.Rule {
	if f.rule == nil {
		f.rule = cmp.Or(r.RuleAt(r.ctx, &f.Site), noRule)
	}
	if f.rule == noRule {
		return nil
	}
	return f.rule
}

// RuleAt returns the unwind rule at a site in user space, or nil.
func (s *Session) RuleAt(ctx context.Context, site *Site) *unwind.Rule {
	switch {
	case !s.CanUnwind():
		return nil
	case site.Region != nil:
		return s.jitRule(site)
	case site.IsJIT():
		return unwind.ForRecord(s.Machine, s.Machine.ABI.Record)
	}
	if binary, addr := s.Native(ctx, site); binary != nil && binary.Machine() == s.Machine {
		return binary.RuleAt(addr, site.Caller)
	}
	return nil
}

// Native returns the real file at a site, or nil, and the address in that file.
func (s *Session) Native(ctx context.Context, site *Site) (binary *native.Binary, addr uint64) {
	m := site.Mapping
	if m == nil || site.IsJIT() || site.Mode != perfdata.ModeUser {
		return nil, 0
	}
	binary = s.Binary(ctx, m)
	// A call at the very end of a segment returns to an address outside it.
	within := max(site.Within(), m.Lo)
	if addr, found := binary.Address(within - m.Lo + m.Offset); found {
		return binary, addr + site.Addr - within
	}
	return binary, 0
}

// jitRule tries the dump's unwind record, then the code, and then convention.
func (s *Session) jitRule(site *Site) *unwind.Rule {
	d, region := site.Source.Dump, site.Region
	for _, f := range cfi.OfFunction(s.Machine, d.Frames(region), region.Range()) {
		if !f.Contains(site.Within()) {
			continue
		}
		if rule := f.RuleAt(site.Within()); rule != nil {
			return rule
		}
	}
	code := d.Code(region, region.Range())
	if code == nil && s.Machine.Target.Machine == elf.EM_X86_64 {
		code = runtimes.KnownCode(d.Name(region).View(), region.Size)
	}
	if code != nil {
		explore := func() *prologue.Function { return prologue.OfJIT(s.Machine, code, d.Name(region).View()) }
		if rule := s.code.Get(region, explore).RuleAt(site.Addr-region.Addr, site.Caller); rule != nil {
			return rule
		}
	}
	if runtimes.IsFramed(d.Name(region).View()) {
		return unwind.ForRecord(s.Machine, arch.FrameRecord{})
	}
	return unwind.ForRecord(s.Machine, s.Machine.ABI.Record)
}

// linkRegister returns the register that perf samples beside a call chain on AArch64.
func (r *run[Note]) linkRegister() (addr uint64, sampled bool) {
	if r.cursor == nil || r.Machine.Target.Machine != elf.EM_AARCH64 {
		return 0, false
	}
	if _, hasPC := r.sample.Register(r.pc); hasPC { // then the chain is an unwinder's
		return 0, false
	}
	addr, sampled = r.sample.Register(r.link)
	return addr & r.Machine.ABI.AddressMask, sampled
}

// insertLink gives the innermost frame in user space its caller from the link
// register. The kernel's chain skips the caller of a function that has no frame
// record, or none yet.
func (r *run[Note]) insertLink(first int, link uint64) {
	s := &r.sample
	leaf, caller, rest := s.Frames[first], r.lookUpUser(link, true), s.Frames[first+1:]
	if caller.Region == nil && caller.Mapping == nil {
		return
	}
	if r.isSkipped(leaf, caller, len(rest) > 0 && rest[0].Addr == link) {
		s.Frames = slices.Insert(s.Frames, first+1, caller)
	}
}

// isSkipped reports whether the chain lacks the frame that the link register points
// to. isListed says that the chain goes on with the same address.
func (r *run[Note]) isSkipped(leaf, caller *Frame[Note], isListed bool) bool {
	if rule := r.ruleOf(leaf); rule != nil && !rule.Assumed {
		if _, isSaved := rule.Where(rule.Return); !isSaved {
			return true // listed or not, since the caller may be recursive
		}
	}
	// Once the leaf has made a call, the register points into the leaf itself.
	if isListed || leaf.Region != nil || caller.Region != nil {
		return !isListed && leaf.Region != caller.Region
	}
	binary, leafAt := r.Native(r.ctx, &leaf.Site)
	callerBinary, callerAt := r.Native(r.ctx, &caller.Site)
	return binary != callerBinary || binary != nil && binary.Name(leafAt) != binary.Name(callerAt-1)
}
