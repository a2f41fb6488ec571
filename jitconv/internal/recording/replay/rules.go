package replay

import (
	"context"

	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/generated"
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
		return generated.RuleAt(s.Machine, generated.Function{}, site.Addr, site.Caller)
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

// jitRule returns the rule at a site that has a region.
func (s *Session) jitRule(site *Site) *unwind.Rule {
	d, region := site.Source.Dump, site.Region
	name := d.Name(region).View()
	f := generated.Function{Range: region.Range(), Runtime: runtimes.OfFunction(name), Frames: d.Frames(region)}
	if code := d.Code(region, region.Range()); code != nil {
		explore := func() *prologue.Function { return prologue.OfJIT(s.Machine, code, name) }
		f.Code = func() *prologue.Function { return s.code.Get(region, explore) }
	}
	return generated.RuleAt(s.Machine, f, site.Addr, site.Caller)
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
