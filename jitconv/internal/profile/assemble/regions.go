package assemble

import (
	"cmp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// generatedFrames holds the frames in JIT code that wait for their names, region by region.
// A region's samples come close together, so its few frames are found without waiting for memory.
type generatedFrames struct {
	byRegion map[*dump.Region]*regionFrames
	regions  []*regionFrames
}

type regionFrames struct {
	source *locate.Source
	region *dump.Region
	frames []generatedFrame
}

type generatedFrame struct {
	// within is the address that names the frame.
	within uint64
	id     profile.FrameID
	// These tell apart the frames that have one such address.
	isCaller, isPastCall, isUncertain bool
}

// fewFrames is the most of a region's frames that are searched one by one.
const fewFrames = 32

// in returns the frames of some code, which may be none yet.
func (g *generatedFrames) in(code locate.Code) *regionFrames {
	r := g.byRegion[code.Region]
	if r == nil {
		if g.byRegion == nil {
			g.byRegion = map[*dump.Region]*regionFrames{}
		}
		r = &regionFrames{source: code.Source, region: code.Region}
		g.byRegion[code.Region], g.regions = r, append(g.regions, r)
	}
	return r
}

// find returns the id of a frame that is like another and among the region's first few, or 0.
func (r *regionFrames) find(like generatedFrame) profile.FrameID {
	for _, f := range r.frames[:min(len(r.frames), fewFrames)] {
		if like.id = f.id; like == f {
			return f.id
		}
	}
	return 0
}

// name gives the frames their lines. It reads each dump from front to back, and each region's rows once.
func (g *generatedFrames) name(p *profile.Profile) {
	slices.SortFunc(g.regions, func(a, b *regionFrames) int {
		if a.source.Content != b.source.Content {
			return cmp.Compare(a.source.Path, b.source.Path)
		}
		return cmp.Compare(a.region.NameAt, b.region.NameAt)
	})
	n := &namer{functions: make(map[loggedFunction]*profile.Function, len(g.regions)), files: map[dump.Text]string{}}
	var scan *files.Scan
	for i, r := range g.regions {
		if i == 0 || r.source.Content != g.regions[i-1].source.Content {
			scan = r.source.Content.Scan(0)
		}
		scan.Passed(int(r.region.NameAt))
		n.enter(r.source, r.region)
		for _, f := range r.frames {
			frame := p.Frame(f.id)
			frame.Lines = n.linesAt(f.within - r.region.Addr)
			if len(frame.Lines) > 1 && frame.Mapping != nil && frame.Mapping.File == profile.JITFile {
				frame.Mapping.HasInlined = true
			}
		}
	}
}
