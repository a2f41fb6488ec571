package inject

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// An image is an ELF file that the new recording maps.
type image struct {
	path  string
	owner *procs.Process
	// given is set for a file from convert, which is mapped as it is.
	given    *locate.Source
	versions []version
	// end is where the next version goes in a packed image.
	end uint64

	// These are for an image at runtime addresses. tables is where unwind is mapped.
	unwind *elfwriter.Unwind
	// offset is where its code lies in the real file around it, and taken which of
	// that code it has.
	offset uint64
	taken  *interval.Set
	tables interval.Range
}

// A placement says that a runtime address less bias is an offset in image.
type placement struct {
	image *image
	bias  uint64
}

// A layout decides where each version of code goes, as samples ask for it.
type layout struct {
	dir string
	// unwinding is set if perf will unwind stack dumps.
	unwinding bool
	images    []*image
	packed    map[*procs.Process]*image
	hosted    map[area]*image
	given     map[*locate.Source]*image
	paths     map[string]int
	placed    map[piece]placement
	// tables holds where the unwind tables of all images are mapped.
	tables *interval.Set
	// tops holds the lowest of them in each area.
	tops map[area]uint64
	// slots holds the name at each range of offsets, in any image. perf report
	// takes symbols with the same range in files with the same base name for
	// one, so two different functions must never have that.
	slots map[interval.Range]dump.Text
}

// A piece is a region, or a part of a huge one.
type piece struct {
	region *dump.Region
	start  uint64
}

func newLayout(dir string, unwinding bool) *layout {
	return &layout{
		dir: dir, unwinding: unwinding, tables: interval.NewSet(), tops: map[area]uint64{}, hosted: map[area]*image{},
		packed: map[*procs.Process]*image{}, given: map[*locate.Source]*image{},
		paths: map[string]int{}, placed: map[piece]placement{}, slots: map[interval.Range]dump.Text{},
	}
}

// maxPiece keeps a map's entry for a whole heap from making the file as large.
const maxPiece = 16 << 20

// partAround returns the piece of a region that holds addr.
func partAround(region *dump.Region, addr uint64) interval.Range {
	if region.CodeAt != 0 {
		return region.Range()
	}
	start := addr - (addr-region.Addr)%maxPiece
	return interval.Range{Lo: start, Hi: start + min(maxPiece, region.Range().Hi-start)}
}

// place returns where the code at addr is, and the addresses that this holds for.
func (l *layout) place(code locate.Code, addr uint64, memory *procs.Memory) (placement, interval.Range) {
	if place, mappable := l.placeGiven(code.Source, addr); mappable {
		return place, code.Region.Range()
	}
	part := partAround(code.Region, addr)
	key := piece{code.Region, part.Lo}
	place, known := l.placed[key]
	if known {
		return place, part
	}
	if l.unwinding {
		place = l.placeAlone(code.Source, code.Region, part, memory.At(part.Lo))
	} else {
		place = l.pack(code.Source, code.Region, part)
	}
	l.placed[key] = place
	return place, part
}

// placeGiven finds addr in a file from convert, if perf can read that file.
func (l *layout) placeGiven(src *locate.Source, addr uint64) (placement, bool) {
	if src.ELF == nil || !src.Content.IsPlainFile() || l.unwinding {
		return placement{}, false
	}
	offset, found := src.ELF.Offset(addr)
	path, err := filepath.Abs(src.Path)
	if !found || err != nil {
		return placement{}, false
	}
	if l.given[src] == nil {
		l.given[src] = &image{path: path, owner: src.Owner, given: src}
		l.images = append(l.images, l.given[src])
	}
	return placement{l.given[src], addr - offset}, true
}

// newImage names a file for a process. Its base name has no pid in it,
// so that perf diff pairs them across runs.
func (l *layout) newImage(owner *procs.Process, suffix string) *image {
	safe := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("._+-", r) {
			return r
		}
		return '_'
	}, owner.Comm)
	dir, name := filepath.Join(l.dir, strconv.Itoa(owner.PID)), "jitted-"+safe+suffix+".so"
	path := filepath.Join(dir, name)
	l.paths[path]++
	if l.paths[path] > 1 {
		path = filepath.Join(dir, strconv.Itoa(l.paths[path]), name)
	}
	img := &image{path: path, owner: owner}
	l.images = append(l.images, img)
	return img
}

// claimSlot reports whether a function may lie at the given offsets.
func (l *layout) claimSlot(offset, size uint64, name dump.Text) bool {
	slot := interval.Range{Lo: offset, Hi: offset + size}
	if holder, taken := l.slots[slot]; taken {
		return holder == name
	}
	l.slots[slot] = name
	return true
}

// pack puts a version after the others in its process's main image.
func (l *layout) pack(src *locate.Source, region *dump.Region, part interval.Range) placement {
	const alignment = 16
	img := l.packed[src.Owner]
	if img == nil {
		img = l.newImage(src.Owner, "")
		img.end = elfwriter.ImageBase + 2*alignment
		l.packed[src.Owner] = img
	}
	// Code keeps its alignment, which disassemblers of most machines rely on.
	offset := img.end + (part.Lo-img.end)%alignment
	for !l.claimSlot(offset, part.Len(), src.Name(region)) {
		offset += alignment
	}
	img.end = offset + part.Len()
	img.versions = append(img.versions, version{Dump: src.Dump, Region: region, Part: part, Addr: offset})
	return placement{img, part.Lo - offset}
}

// addAll packs the code that no sample asked for.
func (l *layout) addAll(sources []*locate.Source) {
	for _, src := range sources {
		for i := 0; i < len(src.Regions) && src.ELF == nil; i++ {
			region := &src.Regions[i]
			if _, placed := l.placed[piece{region, region.Addr}]; !placed {
				l.pack(src, region, partAround(region, region.Addr))
			}
		}
	}
}
