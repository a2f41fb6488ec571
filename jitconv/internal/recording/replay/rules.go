package replay

import (
	"context"
	"debug/elf"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// CanUnwind reports whether jitconv unwinds on the recorded machine.
func (s *Session) CanUnwind() bool { return s.Machine != nil && s.Machine.ABI != nil }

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
	if !site.IsInBinary() {
		return nil, 0
	}
	binary = s.Binary(ctx, m)
	return binary, binary.AddressIn(m.Lo, m.Offset, site.Addr, site.Caller)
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

// highestCode returns the highest address at which any process has mapped code.
func (s *Session) highestCode() (highest uint64) {
	for _, p := range s.Processes.All {
		for r := range p.AnonymousCode() {
			highest = max(highest, r.Lo)
		}
		for _, f := range p.Files {
			if isUsers := int64(f.Lo) > 0; isUsers {
				highest = max(highest, f.Lo)
			}
		}
	}
	return highest
}
