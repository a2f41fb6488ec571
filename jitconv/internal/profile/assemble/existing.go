package assemble

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// fromProfile names the JIT addresses in a profile.
func fromProfile(ctx context.Context, in *files.Content, options Options) (*Result, error) {
	parsed, err := Parse(in)
	if err != nil {
		return nil, err
	}
	if len(parsed.SampleType) == 0 {
		return nil, diag.InFile(in.Name, diag.Errorf(diag.ErrFormat, "the profile has no sample types, so it holds no values"))
	}
	p := importProfile(parsed)
	warnings, err := selectValue(p, options)
	if err = cmp.Or(err, selectThreads(p, &options.Selection)); err != nil {
		return nil, diag.InFile(in.Name, err)
	}
	tables, err := locate.OpenTables(ctx, options.Options.Options)
	if err != nil {
		return nil, err
	}
	defer tables.Files.Close()
	var outcomes []outcome
	err = files.Guard(tables.Verify, func() error {
		outcomes = nameFrames(p, tables)
		return nil
	})
	if err != nil {
		return nil, err
	}
	hasNames := slices.Contains(outcomes, named) || slices.Contains(outcomes, uncertain)
	hasBare := slices.ContainsFunc(p.Frames, func(f profile.Frame) bool { return f.IsBare() })
	report := reportOn(countSamples(p, outcomes), tables, hasBare && !hasNames)
	report.Input, report.Warnings = in.Name, append(report.Warnings, warnings...)
	return &Result{Profile: p, Report: report, Inputs: append(tables.Files.Contents(), in), Perm: in.Perm()}, nil
}

// selectThreads drops the samples of all others.
func selectThreads(p *profile.Profile, selection *replay.Selection) error {
	if selection.IsAll() {
		return nil
	}
	if selection.HasTimes() {
		return diag.Errorf(diag.ErrNoTimes, "a pprof profile has no times to select by; give the recording that it was made from")
	}
	p.EditStacks(func(t *profile.Thread, frames []profile.FrameID) ([]profile.FrameID, bool) {
		return frames, selection.HasThread(t.PID, t.TID)
	})
	if len(p.Samples.List) == 0 {
		return diag.Errorf(diag.ErrNoMatch, "no sample has such a pid and tid among its labels")
	}
	return nil
}

type outcome uint8

const (
	notJIT outcome = iota
	unnamed
	uncertain
	named
)

// nameFrames gives a function to each frame that lacks one and is in a table. It returns
// the outcome for each, in their order.
func nameFrames(p *profile.Profile, tables *locate.Tables) []outcome {
	outcomes := make([]outcome, len(p.Frames))
	var found generatedFrames
	for i, f := range p.Frames {
		if !f.IsBare() {
			if f.Lines[0].Function.Kind.IsGenerated() {
				outcomes[i] = named
			}
			continue
		}
		var mapping *perfdata.Mapping
		if f.Mapping != nil && f.Mapping.File != "" {
			mapping = &perfdata.Mapping{Path: f.Mapping.File}
		}
		code, doubtful := tables.At(f.Address, mapping)
		switch {
		case doubtful:
			outcomes[i], p.Frames[i].IsUncertain = uncertain, true
		case code.Region != nil:
			outcomes[i] = named
		case code.IsJIT():
			outcomes[i] = unnamed
		}
		if code.Region != nil {
			in := found.in(code)
			in.frames = append(in.frames, generatedFrame{within: f.Address, id: profile.FrameID(i + 1)})
		}
	}
	found.name(p)
	return outcomes
}

// countSamples counts the profile's samples as those of one process.
func countSamples(p *profile.Profile, outcomes []outcome) replay.Summary {
	counts := map[outcome]int{}
	var stack []profile.FrameID
	for i, sample := range p.Samples.List {
		count := 1 // where the values are bytes or times
		if p.Values[0].Name == profile.SamplesValue {
			count = int(p.Samples.Values(i)[0])
		}
		stack = p.Stacks.Append(stack[:0], sample.Stack)
		counts[outcomeOf(stack, outcomes)] += count
	}
	var summary replay.Summary
	summary.Named, summary.Uncertain, summary.Unnamed = counts[named]+counts[uncertain], counts[uncertain], counts[unnamed]
	summary.Samples = counts[notJIT] + summary.Named + summary.Unnamed
	return summary
}

// outcomeOf returns that of a stack's innermost JIT frame, unless a caller puts its name in doubt.
func outcomeOf(stack []profile.FrameID, outcomes []outcome) (innermost outcome) {
	for _, id := range stack {
		this := outcomes[id-1]
		if innermost == named && this == uncertain {
			return uncertain
		}
		innermost = cmp.Or(innermost, this)
	}
	return innermost
}

func reportOn(summary replay.Summary, tables *locate.Tables, needsSymbols bool) *replay.Report {
	var warnings []diag.Warning
	summary.Symbols, warnings = tables.Outcome()
	add := func(kind diag.Kind, count int, state, cause string) {
		if count > 0 {
			summary.Causes = append(summary.Causes, cause)
			message := fmt.Sprintf("%d of the profile's samples are %s: %s", count, state, cause)
			warnings = append(warnings, diag.NewWarning(kind, "", message))
		}
	}
	add(diag.KindUncertain, summary.Uncertain, "uncertain",
		"their addresses were reused or are in a JVM's snapshot, and a profile has no times; "+
			"narrow the table with --start and --end, or start from perf.data")
	add(diag.KindUnnamed, summary.Unnamed, "unnamed", "their code is in none of the files given with --symbols")
	if needsSymbols && len(summary.Symbols) == 0 && len(warnings) == 0 {
		const advice = "no address was named; give the process's dump or map with --symbols"
		warnings = append(warnings, diag.NewWarning(diag.KindUnusedSymbols, "", advice))
	}
	return &replay.Report{Samples: summary.Samples, Processes: []replay.Summary{summary}, Warnings: warnings}
}
