package replay

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A tally counts the samples of a process. One with JIT code on its stack counts
// under the innermost such frame.
type tally struct {
	samples, named, unnamed int
	// uncertain counts those of the named that may have a dead function's name.
	uncertain map[*locate.Source]int
}

// count takes a sample whose innermost JIT frame is at site, which may be nil.
func (t *tally) count(site *Site, time uint64) {
	t.samples++
	if site == nil {
		return
	}
	if site.Region == nil {
		t.unnamed++
		return
	}
	t.named++
	if site.Source.Uncertain(site.Region, site.Addr, time) {
		if t.uncertain == nil {
			t.uncertain = map[*locate.Source]int{}
		}
		t.uncertain[site.Source]++
	}
}

// A Summary is the outcome for one process.
type Summary struct {
	Process *procs.Process
	// Named includes Uncertain.
	Samples, Named, Uncertain, Unnamed int
	// Symbols holds the paths of its sources.
	Symbols []string
	// Causes says why samples are uncertain or unnamed, and what to do.
	Causes []string
}

// A Report is the outcome of a replay.
type Report struct {
	Samples int
	// Processes holds those with JIT samples, or with symbols of their own.
	Processes []Summary
	Stacks    Stacks
	Warnings  []diag.Warning
}

// A cause is why samples are uncertain or unnamed, and what to do about it.
type cause struct {
	kind diag.Kind
	text string
}

// A shortfall is the samples that fell short for one cause.
type shortfall struct {
	cause
	samples   int
	processes []string
}

// shortfalls gathers them in the order in which they first turn up.
type shortfalls struct {
	list    []*shortfall
	byCause map[cause]*shortfall
}

func (all *shortfalls) add(summary *Summary, samples int, c cause) {
	summary.Causes = append(summary.Causes, c.text)
	short := all.byCause[c]
	if short == nil {
		short = &shortfall{cause: c}
		all.byCause[c] = short
		all.list = append(all.list, short)
	}
	short.samples += samples
	short.processes = append(short.processes, summary.Process.String())
}

// Report sums up. Call it last: line records are only checked as they are used.
func (s *Session) Report() *Report {
	report := &Report{Warnings: append(s.Recording.Warnings.List(), s.Finder.Warnings()...)}
	short := shortfalls{byCause: map[cause]*shortfall{}}
	for _, p := range s.Processes.All {
		t, symbols := s.tallies[p], s.Finder.Of(p)
		if t == nil {
			continue
		}
		report.Samples += t.samples
		summary := Summary{Process: p, Samples: t.samples, Named: t.named, Unnamed: t.unnamed}
		ownsSymbols := false // unlike a child on its way to an exec
		for src := range symbols.Sources {
			ownsSymbols = ownsSymbols || src.Owner == p
			summary.Symbols = append(summary.Symbols, src.Path)
			if uncertain := t.uncertain[src]; uncertain > 0 {
				summary.Uncertain += uncertain
				short.add(&summary, uncertain, cause{diag.KindUncertain, src.WhyUncertain()})
			}
		}
		if t.unnamed > 0 {
			short.add(&summary, t.unnamed, cause{diag.KindUnnamed, symbols.WhyUnnamed()})
		} else if missing := symbols.MissingDump(); missing != "" {
			report.Warnings = append(report.Warnings, diag.NewWarning(diag.KindNotFound, "", fmt.Sprintf("%s: %s", p, missing)))
		}
		if summary.Named+summary.Unnamed > 0 || ownsSymbols {
			report.Processes = append(report.Processes, summary)
		}
	}
	for _, one := range short.list {
		report.Warnings = append(report.Warnings, one.warning())
	}
	report.Stacks, report.Warnings = s.stacks.Stacks, append(report.Warnings, s.stacks.warnings()...)
	return report
}

func (s shortfall) warning() diag.Warning {
	state, samples := "unnamed", "samples are"
	if s.kind == diag.KindUncertain {
		state = "uncertain"
	}
	if s.samples == 1 {
		samples = "sample is"
	}
	return diag.NewWarning(s.kind, "", fmt.Sprintf("%s: %d JIT %s %s: %s", diag.List(s.processes), s.samples, samples, state, s.text))
}
