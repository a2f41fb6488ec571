package view

import (
	"path"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Parse reads a profile, and readies its names for showing.
func Parse(data []byte) (*pprof.Profile, error) {
	p, err := pprof.ParseData(data)
	if err != nil {
		return nil, err
	}
	// Another tool's profile may hold any bytes.
	for _, f := range p.Function {
		f.Name, f.SystemName, f.Filename = diag.Escape(f.Name), diag.Escape(f.SystemName), diag.Escape(f.Filename)
	}
	for _, m := range p.Mapping {
		m.File, m.BuildID = diag.Escape(m.File), diag.Escape(m.BuildID)
	}
	for _, t := range p.SampleType {
		t.Type, t.Unit = diag.Escape(t.Type), diag.Escape(t.Unit)
	}
	for i := range p.Comments {
		p.Comments[i] = diag.Escape(p.Comments[i])
	}
	p.DefaultSampleType, p.DocURL = diag.Escape(p.DefaultSampleType), ""
	separateNamesakes(p)
	nameBareLocations(p)
	return p, nil
}

// separateNamesakes adds its file to each function that shares its name with one in
// another file. pprof would show them as one.
func separateNamesakes(p *pprof.Profile) {
	homes, files := make([]string, len(p.Function)), map[string]map[string]bool{}
	for i, f := range p.Function {
		if homes[i] = homeOf(f); homes[i] == "" {
			continue
		}
		if files[f.Name] == nil {
			files[f.Name] = map[string]bool{}
		}
		files[f.Name][homes[i]] = true
	}
	labels := map[string]map[string]string{}
	for name, paths := range files {
		if len(paths) > 1 {
			labels[name] = shortLabels(paths)
		}
	}
	for i, f := range p.Function {
		if label := labels[f.Name][homes[i]]; label != "" {
			f.Name += " (" + label + ")"
		}
	}
}

// homeOf returns the file that defines a function, or "" if that is not known.
func homeOf(f *pprof.Function) string {
	if system := runtimes.Parse(f.SystemName); system.Column > 0 {
		return system.File
	}
	// An entry for inlined lines has their file, and no start line.
	if f.StartLine > 0 || strings.HasPrefix(f.Name, "py::") {
		return f.Filename
	}
	return ""
}

// shortLabels returns, for each path, as little of its end as tells it from the others.
func shortLabels(paths map[string]bool) map[string]string {
	endings, count := map[string][]string{}, map[string]int{}
	for file := range paths {
		stem := strings.TrimSuffix(file, path.Ext(file))
		stem = strings.TrimSuffix(strings.TrimSuffix(stem, "/index"), "/__init__")
		for at := len(stem) - 1; at >= 0; at-- {
			if at == 0 || stem[at-1] == '/' {
				endings[file] = append(endings[file], stem[at:])
				count[stem[at:]]++
			}
		}
	}
	labels := map[string]string{}
	for file := range paths {
		labels[file] = file
		if i := slices.IndexFunc(endings[file], func(ending string) bool { return count[ending] == 1 }); i >= 0 {
			labels[file] = endings[file][i]
		}
	}
	return labels
}

// nameBareLocations names each frame without a function for its file. The flame graph
// would leave it out.
func nameBareLocations(p *pprof.Profile) {
	var lastID uint64
	for _, f := range p.Function {
		lastID = max(lastID, f.ID)
	}
	byName := map[string]*pprof.Function{}
	for _, l := range p.Location {
		l.Line = slices.DeleteFunc(l.Line, func(line pprof.Line) bool { return line.Function.Name == "" })
		if len(l.Line) > 0 {
			continue
		}
		name := profile.BareName(l)
		if byName[name] == nil {
			lastID++
			byName[name] = &pprof.Function{ID: lastID, Name: name}
			p.Function = append(p.Function, byName[name])
		}
		l.Line = []pprof.Line{{Function: byName[name]}}
	}
}

// forReport returns a profile with only what a view of functions needs. Samples that
// differ only in lines, addresses or labels become one, so pages stay small.
func forReport(p *pprof.Profile) *pprof.Profile {
	small := &pprof.Profile{
		SampleType: p.SampleType, DefaultSampleType: p.DefaultSampleType, PeriodType: p.PeriodType, Period: p.Period,
		TimeNanos: p.TimeNanos, DurationNanos: p.DurationNanos, Mapping: p.Mapping[:min(len(p.Mapping), 1)],
	}
	byName := map[string]*pprof.Location{}
	frames := make(map[*pprof.Location][]*pprof.Location, len(p.Location))
	for _, l := range p.Location {
		for _, line := range l.Line {
			name := line.Function.Name
			if byName[name] == nil {
				id := uint64(len(byName) + 1)
				f := &pprof.Function{ID: id, Name: name, Filename: line.Function.Filename}
				byName[name] = &pprof.Location{ID: id, Line: []pprof.Line{{Function: f}}}
				small.Function, small.Location = append(small.Function, f), append(small.Location, byName[name])
			}
			frames[l] = append(frames[l], byName[name])
		}
	}
	var stack []*pprof.Location
	var merged merger
	for _, sample := range p.Sample {
		stack = stack[:0]
		for _, l := range sample.Location {
			stack = append(stack, frames[l]...)
		}
		merged.add(stack, sample.Value)
	}
	small.Sample = merged.samples
	return small
}
