// Package inspect sums up what is in a dump.
package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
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
	// Most functions have one version and overwrite nothing. Sorting hashes of the
	// names finds the others without a map of them all.
	byName, overwrote := bulk.Items(len(d.Regions)), bulk.Make[uint64](len(d.Regions), len(d.Regions))
	var err error
	bulk.Both(len(d.Regions) >= bulk.Many, func() { err = readRegions(ctx, d, overwrote) }, func() {
		for i := 0; i < len(byName) && (i%checkEvery != 0 || ctx.Err() == nil); i++ {
			f := commonName(d, i)
			byName[i] = bulk.Item{Key: xxh3.HashStringSeed(f.Name, xxh3.HashStringSeed(f.File, uint64(f.Line))), Value: uint64(i)}
		}
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	new(bulk.Sorter).Sort(byName)

	overwriters, recompiled := ranking{size: top}, ranking{size: top}
	for versions := range bulk.Runs(byName) {
		f := candidate{first: int(versions[0].Value), versions: len(versions)}
		for _, v := range versions {
			f.overwrote += min(overwrote[v.Value], math.MaxUint64-f.overwrote)
		}
		overwriters.offer(f, f.overwrote)
		recompiled.offer(f, uint64(f.versions-1))
	}
	return &Summary{Runtime: guessRuntime(d), Overwriters: overwriters.functions(d), MostRecompiled: recompiled.functions(d)}, nil
}

const checkEvery = 4096

// readRegions decodes each region's lines, and notes how many of its bytes earlier code had used.
func readRegions(ctx context.Context, d *dump.Dump, overwrote []uint64) error {
	var rows []dump.Line
	used := interval.NewSet()
	for i := range d.Regions {
		if i%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		region := &d.Regions[i]
		overwrote[i] = region.Size
		used.Claim(region.Range(), func(fresh interval.Range) { overwrote[i] -= fresh.Len() })
		if region.Detail != 0 && d.Format.Timed() {
			rows = d.Details.AppendLines(rows[:0], region)
		}
	}
	return nil
}

// commonName returns what all versions of region i's function have in common.
func commonName(d *dump.Dump, i int) runtimes.Function {
	raw := d.Name(&d.Regions[i]).View()
	if d.Format == dump.ELF {
		raw = resolve.TrimMarks(raw)
	}
	return runtimes.Parse(raw)
}

// A candidate is a function, known by the index of its first region.
type candidate struct {
	first, versions  int
	overwrote, score uint64
}

// A ranking keeps the candidates with the greatest scores above 0. The earlier wins a tie.
type ranking struct {
	size int
	best []candidate
}

func (r *ranking) offer(c candidate, score uint64) {
	if score == 0 || len(r.best) == r.size && score < r.best[r.size-1].score {
		return
	}
	c.score = score
	at, _ := slices.BinarySearchFunc(r.best, c, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.score, a.score), a.first-b.first) })
	r.best = slices.Insert(r.best, at, c)
	r.best = r.best[:min(len(r.best), r.size)]
}

func (r *ranking) functions(d *dump.Dump) (functions []Function) {
	for _, c := range r.best {
		functions = append(functions, Function{strings.Clone(commonName(d, c.first).String()), c.versions, c.overwrote})
	}
	return functions
}

func guessRuntime(d *dump.Dump) string {
	const sampleSize, longestName = 200, 500
	var sample []string
	for i := 0; i < len(d.Regions); i += len(d.Regions)/sampleSize + 1 {
		sample = append(sample, diag.Shorten(d.Name(&d.Regions[i]).View(), longestName))
	}
	return runtimes.GuessEngine(sample)
}
