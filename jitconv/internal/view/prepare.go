package view

import (
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// Prepare readies a profile's names for showing. Call it before all else here.
func Prepare(p *profile.Profile) {
	// Another tool's profile may hold any bytes.
	p.Shown = diag.Escape(p.Shown)
	for _, m := range p.Mappings {
		m.File, m.BuildID = diag.Escape(m.File), diag.Escape(m.BuildID)
	}
	for i, v := range p.Values {
		p.Values[i] = profile.Value{Name: diag.Escape(v.Name), Unit: diag.Escape(v.Unit)}
	}
	for line := range p.Lines {
		line.File = diag.Escape(line.File)
	}
	p.DocURL, p.Comments = "", nil
	p.NameBareFrames()
	prune(p)
	labels := labelNamesakes(p)
	p.Respell(func(f *profile.Function) profile.Name {
		name := p.NameOf(f)
		if label := labels[name.Shown][f.File]; label != "" {
			name.Shown += " (" + label + ")"
		}
		return profile.Name{Shown: diag.Escape(name.Shown), System: diag.Escape(name.System)}
	})
}

// labelNamesakes returns, by name and file, a label for each function that shares its name
// with one in another file. pprof would show them as one.
func labelNamesakes(p *profile.Profile) map[string]map[string]string {
	functions := p.Functions()
	homes := make(map[string][]string, len(functions))
	for _, f := range functions {
		if name := p.NameOf(f).Shown; f.File != "" {
			homes[name] = append(homes[name], f.File)
		}
	}
	labels := map[string]map[string]string{}
	for name, files := range homes {
		slices.Sort(files)
		if files = slices.Compact(files); len(files) > 1 {
			labels[name] = shortLabels(files)
		}
	}
	return labels
}

// shortLabels returns, for each path, as little of its end as tells it from the others.
func shortLabels(paths []string) map[string]string {
	endings, count := map[string][]string{}, map[string]int{}
	for _, file := range paths {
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
	for _, file := range paths {
		labels[file] = file
		if i := slices.IndexFunc(endings[file], func(ending string) bool { return count[ending] == 1 }); i >= 0 {
			labels[file] = endings[file][i]
		}
	}
	return labels
}

// byFunction returns a profile with only what a view of functions needs. Samples that
// differ only in lines, addresses or threads become one, which saves pprof the work.
func byFunction(p *profile.Profile) *profile.Profile {
	small := &profile.Profile{
		Header: p.Header, Mappings: p.Mappings[:min(len(p.Mappings), 1)], Names: p.Names,
		Threads: []profile.Thread{{}, new(profile.Thread).AsBase()}, Samples: profile.NewSamples(len(p.Values), 0),
	}
	byName := map[string]profile.FrameID{}
	// functionsAt holds the new frames for each old one.
	functionsAt := make([][]profile.FrameID, len(p.Frames))
	for i, f := range p.Frames {
		for _, line := range f.Lines {
			name := p.NameOf(line.Function).Shown
			if byName[name] == 0 {
				byName[name] = small.AddFrame(profile.Frame{Lines: []profile.Line{{Function: line.Function, File: line.File}}})
			}
			functionsAt[i] = append(functionsAt[i], byName[name])
		}
	}
	var frames, functions []profile.FrameID
	for i, sample := range p.Samples.List {
		frames, functions = p.Stacks.Append(frames[:0], sample.Stack), functions[:0]
		for _, id := range frames {
			functions = append(functions, functionsAt[id-1]...)
		}
		var thread int32
		if p.Threads[sample.Thread].IsBase() {
			thread = 1
		}
		small.Samples.AddTo(thread, small.Stacks.Intern(functions), p.Samples.Values(i))
	}
	return small
}
