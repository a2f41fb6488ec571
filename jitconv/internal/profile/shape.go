package profile

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	pprof "github.com/google/pprof/profile"
	"github.com/xrash/smetrics"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Shape says how to make a profile easier to read. The zero value changes nothing.
type Shape struct {
	SourceMaps, MergeVersions, OnlyJIT bool
	// From, if set, matches the functions at which stacks start.
	From *regexp.Regexp
}

func (r *result) shape(ctx context.Context, s Shape) error {
	r.generated = slices.DeleteFunc(r.generated, func(l *pprof.Location) bool { return len(l.Line) != 1 || l.Line[0].Function == nil })
	var own map[*pprof.Location]bool
	if s.OnlyJIT { // while names still tell their runtime
		own = ownLocations(r.generated)
	}
	if s.SourceMaps {
		r.report.Warnings = append(r.report.Warnings, applySourceMaps(ctx, r.Profile, r.generated)...)
	}
	if s.MergeVersions {
		mergeVersions(r.Profile, r.generated)
	}
	if s.From != nil {
		r.unpack()
		if err := startFrom(r.Profile, s.From); err != nil {
			return err
		}
	}
	if s.OnlyJIT {
		r.unpack()
		keepOnly(r.Profile, own)
	}
	if s.From != nil || s.OnlyJIT {
		dropUnusedLocations(r.Profile)
	}
	if s != (Shape{}) {
		dropUnusedFunctions(r.Profile)
	}
	return ctx.Err()
}

// OwnLocations returns those of a named profile that lie in the program's own functions.
func OwnLocations(p *pprof.Profile) map[*pprof.Location]bool {
	return ownLocations(slices.DeleteFunc(slices.Clone(p.Location), func(l *pprof.Location) bool { return !isGenerated(l) }))
}

func ownLocations(generated []*pprof.Location) map[*pprof.Location]bool {
	var names []string
	index := map[*pprof.Function]int{}
	for _, l := range generated {
		if _, known := index[l.Line[0].Function]; !known {
			index[l.Line[0].Function], names = len(names), append(names, rawName(l.Line[0].Function))
		}
	}
	isOwn, own := runtimes.OwnCode(names), map[*pprof.Location]bool{}
	for _, l := range generated {
		own[l] = isOwn[index[l.Line[0].Function]]
	}
	return own
}

// keepOnly removes all other frames, so their time goes to their callers. A sample with
// none left keeps a frame for its thread, so that totals stay true.
func keepOnly(p *pprof.Profile, kept map[*pprof.Location]bool) {
	functions, threads, lastID := newFunctions(p), map[string]*pprof.Location{}, lastLocationID(p)
	for _, sample := range p.Sample {
		sample.Location = slices.DeleteFunc(sample.Location, func(l *pprof.Location) bool { return !kept[l] })
		if len(sample.Location) > 0 {
			continue
		}
		name := "[native code]"
		if comm := sample.Label["comm"]; len(comm) > 0 {
			name = "[thread " + comm[0] + "]"
		}
		if threads[name] == nil {
			lastID++
			threads[name] = &pprof.Location{ID: lastID, Line: []pprof.Line{{Function: functions.add(name, "", "", 0)}}}
			p.Location = append(p.Location, threads[name])
		}
		sample.Location = []*pprof.Location{threads[name]}
	}
}

func lastLocationID(p *pprof.Profile) (id uint64) {
	for _, l := range p.Location {
		id = max(id, l.ID)
	}
	return id
}

// startFrom cuts each stack at the outermost function that matches, and drops the others.
func startFrom(p *pprof.Profile, pattern *regexp.Regexp) error {
	matches := map[*pprof.Function]bool{}
	for _, f := range p.Function {
		matches[f] = pattern.MatchString(f.Name)
	}
	// A match may be inlined, and then its location loses the functions around it.
	roots, lastID := map[*pprof.Location]*pprof.Location{}, lastLocationID(p)
	for _, l := range p.Location {
		end := len(l.Line)
		for end > 0 && !matches[l.Line[end-1].Function] {
			end--
		}
		if end > 0 && end == len(l.Line) {
			roots[l] = l
		} else if end > 0 {
			lastID++
			roots[l] = &pprof.Location{ID: lastID, Mapping: l.Mapping, Address: l.Address, Line: l.Line[:end]}
			p.Location = append(p.Location, roots[l])
		}
	}
	var kept []*pprof.Sample
	for _, sample := range p.Sample {
		for i, l := range slices.Backward(sample.Location) {
			if roots[l] != nil {
				sample.Location = append(sample.Location[:i], roots[l])
				kept = append(kept, sample)
				break
			}
		}
	}
	if len(kept) == 0 {
		dropUnusedLocations(p)
		dropUnusedFunctions(p)
		return diag.Errorf(diag.ErrNoSymbols, "no function on a stack matches %q%s", pattern, suggest(p.Function, pattern.String()))
	}
	p.Sample = kept
	return nil
}

// suggest lists the functions whose names come nearest to what the user has typed.
func suggest(functions []*pprof.Function, typed string) string {
	const shown, longest = 3, 100
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	wanted := strings.FieldsFunc(strings.ToLower(diag.Shorten(typed, longest)), isSeparator)
	scores := map[string]float64{}
	for _, f := range functions {
		name := diag.Escape(diag.Shorten(f.Name, longest))
		scores[name] = 0
		for _, part := range wanted {
			best := 0.0
			for _, word := range strings.FieldsFunc(strings.ToLower(name), isSeparator) {
				best = max(best, smetrics.Jaro(part, word))
			}
			scores[name] += best * float64(len(part))
		}
	}
	names := slices.SortedFunc(maps.Keys(scores), func(a, b string) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), len(a)-len(b), strings.Compare(a, b))
	})
	if len(names) == 0 {
		return ""
	}
	return "; the nearest are " + strings.Join(names[:min(shown, len(names))], ", ")
}

func dropUnusedLocations(p *pprof.Profile) {
	used := map[*pprof.Location]bool{}
	for _, sample := range p.Sample {
		for _, l := range sample.Location {
			used[l] = true
		}
	}
	p.Location = slices.DeleteFunc(p.Location, func(l *pprof.Location) bool { return !used[l] })
}

func dropUnusedFunctions(p *pprof.Profile) {
	used := make(map[*pprof.Function]bool, len(p.Function))
	for _, l := range p.Location {
		for _, line := range l.Line {
			used[line.Function] = true
		}
	}
	p.Function = slices.DeleteFunc(p.Function, func(f *pprof.Function) bool { return !used[f] })
}
