package inject

import (
	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// perf reads a file's unwind tables through the process's mappings, and takes
// the file's load bias from the lowest of them. So code with such tables keeps
// its runtime distances, in an image whose tables are mapped at a free address
// below it. Versions that share addresses go to different images.
const (
	// headRoom is the space for an image's headers and tables, whose size is not
	// known when they are first mapped.
	headRoom  = 128 << 10
	tableRoom = headRoom - elfwriter.ImageBase
	// reach is how far above its tables an image's code may lie. Their
	// offsets have 32 bits.
	reach    = 1 << 30
	pageSize = 4096
)

// placeUnwound places code that has unwind tables, if perf will need them.
func (l *layout) placeUnwound(src *locate.Source, region *dump.Region) (placement, bool) {
	if !l.unwinding || region.Detail == 0 || region.CodeAt == 0 {
		return placement{}, false
	}
	frames := src.Details.Frames(region)
	if frames == nil {
		return placement{}, false
	}
	giveUp := func(why string) (placement, bool) {
		src.Warnings.Add(diag.KindUnwind, diag.At(int(region.NameAt)).In(src.Name(region).View()), why+"; perf will rely on frame pointers there")
		return placement{}, false
	}
	function, err := cfi.Parse(arch.Of(src.Target), frames, region.Size)
	if err != nil {
		return giveUp(err.Error())
	}

	code := region.Range()
	fits := func(img *image) bool {
		_, overlaps := img.taken.Overlap(code)
		return !overlaps && inReach(img.tables, code) && img.frames.Size()+function.Size() <= tableRoom &&
			l.claimSlot(code.Lo-img.bias(), code.Len(), src.Name(region))
	}
	for _, img := range l.unwound[src.Owner] {
		if fits(img) {
			return img.addUnwound(src, region, function), true
		}
	}
	for below := code.Lo; ; {
		img := &image{tables: l.freeRange(src.Owner, below), taken: interval.NewSet()}
		if !inReach(img.tables, code) || img.frames.Size()+function.Size() > tableRoom {
			return giveUp("there is no room for its unwind data")
		}
		below = img.tables.Lo
		if fits(img) {
			named := l.newImage(src.Owner)
			named.tables, named.taken = img.tables, img.taken
			l.tables.Add(img.tables)
			l.unwound[src.Owner] = append(l.unwound[src.Owner], named)
			return named.addUnwound(src, region, function), true
		}
	}
}

func inReach(tables, code interval.Range) bool {
	return tables.Len() > 0 && code.Lo >= tables.Hi && code.Hi-tables.Lo <= reach
}

func (img *image) bias() uint64 { return img.tables.Lo }

func (img *image) addUnwound(src *locate.Source, region *dump.Region, function *cfi.Function) placement {
	img.taken.Add(region.Range())
	img.frames.Add(function, uint32(region.Addr-img.bias()-elfwriter.ImageBase))
	img.versions = append(img.versions, version{Dump: src.Dump, Region: region, Part: region.Range(), Offset: region.Addr - img.bias()})
	return placement{img, img.bias()}
}

// freeRange returns room for tables as close below addr as it can, where the
// process never had code or files. It is empty if there is none.
func (l *layout) freeRange(p *procs.Process, addr uint64) interval.Range {
	for top := addr &^ (pageSize - 1); top > headRoom; {
		room := interval.Range{Lo: top - headRoom, Hi: top}
		obstacle, blocked := p.Occupied(room)
		if !blocked {
			obstacle, blocked = l.tables.Overlap(room)
		}
		if !blocked {
			return room
		}
		top = obstacle.Lo &^ (pageSize - 1)
	}
	return interval.Range{}
}
