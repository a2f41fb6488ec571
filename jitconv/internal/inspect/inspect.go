// Package inspect sums up what is in a dump.
package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Function is all the versions of one function.
type Function struct {
	Name     string
	Versions int
	// Overwrote is how many of their bytes earlier code had used.
	Overwrote uint64
}

// A Summary is what stands out in a dump.
type Summary struct {
	Runtime                     string
	Overwriters, MostRecompiled []Function
}

// Summarize reads all of a dump, and so also finds the faults in its line
// records. Its lists have up to top entries.
func Summarize(ctx context.Context, d *dump.Dump, top int) (*Summary, error) {
	byRawName, byName := map[string]*Function{}, map[string]*Function{}
	var functions []*Function
	var rows []dump.Line
	used := interval.NewSet()
	for i := range d.Regions {
		if i%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		region := &d.Regions[i]
		raw := d.Name(region).View()
		f := byRawName[raw]
		if f == nil {
			name := commonName(raw, d.Format)
			if f = byName[name]; f == nil {
				f = &Function{Name: name}
				byName[name], functions = f, append(functions, f)
			}
			byRawName[raw] = f
		}
		reused := region.Size
		used.Claim(region.Range(), func(fresh interval.Range) { reused -= fresh.Len() })
		f.Versions++
		f.Overwrote += min(reused, math.MaxUint64-f.Overwrote)
		if region.Detail != 0 && d.Format.Timed() {
			rows = d.Details.AppendLines(rows[:0], region)
		}
	}

	return &Summary{
		Runtime:        guessRuntime(d),
		Overwriters:    greatest(functions, top, func(f *Function) uint64 { return f.Overwrote }),
		MostRecompiled: greatest(functions, top, func(f *Function) uint64 { return uint64(f.Versions - 1) }),
	}, nil
}

// commonName returns one name for all versions of a function, and for no other.
func commonName(raw string, format dump.Format) string {
	if format == dump.ELF {
		raw = resolve.TrimMarks(raw)
	}
	return runtimes.Parse(raw).String()
}

// greatest returns the functions with the greatest scores above 0.
func greatest(functions []*Function, top int, score func(*Function) uint64) []Function {
	scored := slices.DeleteFunc(slices.Clone(functions), func(f *Function) bool { return score(f) == 0 })
	slices.SortStableFunc(scored, func(a, b *Function) int { return cmp.Compare(score(b), score(a)) })
	var best []Function
	for _, f := range scored[:min(top, len(scored))] {
		best = append(best, Function{strings.Clone(f.Name), f.Versions, f.Overwrote})
	}
	return best
}

func guessRuntime(d *dump.Dump) string {
	const sampleSize, longestName = 200, 500
	var sample []string
	for i := 0; i < len(d.Regions); i += len(d.Regions)/sampleSize + 1 {
		sample = append(sample, diag.Shorten(d.Name(&d.Regions[i]).View(), longestName))
	}
	return runtimes.GuessEngine(sample)
}
