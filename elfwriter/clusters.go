package elfwriter

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

const (
	pageSize = 4096
	// maxClusters keeps readers fast: perf scans the segments for each
	// symbol, and addr2line the sections for each address.
	maxClusters = 1024
	// maxHoles bounds the apparent size that a file has beyond its code.
	maxHoles = 1 << 30
	// maxZeros bounds the disk space spent on padding, beyond the code's own.
	maxZeros = 128 << 20
)

// A cluster is a run of functions that share a section and a segment.
type cluster struct {
	first, end int    // function indexes
	lo, hi     uint64 // addresses
	code       uint64 // bytes of code
	zeros      uint64 // at most this much padding shares pages with the code
	unbacked   bool
}

func (c *cluster) holes() uint64 { return c.hi - c.lo - c.code }

// surveyFunctions checks the contract of [Source]. It returns the total length of the names,
// and the gaps of a page or more.
func surveyFunctions(src Source, enc encoder) (nameBytes uint64, gaps []uint64, err error) {
	var name []byte
	var previousEnd uint64
	for i := range src.Len() {
		addr, size := src.Extent(i)
		name = src.AppendName(name[:0], i)
		var problem string
		switch {
		case size == 0:
			problem = "has size 0"
		case addr > enc.maxWord() || size > enc.maxWord()-addr:
			problem = "does not fit the target's address space"
		case addr < previousEnd:
			problem = "starts before the end of the previous one"
		case uint64(len(src.Code(i))) > size:
			problem = "has more code than its size"
		case bytes.IndexByte(name, 0) >= 0:
			problem = "has a NUL in its name"
		}
		if problem != "" {
			return 0, nil, fmt.Errorf("function %q at %#x %s", name, addr, problem)
		}
		if i > 0 && addr-previousEnd >= pageSize {
			gaps = append(gaps, addr-previousEnd)
		}
		nameBytes += uint64(len(name))
		previousEnd = addr + size
	}
	return nameBytes, gaps, nil
}

// widestGaps returns the narrowest gap that may still part two clusters, and
// how many gaps of exactly that width may do so.
func widestGaps(gaps []uint64) (width uint64, ties int) {
	if len(gaps) < maxClusters {
		return pageSize, len(gaps)
	}
	slices.Sort(gaps)
	widest := gaps[len(gaps)-(maxClusters-1):]
	ties, _ = slices.BinarySearch(widest, widest[0]+1)
	return widest[0], ties
}

// findClusters groups the functions as the layout asks.
func findClusters(src Source, layout Layout, hollowBase uint64, gaps []uint64) []cluster {
	width, ties := widestGaps(gaps)
	parts := func(gap uint64) bool {
		if layout != Scattered || gap < width || gap == width && ties == 0 {
			return false
		}
		if gap == width {
			ties--
		}
		return true
	}

	var clusters []cluster
	var c *cluster
	var codeEnd uint64
	for i := range src.Len() {
		addr, size := src.Extent(i)
		hollow := layout == Image && addr >= hollowBase
		if c == nil || parts(addr-c.hi) || hollow && !c.unbacked {
			clusters = append(clusters, cluster{first: i, lo: addr, unbacked: hollow})
			c, codeEnd = &clusters[len(clusters)-1], addr
		}
		c.end, c.hi = i+1, addr+size
		if n := uint64(len(src.Code(i))); n > 0 {
			c.code += n
			c.zeros += min(addr-codeEnd, pageSize)
			codeEnd = addr + n
		}
	}
	if layout == Scattered {
		enforceLimits(clusters)
	}
	return clusters
}

// enforceLimits takes the bytes from the most wasteful clusters.
func enforceLimits(clusters []cluster) {
	byWaste := make([]*cluster, len(clusters))
	for i := range clusters {
		byWaste[i] = &clusters[i]
	}
	slices.SortStableFunc(byWaste, func(a, b *cluster) int { return cmp.Compare(a.holes(), b.holes()) })

	var holes, zeros, code uint64
	for _, c := range byWaste {
		if c.holes() > maxHoles-holes || zeros+c.zeros > maxZeros+code+c.code {
			c.unbacked = true
			continue
		}
		holes, zeros, code = holes+c.holes(), zeros+c.zeros, code+c.code
	}
}
