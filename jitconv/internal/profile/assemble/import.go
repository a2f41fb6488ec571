package assemble

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// An importer turns a pprof profile into the model, and loses nothing of it.
type importer struct {
	profile   *profile.Profile
	mappings  map[*pprof.Mapping]*profile.Mapping
	functions map[importedFunction]*profile.Function
	// threads holds the index of each set of labels.
	threads map[string]int32
}

type importedFunction struct {
	*pprof.Function
	generated bool
	// isInBinary is set if its location has an address in a mapping.
	isInBinary bool
}

func importProfile(from *pprof.Profile) *profile.Profile {
	p := &profile.Profile{Header: importHeader(from), Samples: profile.NewSamples(len(from.SampleType), len(from.Sample))}
	im := &importer{
		profile: p, mappings: map[*pprof.Mapping]*profile.Mapping{},
		functions: map[importedFunction]*profile.Function{}, threads: map[string]int32{},
	}
	for _, m := range from.Mapping {
		im.mappings[m] = &profile.Mapping{
			Start: m.Start, Limit: m.Limit, Offset: m.Offset, File: m.File, BuildID: m.BuildID,
			HasFunctions: m.HasFunctions, HasFiles: m.HasFilenames, HasLines: m.HasLineNumbers, HasInlined: m.HasInlineFrames,
		}
		p.Mappings = append(p.Mappings, im.mappings[m])
	}
	frames := map[*pprof.Location]profile.FrameID{}
	for _, l := range from.Location {
		frames[l] = p.AddFrame(im.frameOf(l))
	}
	var stack []profile.FrameID
	for _, sample := range from.Sample {
		stack = stack[:0]
		for _, l := range sample.Location {
			stack = append(stack, frames[l])
		}
		copy(p.Samples.Add(profile.Sample{Thread: im.threadOf(sample), Stack: p.Stacks.Intern(stack)}), sample.Value)
	}
	return p
}

func importHeader(from *pprof.Profile) profile.Header {
	h := profile.Header{
		Shown: from.DefaultSampleType, Start: from.TimeNanos, Duration: from.DurationNanos, Period: from.Period,
		Comments: from.Comments, DropFrames: from.DropFrames, KeepFrames: from.KeepFrames, DocURL: from.DocURL,
	}
	for _, t := range from.SampleType {
		h.Values = append(h.Values, profile.Value{Name: t.Type, Unit: t.Unit})
	}
	if t := from.PeriodType; t != nil {
		h.PeriodType = profile.Value{Name: t.Type, Unit: t.Unit}
	}
	return h
}

func (im *importer) frameOf(l *pprof.Location) profile.Frame {
	frame := profile.Frame{Address: l.Address, Mapping: im.mappings[l.Mapping], Folded: l.IsFolded}
	generated, isInBinary := isGenerated(l), l.Mapping != nil && l.Address != 0
	for _, line := range l.Line {
		frame.Lines = append(frame.Lines, profile.Line{
			Function: im.functionOf(importedFunction{line.Function, generated, isInBinary}),
			File:     line.Function.Filename,
			Line:     int32(line.Line), Column: int32(line.Column), Start: int32(line.Function.StartLine),
		})
	}
	return frame
}

// isGenerated reports whether a location has a name, and is in JIT code.
func isGenerated(l *pprof.Location) bool {
	if len(l.Line) == 0 {
		return false
	}
	outermost := givenName(l.Line[len(l.Line)-1].Function)
	switch {
	case outermost.Shown == "":
		return false
	case l.Mapping == nil || l.Mapping.File == "":
		return runtimes.OfFunction(outermost.Raw()) != nil
	}
	return isCodeFile(l.Mapping.File) || perfdata.IsAnonymous(l.Mapping.File)
}

func givenName(f *pprof.Function) profile.Name {
	return profile.Name{Shown: f.Name, System: f.SystemName}
}

func (im *importer) functionOf(from importedFunction) *profile.Function {
	if f := im.functions[from]; f != nil {
		return f
	}
	f := profile.NewNative(givenName(from.Function), "", 0)
	if from.generated {
		f = profile.NewGenerated(f.Given, dump.Traits{})
	} else if engine := runtimes.EngineOfSource(from.Name, from.Filename, from.isInBinary); engine != "" {
		// A runtime's own profiler has named the function as its source does.
		f = profile.NewNative(f.Given, runtimes.LocalPath(from.Filename), int(from.StartLine))
		f.Runtime, f.Kind = engine, profile.Program
	}
	// An entry for lines from elsewhere has their file, and no start line. Python has no lines at all.
	isHome := from.StartLine > 0 || strings.HasPrefix(from.Name, "py::")
	if f.File == "" && isHome {
		f.File, f.Line = from.Filename, int(from.StartLine)
	}
	im.functions[from] = f
	return f
}

func (im *importer) threadOf(sample *pprof.Sample) int32 {
	labels := labelsOf(sample)
	thread := profile.Thread{Labels: labels}
	for _, l := range slices.Backward(labels) {
		switch l.Key {
		case profile.NameLabel:
			thread.Name = l.Text
		case profile.HostLabel:
			thread.Host = l.Text
		case profile.RecordingLabel:
			thread.Recording = l.Text
		case profile.PIDLabel:
			thread.PID = int(l.Number)
		case profile.TIDLabel:
			thread.TID = int(l.Number)
		}
	}
	return profile.Intern(im.threads, &im.profile.Threads, fmt.Sprintf("%#v", labels), thread)
}

func labelsOf(sample *pprof.Sample) (labels []profile.Label) {
	for _, key := range slices.Sorted(maps.Keys(sample.Label)) {
		for _, text := range sample.Label[key] {
			labels = append(labels, profile.Label{Key: key, Text: text})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(sample.NumLabel)) {
		for i, number := range sample.NumLabel[key] {
			label := profile.Label{Key: key, Number: number}
			if units := sample.NumUnit[key]; i < len(units) {
				label.Unit = units[i]
			}
			labels = append(labels, label)
		}
	}
	return labels
}
