package inject

import (
	"fmt"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// When perf unwinds by itself, each function gets a small file of its own, at its
// runtime address. Nothing else suits both of perf's unwinders:
//
//   - libdw takes a file for one module, and rejects modules that overlap. It reads
//     the tables from the file.
//   - libunwind reads them through the process's mappings, and expects them at the
//     file's lowest mapping. So the file's start is also mapped, at a free address below the code.

// reach is how far above its tables code may lie, since their offsets have 32 bits.
const reach = 1 << 30

// placeAlone places code in a file of its own. host is the mapping that it lies in, or nil.
func (l *layout) placeAlone(src *locate.Source, region *dump.Region, part interval.Range, host *perfdata.Mapping) placement {
	warn := func(why string) {
		src.Warnings.Add(diag.KindUnwind, diag.At(int(region.NameAt)).In(src.Name(region).View()), why+"; perf will rely on frame pointers there")
	}
	fdes := cfi.OfFunction(arch.Of(src.Target), src.Frames(region), region.Range())
	v := version{Dump: src.Dump, Region: region, Part: part, Addr: part.Lo}
	if place, hosted := l.placeHosted(src.Owner, v, host); hosted {
		return place
	}
	place := l.addLone(src.Owner, []version{v}, fdes, part.Lo)
	if len(fdes) == 0 && src.Frames(region) != nil {
		warn("its unwind data is malformed")
	} else if len(fdes) > 0 && place.image.tables.Len() == 0 {
		warn("there is no room for its unwind data")
	}
	return place
}

// placeHosted places code that lies within a real file, as V8's builtins lie within
// node. libdw would lose that file if another lay inside it, so all such code shares
// an image with the same load bias, which libdw then takes for the file itself.
func (l *layout) placeHosted(owner *procs.Process, v version, host *perfdata.Mapping) (placement, bool) {
	if host == nil || host.Anonymous() || host.Offset > host.Lo || v.Dump.Frames(v.Region) != nil {
		return placement{}, false
	}
	bias := host.Lo - host.Offset
	if v.Addr-bias < 2*elfwriter.ImageBase { // which the image's own headers need
		return placement{}, false
	}
	img := l.hosted[area{owner, bias}]
	if img == nil {
		img = l.addLone(owner, []version{v}, nil, bias).image
		l.hosted[area{owner, bias}] = img
	} else if _, overlaps := img.taken.Overlap(v.Part); overlaps {
		return placement{}, false
	} else {
		img.versions, img.offset = append(img.versions, v), min(img.offset, v.Addr-bias)
	}
	img.taken.Add(v.Part)
	return placement{img, bias}, true
}

// addLone adds an image for versions, which are in address order.
func (l *layout) addLone(owner *procs.Process, versions []version, fdes []cfi.FDE, bias uint64) placement {
	img := l.newImage(owner, fmt.Sprintf("-%d", len(l.images)+1))
	machine := arch.Of(versions[0].Dump.Target)
	header, frames := cfi.Encode(machine, fdes, 0)
	img.tables = l.freeRange(owner, bias, uint64(elfwriter.ImageBase+len(header)+len(frames)))
	img.versions, img.offset, img.unwind = versions, versions[0].Addr-bias, new(elfwriter.Unwind)
	img.unwind.Header, img.unwind.Frames = cfi.Encode(machine, fdes, img.tables.Lo+elfwriter.ImageBase)
	return placement{img, bias}
}

// freeRange returns room for tables within reach below addr, where the process never
// had code or files. It is empty if there is none.
func (l *layout) freeRange(p *procs.Process, addr, size uint64) interval.Range {
	const alignment, block = 16, 1 << 28
	// Tables are stacked downwards, so each search goes on where the last one ended.
	key := area{p, addr &^ (block - 1)}
	top, known := l.tops[key]
	if !known || top > addr {
		top = addr
	}
	for top > size+alignment && addr-top < reach {
		lo := (top - size) &^ (alignment - 1)
		room := interval.Range{Lo: lo, Hi: lo + size}
		obstacle, blocked := p.Occupied(room)
		if !blocked {
			obstacle, blocked = l.tables.Overlap(room)
		}
		if !blocked {
			l.tables.Add(interval.Range{Lo: lo, Hi: top})
			l.tops[key] = lo
			return room
		}
		top = obstacle.Lo
	}
	return interval.Range{}
}

// An area is a part of a process's addresses.
type area struct {
	process *procs.Process
	start   uint64
}
