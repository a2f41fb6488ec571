package inject

import (
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// V8 maps its builtins a second time, close to the code that it generates. libdw
// cannot have one file at two addresses, and drops that file for good when it meets
// the copy. So when perf unwinds, a file of ours takes the copy's place.

// originalOf returns where a process has the code of m already, if it does.
func originalOf(m *perfdata.Mapping, p *procs.Process) (original interval.Range, found bool) {
	if !m.Executable || m.Anonymous() {
		return original, false
	}
	for _, f := range p.Files {
		if f.Path != m.Path || !f.Executable || f.Lo-f.Offset == m.Lo-m.Offset || m.Offset-f.Offset >= f.Len() {
			continue
		}
		lo := f.Lo + m.Offset - f.Offset
		if current := p.Memory.At(lo); current != nil && current.Path == m.Path && m.Len() < f.Len() {
			return interval.Range{Lo: lo, Hi: lo + m.Len()}, true
		}
	}
	return original, false
}

// A codeCopy is a second mapping of the code at original.
type codeCopy struct {
	at       uint64
	original interval.Range
}

// showCopy maps the functions that the dumps have in the original over a copy.
func (r *rewriter) showCopy(c codeCopy, s *replay.Sample) {
	var versions []version
	taken := interval.NewSet()
	for src := range s.Symbols.Sources {
		for i := range src.Regions {
			region := &src.Regions[i]
			if _, overlaps := taken.Overlap(region.Range()); c.original.Covers(region.Range()) && !overlaps {
				taken.Add(region.Range())
				versions = append(versions, version{Dump: src.Dump, Region: region, Part: region.Range(), Addr: region.Addr - c.original.Lo + c.at})
			}
		}
	}
	if len(versions) == 0 {
		return
	}
	slices.SortFunc(versions, func(a, b version) int { return cmp.Compare(a.Addr, b.Addr) })
	place := r.layout.addLone(s.Symbols.Process, versions, nil, versions[0].Addr)
	r.show(place, interval.Range{Lo: place.bias, Hi: c.at + c.original.Len()}, s)
}
