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
// to one name, which gets it in every process that runs that function. A single
// process needs none of this, since its versions just follow one another.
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

// aligned returns the first offset from start on that keeps the alignment of code.
func aligned(start uint64, code interval.Range) uint64 { return start + (code.Lo-start)%alignment }

// enter gives a version its offset in img: its function's usual offset if img has room there, and
// else a new offset from start on.
func (s slots) enter(img *image, v *version, hollow bool, start uint64) {
	key := slotKey{sizeKey{filepath.Base(img.path), v.Part.Len(), hollow}, v.Dump.Name(v.Region)}
	offset, known := s.byFunction[key]
	_, taken := img.taken.Overlap(interval.Range{Lo: offset, Hi: offset + v.Part.Len()})
	if !known || taken || (offset-v.Part.Lo)%alignment != 0 {
		offset = aligned(max(start, s.free[key.sizeKey]), v.Part)
		s.free[key.sizeKey] = offset + 1
	}
	if !known {
		s.byFunction[key] = offset
	}
	v.Addr = offset
	img.taken.Add(interval.Range{Lo: offset &^ (alignment - 1), Hi: offset + v.Part.Len()})
}

// packedImage returns the main image of a source's process.
func (l *layout) packedImage(src *locate.Source) *image {
	if img := l.packed[src.Owner]; img != nil {
		return img
	}
	if len(l.packed) == 1 { // which has done without slots so far
		for _, first := range l.packed {
			for i := range first.versions {
				v := &first.versions[i]
				l.slots.enter(first, v, v.Addr >= elfwriter.HollowBase(v.Dump.Target), v.Addr)
			}
		}
	}
	img := l.newImage(src.Owner, "")
	img.ends = [2]uint64{elfwriter.ImageBase + 2*alignment, elfwriter.HollowBase(src.Target)}
	l.packed[src.Owner] = img
	return img
}

// pack puts a version in its process's main image.
func (l *layout) pack(src *locate.Source, region *dump.Region, part interval.Range) placement {
	img := l.packedImage(src)
	// A map's entries have no bytes, and may be of any size.
	hollow, end := region.CodeAt == 0 && img.holes >= maxPiece, &img.ends[0]
	if hollow {
		end = &img.ends[1]
	} else if region.CodeAt == 0 {
		img.holes += part.Len()
	}
	v := version{Dump: src.Dump, Region: region, Part: part, Addr: aligned(*end, part)}
	if len(l.packed) > 1 {
		l.slots.enter(img, &v, hollow, *end)
	}
	*end = max(*end, v.Addr+part.Len())
	img.versions = append(img.versions, v)
	return placement{img, part.Lo - v.Addr}
}
