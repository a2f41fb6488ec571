package replay

import (
	"debug/elf"
	"slices"
)

// linkRegister returns the register that perf samples beside a call chain on AArch64.
func (r *stackReader) linkRegister(s *Sample) (addr uint64, sampled bool) {
	machine := r.session.Machine
	if r.cursor == nil || machine.Target.Machine != elf.EM_AARCH64 {
		return 0, false
	}
	if _, hasPC := s.Register(r.pc); hasPC { // then the chain is an unwinder's
		return 0, false
	}
	addr, sampled = s.Register(slices.Index(machine.ABI.Sampled, machine.ABI.Link))
	return r.cursor.Plain(addr), sampled
}

// insertLink gives the innermost frame in user space its caller from the link
// register. The kernel's chain skips the caller of a function that has no frame
// record, or none yet.
func (r *stackReader) insertLink(s *Sample, first int, link uint64) {
	caller, isCode := r.frames.FrameAt(link, true)
	isListed := first+1 < len(s.Frames) && s.Frames[first+1].Addr == link
	if isCode && r.isSkipped(s.Frames[first], caller, isListed) {
		s.Frames = slices.Insert(s.Frames, first+1, caller)
	}
}

// isSkipped reports whether the chain lacks the frame that the link register points
// to. isListed says that the chain goes on with the same address.
func (r *stackReader) isSkipped(leaf, caller *Frame, isListed bool) bool {
	if rule := r.frames.RuleOf(leaf); rule != nil && !rule.Assumed {
		if _, isSaved := rule.Where(rule.Return); !isSaved {
			return true // listed or not, since the caller may be recursive
		}
	}
	// Once the leaf has made a call, the register points into the leaf itself.
	return !isListed && !r.areInOneFunction(leaf, caller)
}

func (r *stackReader) areInOneFunction(leaf, caller *Frame) bool {
	if leaf.Region != nil || caller.Region != nil {
		return leaf.Region == caller.Region
	}
	binary, leafAt := r.session.Native(r.frames.ctx, &leaf.Site)
	callerBinary, callerAt := r.session.Native(r.frames.ctx, &caller.Site)
	if binary != callerBinary {
		return false
	}
	return binary == nil || binary.Name(leafAt) == binary.Name(callerAt-1)
}
