package profile

import (
	"context"
	"fmt"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// fromProfile names the JIT addresses in a profile.
func fromProfile(ctx context.Context, in *files.Content, options Options, write writeFunc) (*replay.Report, error) {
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
	defer tables.Close()
	var outcomes map[*pprof.Location]outcome
	err = files.Guard(tables.Verify, func() error {
		outcomes = nameLocations(p, tables, newFunctions(p, options.MergeVersions))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return reportOn(countSamples(p, outcomes), tables), write(p, in.Perm(), append(tables.Contents(), in))
}

type outcome int

const (
	notJIT outcome = iota
	unnamed
	uncertain
	named
)

// nameLocations gives a function to each location that lacks one and is in a table.
func nameLocations(p *pprof.Profile, tables *locate.Tables, functions *functions) map[*pprof.Location]outcome {
	outcomes := map[*pprof.Location]outcome{}
	hasName := func(line pprof.Line) bool { return line.Function != nil && line.Function.Name != "" }
	for _, l := range p.Location {
		if slices.ContainsFunc(l.Line, hasName) {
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
			l.Line = functions.jitLine(code.Source.Dump, code.Region, l.Address)
		}
	}
	return outcomes
}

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

func reportOn(summary replay.Summary, tables *locate.Tables) *replay.Report {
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
	if len(summary.Symbols) == 0 && len(warnings) == 0 {
		warnings = append(warnings, diag.NewWarning(diag.KindUnusedSymbols, "", "no address was named; give the process's dump or map with --symbols"))
	}
	return &replay.Report{Samples: summary.Samples, Processes: []replay.Summary{summary}, Warnings: warnings}
}
