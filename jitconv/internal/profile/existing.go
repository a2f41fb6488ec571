package profile

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// fromProfile names the JIT addresses in a profile.
func fromProfile(ctx context.Context, in *files.Content, options Options) (*result, error) {
	p, err := parse(in)
	if err != nil {
		return nil, err
	}
	if options.Event != "" {
		var names []string
		for _, t := range p.SampleType {
			names = append(names, t.Type)
		}
		i, err := pick(names, options.Event)
		if err != nil {
			return nil, diag.InFile(in.Name, err)
		}
		p.DefaultSampleType = names[i]
	}
	tables, err := locate.OpenTables(ctx, options.Options.Options)
	if err != nil {
		return nil, err
	}
	defer tables.Files.Close()
	var outcomes map[*pprof.Location]outcome
	err = files.Guard(tables.Verify, func() error {
		outcomes = nameLocations(p, tables, newFunctions(p), !options.MergeVersions)
		return nil
	})
	if err != nil {
		return nil, err
	}
	r := &result{Profile: p, perm: in.Perm(), inputs: append(tables.Files.Contents(), in)}
	r.generated = slices.DeleteFunc(slices.Clone(p.Location), func(l *pprof.Location) bool { return outcomes[l] < uncertain })
	r.report = reportOn(countSamples(p, outcomes), tables, len(r.generated) == 0 && slices.ContainsFunc(p.Location, isBare))
	return r, nil
}

type outcome int

const (
	notJIT outcome = iota
	unnamed
	uncertain
	named
)

// nameLocations gives a function to each location that lacks one and is in a table.
func nameLocations(p *pprof.Profile, tables *locate.Tables, functions *functions, marks bool) map[*pprof.Location]outcome {
	outcomes := map[*pprof.Location]outcome{}
	var places []jitPlace
	for _, l := range p.Location {
		if !isBare(l) {
			if isGenerated(l) {
				outcomes[l] = named
			}
			continue
		}
		var mapping *perfdata.Mapping
		if l.Mapping != nil && l.Mapping.File != "" {
			mapping = &perfdata.Mapping{Path: l.Mapping.File}
		}
		code, doubtful := tables.At(l.Address, mapping)
		switch {
		case doubtful:
			outcomes[l] = uncertain
		case code.Region != nil:
			outcomes[l] = named
		case code.IsJIT():
			outcomes[l] = unnamed
		}
		if code.Region != nil {
			places = append(places, jitPlace{l, code.Source, code.Region, l.Address})
		}
	}
	functions.nameJIT(places, marks)
	return outcomes
}

func isBare(l *pprof.Location) bool {
	return !slices.ContainsFunc(l.Line, func(line pprof.Line) bool { return line.Function != nil && line.Function.Name != "" })
}

// isGenerated reports whether a location that has a name is in JIT code.
func isGenerated(l *pprof.Location) bool {
	if len(l.Line) != 1 {
		return false
	}
	if l.Mapping == nil || l.Mapping.File == "" {
		return runtimes.IsKnown(rawName(l.Line[0].Function))
	}
	return isCodeFile(l.Mapping.File) || perfdata.IsAnonymous(l.Mapping.File)
}

// isCodeFile reports whether a mapping holds JIT code that has been named.
func isCodeFile(file string) bool {
	return file == jitMapping || strings.HasPrefix(path.Base(file), "jitted-")
}

func rawName(f *pprof.Function) string { return cmp.Or(f.SystemName, f.Name) }

// countSamples counts the profile's samples as those of one process.
func countSamples(p *pprof.Profile, outcomes map[*pprof.Location]outcome) replay.Summary {
	counts := map[outcome]int{}
	for _, sample := range p.Sample {
		count := 1 // where the values are bytes or times
		if p.SampleType[0].Type == "samples" {
			count = int(sample.Value[0])
		}
		innermost := notJIT
		for _, l := range sample.Location {
			if innermost == notJIT || innermost == named && outcomes[l] == uncertain {
				innermost = outcomes[l]
			}
		}
		counts[innermost] += count
	}
	summary := replay.Summary{Process: new(procs.Process), Named: counts[named] + counts[uncertain], Uncertain: counts[uncertain], Unnamed: counts[unnamed]}
	summary.Samples = counts[notJIT] + summary.Named + summary.Unnamed
	return summary
}

func reportOn(summary replay.Summary, tables *locate.Tables, needsSymbols bool) *replay.Report {
	var warnings []diag.Warning
	summary.Symbols, warnings = tables.Outcome()
	add := func(kind diag.Kind, count int, state, cause string) {
		if count > 0 {
			summary.Causes = append(summary.Causes, cause)
			warnings = append(warnings, diag.NewWarning(kind, "", fmt.Sprintf("%d of the profile's samples are %s: %s", count, state, cause)))
		}
	}
	add(diag.KindUncertain, summary.Uncertain, "uncertain",
		"their addresses were reused or are in a JVM's snapshot, and a profile has no times; narrow the table with --start and --end, or start from perf.data")
	add(diag.KindUnnamed, summary.Unnamed, "unnamed", "their code is in none of the files given with --symbols")
	if needsSymbols && len(summary.Symbols) == 0 && len(warnings) == 0 {
		warnings = append(warnings, diag.NewWarning(diag.KindUnusedSymbols, "", "no address was named; give the process's dump or map with --symbols"))
	}
	return &replay.Report{Samples: summary.Samples, Processes: []replay.Summary{summary}, Warnings: warnings}
}
