package v8log

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A match is the loads of a dump that a log describes.
type match struct {
	// loadOf holds the index of the dump's region for each of the log's, or -1.
	loadOf []int
	// shift is what the dump's clock is ahead of the log's.
	shift int64
}

// Runtimes write the two records of one piece of code right after one another. Most are
// within usualDelay, but a thread may be held up between them.
const (
	usualDelay   = 2 * time.Millisecond
	longestDelay = 2 * time.Second
)

// twins are the regions of a dump and of a log that have one address, size and name, in time order.
type twins struct{ loads, entries []int }

// twinsOf groups the log's regions with those of the dump that they could be.
func twinsOf(d, logged *dump.Dump) []*twins {
	type key struct {
		interval.Range
		name dump.Text
	}
	keyOf := func(in *dump.Dump, r *dump.Region) key {
		// The dump cuts long names, and spells those of WebAssembly and of patterns in its own way.
		const compared = 256
		name := in.Name(r)
		if !runtimes.IsV8Script(name.View()) {
			name = ""
		}
		return key{r.Range(), name[:min(len(name), compared)]}
	}
	byKey := make(map[key]*twins, len(logged.Regions))
	for i := range logged.Regions {
		k := keyOf(logged, &logged.Regions[i])
		if byKey[k] == nil {
			byKey[k] = new(twins)
		}
		byKey[k].entries = append(byKey[k].entries, i)
	}
	for i := range d.Regions {
		if group := byKey[keyOf(d, &d.Regions[i])]; group != nil {
			group.loads = append(group.loads, i)
		}
	}
	return slices.Collect(maps.Values(byKey))
}

// matchLog returns nil if the log is not from the run that wrote the dump.
func matchLog(d, logged *dump.Dump) *match {
	groups := twinsOf(d, logged)
	shift, isSteady := shiftOf(d, logged, groups)
	if !isSteady {
		return nil
	}
	m := &match{loadOf: slices.Repeat([]int{-1}, len(logged.Regions)), shift: shift}
	loadTime := func(i int) int64 { return int64(d.Regions[i].Time) }
	entryTime := func(i int) int64 { return int64(logged.Regions[i].Time) + shift }
	// A function may be compiled again at the same address, with other calls inlined. So
	// an entry and a load belong together only if each is the nearest to the other.
	for _, group := range groups {
		for i := 0; i < len(group.entries) && len(group.loads) > 0; i++ {
			entry := group.entries[i]
			load := nearest(group.loads, loadTime, entryTime(entry))
			isNear := time.Duration(loadTime(load)-entryTime(entry)).Abs() <= longestDelay
			if isNear && nearest(group.entries, entryTime, loadTime(load)) == entry {
				m.loadOf[entry] = load
			}
		}
	}
	// Two runs of a program may have some code in common, such as the builtins, but not most functions.
	due, matched := 0, 0
	for i := range logged.Regions {
		if logged.Regions[i].Detail != 0 && entryTime(i) <= int64(d.Last) {
			due++
			matched += min(m.loadOf[i]+1, 1)
		}
	}
	if 2*matched < due {
		return nil
	}
	return m
}

// shiftOf returns the usual distance between the two records of one piece of code, and whether most have it.
func shiftOf(d, logged *dump.Dump, groups []*twins) (shift int64, isSteady bool) {
	var distances []int64
	for _, group := range groups {
		for i := 0; i < len(group.loads) && len(group.loads) == len(group.entries); i++ {
			distances = append(distances, int64(d.Regions[group.loads[i]].Time-logged.Regions[group.entries[i]].Time))
		}
	}
	if len(distances) == 0 {
		return 0, false
	}
	slices.Sort(distances)
	shift = distances[len(distances)/2]
	steady := 0
	for _, distance := range distances {
		if time.Duration(distance-shift).Abs() <= usualDelay {
			steady++
		}
	}
	return shift, 2*steady >= len(distances)
}

// nearest returns the index whose time is closest to t. The indexes are in time order.
func nearest(indexes []int, timeOf func(int) int64, t int64) int {
	after := sort.Search(len(indexes), func(i int) bool { return timeOf(indexes[i]) >= t })
	if after == len(indexes) || after > 0 && t-timeOf(indexes[after-1]) < timeOf(indexes[after])-t {
		return indexes[after-1]
	}
	return indexes[after]
}
