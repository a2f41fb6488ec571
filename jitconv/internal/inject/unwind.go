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
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// When perf unwinds by itself, each function gets a small file of its own, at its
// runtime address. Nothing else suits both of perf's unwinders:
//
//   - libdw takes a file for one module, and rejects modules that overlap. It reads
//     the tables from the file.
//   - libunwind reads them through the process's mappings, and expects them at the
//     file's lowest mapping. So they are also mapped, at a free address below the code.

// reach is how far above its tables code may lie, since their offsets have 32 bits.
const reach = 1 << 30

// placeAlone places code in a file of its own.
func (l *layout) placeAlone(src *locate.Source, region *dump.Region, part interval.Range) placement {
	img := l.newImage(src.Owner, fmt.Sprintf("-%d", len(l.images)+1))
	img.versions = []version{{Dump: src.Dump, Region: region, Part: part, Addr: part.Lo}}
	machine := arch.Of(src.Target)
	fdes := cfi.OfFunction(machine, src.Frames(region), region.Range())
	if len(fdes) == 0 && src.Frames(region) != nil {
		l.warnOfFrames(src, region, "its unwind data is malformed")
	}
	header, frames := cfi.Encode(machine, fdes, 0)
	size := uint64(len(header) + len(frames))
	if img.tables = l.freeRange(src.Owner, part.Lo, size); img.tables.Len() == 0 && len(fdes) > 0 {
		l.warnOfFrames(src, region, "there is no room for its unwind data")
	}
	img.unwind = new(elfwriter.Unwind)
	img.unwind.Header, img.unwind.Frames = cfi.Encode(machine, fdes, img.tables.Lo)
	return placement{img, part.Lo - (elfwriter.ImageBase + size)}
}

func (l *layout) warnOfFrames(src *locate.Source, region *dump.Region, why string) {
	src.Warnings.Add(diag.KindUnwind, diag.At(int(region.NameAt)).In(src.Name(region).View()), why+"; perf will rely on frame pointers there")
}

// freeRange returns room for tables within reach below addr, where the process never
// had code or files. It is empty if there is none.
func (l *layout) freeRange(p *procs.Process, addr, size uint64) interval.Range {
	const alignment, block = 16, 1 << 28
	// Tables are stacked downwards, so each search goes on where the last one ended.
	key := area{p, addr / block}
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

// An area is a block of a process's addresses.
type area struct {
	process *procs.Process
	block   uint64
}
