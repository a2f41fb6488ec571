package inject

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// An image is an ELF file that the new recording maps.
type image struct {
	path  string
	owner *procs.Process
	// given is set for a file from convert, which is mapped as it is.
	given    *locate.Source
	versions []version
	// mentions holds where the new recording has its path.
	mentions []perfdata.Mention
	// taken holds the addresses of its versions.
	taken *interval.Set
	// These are for a packed image: the end of its versions with and without bytes in
	// the file, and how many of those bytes are holes.
	ends  [2]uint64
	holes uint64

	// These are for an image at runtime addresses. tables is where unwind is mapped.
	unwind *elfwriter.Unwind
	// offset is where its code lies in the real file around it.
	offset uint64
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
	tops  map[area]uint64
	slots slots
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
		paths: map[string]int{}, placed: map[piece]placement{}, slots: newSlots(),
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
	if !found {
		return placement{}, false
	}
	if l.given[src] == nil {
		// A later convert may replace the file itself, so the recording gets its own link.
		l.given[src] = l.newFile(src.Owner, filepath.Base(src.Path))
		l.given[src].given = src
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
	return l.newFile(owner, "jitted-"+safe+suffix+".so")
}

func (l *layout) newFile(owner *procs.Process, name string) *image {
	dir := filepath.Join(l.dir, strconv.Itoa(owner.PID))
	path := filepath.Join(dir, name)
	l.paths[path]++
	if l.paths[path] > 1 {
		path = filepath.Join(dir, strconv.Itoa(l.paths[path]), name)
	}
	img := &image{path: path, owner: owner, taken: interval.NewSet()}
	l.images = append(l.images, img)
	return img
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
