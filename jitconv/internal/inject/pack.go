package inject

import (
	"path/filepath"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// slots hands out offsets in packed images. perf report takes two symbols for one if
// they have the same range, in files with the same base name. So each range belongs
// to one name, which gets it in every process that runs that function.
type slots struct {
	byFunction map[slotKey]uint64
	// free holds the lowest offset that no function of a size has had.
	free map[sizeKey]uint64
}

type sizeKey struct {
	file   string
	size   uint64
	hollow bool
}

type slotKey struct {
	sizeKey
	name dump.Text
}

func newSlots() slots { return slots{map[slotKey]uint64{}, map[sizeKey]uint64{}} }

// alignment is kept from run time, since disassemblers of most machines rely on it.
const alignment = 16

// claim returns an offset for code: its function's usual one if img has room there, and
// else a new one from start on.
func (s slots) claim(key slotKey, code interval.Range, img *image, start uint64) uint64 {
	offset, known := s.byFunction[key]
	if known && (offset-code.Lo)%alignment == 0 {
		if _, taken := img.taken.Overlap(interval.Range{Lo: offset, Hi: offset + code.Len()}); !taken {
			return offset
		}
	}
	offset = max(start, s.free[key.sizeKey])
	offset += (code.Lo - offset) % alignment
	s.free[key.sizeKey] = offset + 1
	if !known {
		s.byFunction[key] = offset
	}
	return offset
}

// pack puts a version in its process's main image.
func (l *layout) pack(src *locate.Source, region *dump.Region, part interval.Range) placement {
	img := l.packed[src.Owner]
	if img == nil {
		img = l.newImage(src.Owner, "")
		img.ends = [2]uint64{elfwriter.ImageBase + 2*alignment, elfwriter.HollowBase(src.Target)}
		l.packed[src.Owner] = img
	}
	// A map's entries have no bytes, and may be of any size.
	hollow, end := region.CodeAt == 0 && img.holes >= maxPiece, &img.ends[0]
	if hollow {
		end = &img.ends[1]
	} else if region.CodeAt == 0 {
		img.holes += part.Len()
	}
	offset := l.slots.claim(slotKey{sizeKey{filepath.Base(img.path), part.Len(), hollow}, src.Name(region)}, part, img, *end)
	*end = max(*end, offset+part.Len())
	img.taken.Add(interval.Range{Lo: offset &^ (alignment - 1), Hi: offset + part.Len()})
	img.versions = append(img.versions, version{Dump: src.Dump, Region: region, Part: part, Addr: offset})
	return placement{img, part.Lo - offset}
}
