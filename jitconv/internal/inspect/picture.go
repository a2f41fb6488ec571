package inspect

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
)

// The picture's size, and that of the plot within it, in pixels.
const (
	width, height         = 1200, 760
	plotLeft, plotTop     = 150, 96
	plotWidth, plotHeight = 1020, 610
	// maxBoxes keeps a picture under 5 MB.
	maxBoxes = 10_000
)

// A fate is what one table makes of a region. Later ones are drawn over earlier ones.
type fate int

const (
	undisputed fate = iota
	winner
	loser
)

var fates = [...]struct{ class, color, label string }{
	undisputed: {"alone", "#9db4c8", "alone at its address"},
	winner:     {"winner", "#1f6fb4", "kept by the table at a reused address"},
	loser:      {"loser", "#e4572e", "overwritten in the table, so misnamed"},
}

// A box is the pixels that one or more regions cover.
type box struct {
	fate
	left, right, top, bottom int
}

// A picture is a dump's regions, by address and time.
type picture struct {
	*resolve.Table
	fates []fate
	// counts holds how many regions have each fate.
	counts    [len(fates)]int
	addresses addressAxis
	// life returns when a region was loaded and when it died, as a share of the whole time.
	life func(i int) (from, to float64)
}

// Draw writes an SVG picture of a dump, which shows whether one table is safe for it.
func Draw(ctx context.Context, w io.Writer, d *dump.Dump, options resolve.Options) error {
	options.PlainNames, options.FindReused = true, true
	table, err := resolve.Resolve(ctx, d, options)
	if err != nil {
		return err
	}
	if len(d.Regions) == 0 {
		return diag.InFile(d.Path, diag.Errorf(diag.ErrNoSymbols, "it records no code to draw"))
	}
	p := &picture{Table: table, addresses: newAddressAxis(d.Regions), life: livesOf(d)}
	p.findFates()
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	fmt.Fprintf(w, `<rect width="100%%" height="100%%" fill="white"/>`+"\n")
	p.drawHeading(w)
	p.addresses.draw(w)
	drawTimeAxis(w, d)
	p.drawBoxes(w)
	_, err = io.WriteString(w, "</svg>\n")
	return cmp.Or(err, ctx.Err())
}

// livesOf places regions in time. A file without times has only their order.
func livesOf(d *dump.Dump) func(int) (from, to float64) {
	if !hasTimes(d) {
		return func(i int) (float64, float64) { return float64(i) / float64(len(d.Regions)), 1 }
	}
	deaths := resolve.Deaths(d)
	share := func(t uint64) float64 { return min(float64(max(t, d.First)-d.First)/duration(d), 1) }
	return func(i int) (float64, float64) { return share(d.Regions[i].Time), share(deaths[i]) }
}

func hasTimes(d *dump.Dump) bool { return d.Format.Timed() && d.Last > d.First }

// duration returns the length of the time axis. It runs on a little, so that the last
// code has a width.
func duration(d *dump.Dump) float64 { return 1.05 * float64(d.Last-d.First) }

func (p *picture) findFates() {
	regions := p.Dump.Regions
	kept := make([]uint64, len(regions))
	for i := range p.Symbols {
		kept[p.Symbols[i].Origin()] += p.Symbols[i].Len()
	}
	p.fates = make([]fate, len(regions))
	for i := range regions {
		if p.Reused.Overlaps(regions[i].Range()) {
			p.fates[i] = winner
			if kept[i] < regions[i].Size {
				p.fates[i] = loser
			}
		}
		p.counts[p.fates[i]]++
	}
}

func (p *picture) drawHeading(w io.Writer) {
	verdict, color := "One table is safe: no address has had two names.", "#1b7f3b"
	if p.counts[loser] > 0 {
		color = fates[loser].color
		verdict = fmt.Sprintf("One table is not safe: it misnames some or all of %d of the %d regions. jitconv inject and pprof go by time.", p.counts[loser], len(p.fates))
		if !p.Dump.Format.Timed() {
			verdict, _, _ = strings.Cut(verdict, " jitconv")
		}
	}
	fmt.Fprintf(w, `<text x="%d" y="26" font-size="17" font-weight="bold">%s</text>`+"\n", plotLeft, svgText(filepath.Base(p.Dump.Path)))
	fmt.Fprintf(w, `<text x="%d" y="50" font-size="14" fill="%s">%s</text>`+"\n", plotLeft, color, verdict)
	for i, f := range fates {
		x := plotLeft + []int{0, 230, 570}[i]
		fmt.Fprintf(w, `<rect x="%d" y="66" width="14" height="14" fill="%s"/><text x="%d" y="78">%s (%d)</text>`+"\n", x, f.color, x+20, f.label, p.counts[i])
	}
}

// gather snaps the regions to a grid, and returns the indexes of those in each box, or nil if the
// boxes are too many.
func (p *picture) gather(gridX, gridY int) map[box][]int {
	boxes := map[box][]int{}
	for i := range p.Dump.Regions {
		region := &p.Dump.Regions[i]
		from, to := p.life(i)
		b := box{fate: p.fates[i], left: int(from*plotWidth) / gridX * gridX, top: int(p.addresses.y(region.Range().Hi)) / gridY * gridY}
		b.right = min(max(int(to*plotWidth)/gridX*gridX, b.left+gridX), plotWidth)
		b.bottom = min(max(int(p.addresses.y(region.Addr))/gridY*gridY, b.top+gridY), plotHeight+1)
		if to == 1 {
			b.right = plotWidth
		}
		boxes[b] = append(boxes[b], i)
		if len(boxes) > maxBoxes {
			return nil
		}
	}
	return boxes
}

func (p *picture) drawBoxes(w io.Writer) {
	var boxes map[box][]int
	for grid := 1; boxes == nil; grid += (grid + 1) / 2 {
		boxes = p.gather(grid, (grid+1)/2)
	}
	byFirst := slices.SortedFunc(maps.Keys(boxes), func(a, b box) int { return boxes[a][0] - boxes[b][0] })
	for i, f := range fates {
		fmt.Fprintf(w, `<g class="%s" fill="%s" transform="translate(%d %d)">`+"\n", f.class, f.color, plotLeft, plotTop)
		for _, b := range byFirst {
			if b.fate == fate(i) {
				p.drawBox(w, b, boxes[b])
			}
		}
		fmt.Fprintln(w, "</g>")
	}
}

func (p *picture) drawBox(w io.Writer, b box, indexes []int) {
	const roomForEdges = 6
	region, edge, others := &p.Dump.Regions[indexes[0]], "", ""
	if b.right-b.left >= roomForEdges && b.bottom-b.top >= roomForEdges {
		edge = ` stroke="white"`
	}
	if len(indexes) > 1 {
		others = fmt.Sprintf(", and %d more", len(indexes)-1)
	}
	fmt.Fprintf(w, `<rect x="%d" y="%d" width="%d" height="%d"%s><title>%s at %#x%s</title></rect>`+"\n",
		b.left, b.top, b.right-b.left, b.bottom-b.top, edge, svgText(p.Dump.Name(region).View()), region.Addr, others)
}

// svgText returns a name as text in SVG, in at most about 300 bytes.
func svgText(name string) string {
	const room = 300
	for longest := 160; ; longest /= 2 {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(diag.Escape(diag.Shorten(name, longest)))) // a Builder cannot fail
		if escaped.Len() <= room {
			return escaped.String()
		}
	}
}
