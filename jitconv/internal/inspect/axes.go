package inspect

import (
	"fmt"
	"io"
	"math"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// An addressAxis runs upwards, through the clusters of code. The gaps between them are folded away.
type addressAxis []band

// A band is a cluster, and the rows of pixels that it gets.
type band struct {
	interval.Range
	regions        int
	bottom, height float64
}

const (
	maxBands = 10
	foldSize = 14
)

func newAddressAxis(regions []dump.Region) (axis addressAxis) {
	const smallestFold = 16 << 10
	order := new(bulk.Sorter).Order(len(regions), func(i int) uint64 { return regions[i].Addr })
	for _, r := range order {
		if len(axis) == 0 || r.Key-min(r.Key, axis[len(axis)-1].Hi) >= smallestFold {
			axis = append(axis, band{Range: interval.Range{Lo: r.Key}})
		}
		last := &axis[len(axis)-1]
		last.Hi = max(last.Hi, regions[r.Value].Range().Hi)
		last.regions++
	}
	axis = axis.withWidestFolds()

	// A small, busy cluster must not vanish beside a large, quiet one.
	weight := func(b band) float64 { return math.Sqrt(float64(b.regions)) }
	const least = 26 // pixels, for its two labels
	total, spare := 0.0, float64(plotHeight-foldSize*(len(axis)-1)-least*len(axis))
	for _, b := range axis {
		total += weight(b)
	}
	bottom := float64(plotHeight)
	for i := range axis {
		axis[i].bottom, axis[i].height = bottom, least+spare*weight(axis[i])/total
		bottom -= axis[i].height + foldSize
	}
	return axis
}

// withWidestFolds joins clusters across all but the widest gaps.
func (a addressAxis) withWidestFolds() addressAxis {
	var gaps []uint64
	for i := 1; i < len(a); i++ {
		gaps = append(gaps, a[i].Lo-a[i-1].Hi)
	}
	if len(gaps) < maxBands {
		return a
	}
	slices.Sort(gaps)
	joined, widestJoined := a[:1], gaps[len(gaps)-maxBands]
	for _, b := range a[1:] {
		if last := &joined[len(joined)-1]; b.Lo-last.Hi <= widestJoined {
			last.Hi, last.regions = b.Hi, last.regions+b.regions
		} else {
			joined = append(joined, b)
		}
	}
	return joined
}

// y returns the row of an address that lies in a cluster, or at its end.
func (a addressAxis) y(addr uint64) float64 {
	b := a[sort.Search(len(a)-1, func(i int) bool { return a[i].Hi >= addr })]
	return b.bottom - b.height*float64(addr-b.Lo)/float64(b.Len())
}

func (a addressAxis) draw(w io.Writer) {
	label := func(y float64, addr uint64) {
		fmt.Fprintf(w, `<text x="%d" y="%.0f" text-anchor="end" font-family="monospace" font-size="11">%#x</text>`+"\n", plotLeft-6, plotTop+y, addr)
	}
	for i, b := range a {
		fmt.Fprintf(w, `<rect x="%d" y="%.0f" width="%d" height="%.0f" fill="#f4f5f7" stroke="#c8ccd2"/>`+"\n", plotLeft, plotTop+b.bottom-b.height, plotWidth, b.height)
		label(b.bottom-1, b.Lo)
		label(b.bottom-b.height+10, b.Hi)
		if i > 0 {
			fmt.Fprintf(w, `<text x="%d" y="%.0f" text-anchor="middle" font-size="10" fill="#70757c">%s without code</text>`+"\n",
				plotLeft+plotWidth/2, plotTop+b.bottom+foldSize-3, diag.ByteSize(b.Lo-a[i-1].Hi))
		}
	}
	fmt.Fprintf(w, `<text transform="translate(18 %d) rotate(-90)" text-anchor="middle">address</text>`+"\n", plotTop+plotHeight/2)
}

func drawTimeAxis(w io.Writer, d *dump.Dump) {
	const ticks, axisY = 8, plotTop + plotHeight
	span, title := float64(len(d.Regions)), "entries, in the order of the file, which has no times"
	if hasTimes(d) {
		span, title = duration(d)/dump.Second, "seconds from the first record"
	}
	// The step is 1, 2 or 5 times a power of ten.
	step := math.Pow(10, math.Floor(math.Log10(span/ticks)))
	for _, factor := range []float64{2, 2.5, 2} {
		if span/step > ticks {
			step *= factor
		}
	}
	if !hasTimes(d) {
		step = max(step, 1) // there are no half entries
	}
	for tick := 0.0; tick*step <= span; tick++ {
		x := plotLeft + tick*step/span*plotWidth
		fmt.Fprintf(w, `<path d="M%.0f %dv6" stroke="black"/><text x="%.0[1]f" y="%[3]d" text-anchor="middle">%.7[4]g</text>`+"\n", x, axisY, axisY+20, tick*step)
	}
	fmt.Fprintf(w, `<text x="%d" y="%d" text-anchor="middle">%s</text>`+"\n", plotLeft+plotWidth/2, axisY+42, title)
}
