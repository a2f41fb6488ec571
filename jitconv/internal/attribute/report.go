package attribute

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A tally counts the samples of a process. One with JIT code on its stack counts
// under the innermost such frame.
type tally struct {
	samples, named, unnamed int
	// uncertain counts those of the named that may have a dead function's name.
	uncertain map[*Source]int
}

func (t *tally) count(s *Sample) {
	t.samples++
	f := s.jit
	if f == nil {
		return
	}
	if f.Region == nil {
		t.unnamed++
		return
	}
	t.named++
	if s.Time > f.Source.trustedUntil || f.Source.table != nil && f.Source.wasReused(f.Region, f.Addr) {
		if t.uncertain == nil {
			t.uncertain = map[*Source]int{}
		}
		t.uncertain[f.Source]++
	}
}

// A Summary is the outcome for one process.
type Summary struct {
	Process *Process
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
	Warnings  []diag.Warning
}

// A shortfall is a number of samples that fell short for one cause.
type shortfall struct {
	kind      diag.Kind
	cause     string
	samples   int
	processes []string
}

// Report sums up. Call it last: line records are only checked as they are used.
func (s *Session) Report() *Report {
	report := &Report{Warnings: s.Recording.Warnings.List()}
	for _, src := range s.Sources() {
		report.Warnings = append(report.Warnings, src.Warnings.List()...)
	}
	report.Warnings = append(report.Warnings, s.finder.warnings...)

	var shortfalls []shortfall
	for _, p := range s.all {
		report.Samples += p.tally.samples
		summary := Summary{Process: p, Samples: p.tally.samples, Named: p.tally.named, Unnamed: p.tally.unnamed}
		add := func(kind diag.Kind, samples int, cause string) {
			if samples == 0 {
				return
			}
			summary.Causes = append(summary.Causes, cause)
			i := slices.IndexFunc(shortfalls, func(known shortfall) bool { return known.kind == kind && known.cause == cause })
			if i < 0 {
				i, shortfalls = len(shortfalls), append(shortfalls, shortfall{kind: kind, cause: cause})
			}
			shortfalls[i].samples += samples
			shortfalls[i].processes = append(shortfalls[i].processes, fmt.Sprintf("pid %d (%s)", p.PID, p.Comm))
		}
		ownsSymbols := false // unlike a child on its way to an exec
		for src := range p.sources {
			ownsSymbols = ownsSymbols || src.Owner == p
			summary.Symbols = append(summary.Symbols, src.Path)
			summary.Uncertain += p.tally.uncertain[src]
			add(diag.KindUncertain, p.tally.uncertain[src], src.whyUncertain())
		}
		if p.tally.unnamed > 0 {
			add(diag.KindUnnamed, p.tally.unnamed, p.whyUnnamed())
		} else if p.missing != "" && p.tally.samples > 0 && len(p.markers) > 0 {
			report.Warnings = append(report.Warnings, diag.NewWarning(diag.KindNotFound, "", fmt.Sprintf("pid %d (%s): %s", p.PID, p.Comm, p.missing)))
		}
		if summary.Named+summary.Unnamed > 0 || summary.Samples > 0 && ownsSymbols {
			report.Processes = append(report.Processes, summary)
		}
	}
	for _, short := range shortfalls {
		report.Warnings = append(report.Warnings, short.warning())
	}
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
	return diag.NewWarning(s.kind, "", fmt.Sprintf("%s: %d JIT %s %s: %s", diag.List(s.processes), s.samples, samples, state, s.cause))
}

const fixCutShort = "wait until the process has flushed it, or let it exit by itself and not by a signal, and run again"

func (src *Source) whyUncertain() string {
	switch {
	case src.cursor != nil:
		return fmt.Sprintf("they come after the last whole record of %s, which is cut short, so newer code may have replaced what it names; %s",
			src.Path, fixCutShort)
	case src.untimed != nil:
		return "their addresses were reused, and " + src.untimed.Error()
	case src.ELF != nil:
		return fmt.Sprintf("their addresses were reused, and %s has one name for each; give the dump instead", src.Path)
	}
	return fmt.Sprintf("their addresses were reused, and %s has no times; have the runtime write a jitdump if it can", src.Path)
}

func (p *Process) whyUnnamed() string {
	if p.missing != "" {
		return p.missing
	}
	var paths []string
	for src := range p.sources {
		if src.CutShort {
			return fmt.Sprintf("%s is cut short; %s", src.Path, fixCutShort)
		}
		if src.Format == dump.Jitdump && src.untimed != nil && src.table.Stats.Excluded > src.Unusable {
			return "their code lies outside --start and --end"
		}
		paths = append(paths, src.Path)
	}
	if len(paths) > 0 {
		return fmt.Sprintf("their code is not in %s; the runtime did not log it, or the file was taken too early", strings.Join(paths, " or "))
	}
	programs := []string{p.Comm}
	for q := range p.lineage {
		for _, m := range q.programs {
			programs = append(programs, path.Base(m.Path))
		}
	}
	return fmt.Sprintf("no dump or map was found; %s (a file that exists under another name goes with --symbols PID=FILE)", howToLog(programs))
}

func howToLog(programs []string) string {
	if r := runtimes.OfPrograms(programs); r != nil {
		return r.Logging
	}
	return "turn on the runtime's jitdump or perf map"
}
