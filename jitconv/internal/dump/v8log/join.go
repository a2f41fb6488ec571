package v8log

import (
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// Join gives a jitdump what V8's logs of the same process know: lines, inlined functions,
// scripts, and the loads that its lost end lacks. It returns the logs that it has used.
// Their content must stay open as long as the dump's.
func Join(d *dump.Dump, logs []*dump.Dump) (used []*dump.Dump) {
	matches := map[*dump.Dump]*match{}
	for _, logged := range logs {
		if len(logged.Regions) == 0 {
			continue // V8 opens a log for its dump too, even if it has nothing to put in it
		}
		if m := matchLog(d, logged); m != nil {
			matches[logged], used = m, append(used, logged)
			d.Warnings.Include(logged.Warnings)
		}
	}
	if len(used) == 0 {
		return nil
	}
	j := &joined{own: d.Details}
	d.Details, d.Regions = j, slices.Clone(d.Regions) // its own details still need their regions
	var tail []dump.Region
	isWhole := true
	for _, logged := range used {
		m := matches[logged]
		for entry, load := range m.loadOf {
			if load >= 0 && d.Regions[load].Detail < firstLink {
				d.Regions[load].Detail = j.link(d.Regions[load].Detail, logged, entry)
			}
		}
		tail = append(tail, j.tailOf(d, logged, m)...)
		d.HasInlined = d.HasInlined || logged.HasInlined
		isWhole = isWhole && !logged.CutShort
	}
	if len(tail) > 0 {
		slices.SortStableFunc(tail, func(a, b dump.Region) int { return cmp.Compare(a.Time, b.Time) })
		d.Regions, d.Last = append(d.Regions, tail...), tail[len(tail)-1].Time
		d.CutShort = !isWhole
	}
	if len(tail) > 0 && isWhole {
		d.Warnings.Excuse(diag.KindCutShort, "; V8's log has what is missing")
	}
	return used
}

// tailOf returns the log's code from after the dump's end, as regions of the dump.
func (j *joined) tailOf(d, logged *dump.Dump, m *match) (tail []dump.Region) {
	first := len(m.loadOf)
	for first > 0 && m.loadOf[first-1] < 0 {
		first--
	}
	for entry := first; entry < len(logged.Regions); entry++ {
		region := logged.Regions[entry]
		region.Time += uint64(m.shift)
		if region.Time+uint64(usualDelay) < d.Last {
			continue
		}
		name := logged.Name(&region)
		region.Time, region.NameAt = max(region.Time, d.Last), uint64(len(d.Data)+len(d.Names))
		d.Names = append(d.Names, name...)
		region.Detail = j.link(0, logged, entry)
		tail = append(tail, region)
	}
	return tail
}

// joined are the details of such a dump. A Detail from firstLink on stands for a link,
// and any other is still the dump's own.
type joined struct {
	own   dump.Details
	links []link
}

const firstLink = 1 << 31

// A link ties a load to its entry in a log.
type link struct {
	ownDetail uint32
	logged    *dump.Dump
	entry     *dump.Region
}

// link returns the new Detail of a load. Only functions have anything to add.
func (j *joined) link(ownDetail uint32, logged *dump.Dump, entry int) uint32 {
	if logged.Regions[entry].Detail == 0 {
		return ownDetail
	}
	j.links = append(j.links, link{ownDetail, logged, &logged.Regions[entry]})
	return firstLink + uint32(len(j.links)-1)
}

// split returns a region as the dump's own details know it, and its link or nil.
func (j *joined) split(region *dump.Region) (own *dump.Region, _ *link) {
	if region.Detail < firstLink {
		return region, nil
	}
	l, unlinked := &j.links[region.Detail-firstLink], *region
	unlinked.Detail = l.ownDetail
	return &unlinked, l
}

// AppendLines implements [dump.Details].
func (j *joined) AppendLines(dst []dump.Line, region *dump.Region) []dump.Line {
	own, l := j.split(region)
	start := len(dst)
	if l != nil {
		dst = l.logged.Details.AppendLines(dst, l.entry)
	}
	switch {
	case own.Detail == 0:
	case len(dst) == start:
		return j.own.AppendLines(dst, own)
	case l.logged.ScriptOf(l.entry) == nil:
		borrowLines(dst[start:], j.own.AppendLines(nil, own))
	}
	return dst
}

// borrowLines gives a log's rows the lines of the dump's. Without the text of its scripts,
// the log only knows offsets in them.
func borrowLines(rows, from []dump.Line) {
	for i := range rows {
		if row := dump.RowAt(from, rows[i].Offset); row.Offset == rows[i].Offset || len(from) == 1 {
			rows[i].Line, rows[i].Column = row.Line, row.Column
		}
	}
}

// Frames implements [dump.Details].
func (j *joined) Frames(region *dump.Region) []byte {
	if own, _ := j.split(region); own.Detail != 0 {
		return j.own.Frames(own)
	}
	return nil
}

// ScriptOf implements [dump.Scripts].
func (j *joined) ScriptOf(region *dump.Region) *dump.Script {
	if _, l := j.split(region); l != nil {
		return l.logged.ScriptOf(l.entry)
	}
	return nil
}
