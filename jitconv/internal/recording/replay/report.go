package replay

import (
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Summary is the outcome for one process. It converts to the library's ProcessReport,
// which describes its fields.
type Summary struct {
	PID                                 int
	Comm                                string
	Samples, Named, Uncertain, Unnamed  int
	Unread, UnnamedCallers, ShortChains int
	HiddenFrames                        string
	Causes, Symbols, Written            []string
	Recording                           string
}

// A summaryOf is a Summary that is being made, and its process.
type summaryOf struct {
	Summary
	process *procs.Process
}

// A Report is the outcome of a replay.
type Report struct {
	// Input is what messages call the recording.
	Input string
	// Host is the name of the recorded machine, or "".
	Host string
	// Program names the main process and its script. Other arguments may be secrets, and are left out.
	Program                  string
	Samples, Lost, Throttles int
	// CPU is 0 if no event has counted it.
	CPU, Waiting, Elapsed time.Duration
	// Gaps holds the CPU time that has no samples, by its cause, and the time that threads waited for a processor.
	Gaps [perfdata.Gaps]time.Duration
	// KernelFix says how to get the stacks of the gap in the kernel. It is "" if there is no such gap.
	KernelFix string
	// Processes holds those with JIT samples, or with symbols of their own.
	Processes []Summary
	// Main is the process with the most JIT samples, or else the most samples.
	Main   *procs.Process
	Stacks Stacks
	// SourceDirs are where source files with relative names were at the time of the recording.
	SourceDirs []string
	// NarrowedBy holds the options that have left samples or frames out, as the user has given them.
	NarrowedBy string
	// Base is the report on the earlier run of a comparison, or nil.
	Base     *Report
	Warnings []diag.Warning
	// Recordings is only set in the sum of several reports.
	Recordings []Outcome
}

// An Outcome is what became of one among several recordings.
type Outcome struct {
	Input, Output, Host string
	Samples             int
	// IsSkipped is set if it has none of the samples that were asked for.
	IsSkipped bool
	Err       error
}

// PublishReport returns a report as a *jitconv.Report. The library sets this variable. The command,
// which needs a profile's model and so runs replays itself, then prints the library's JSON.
var PublishReport func(r *Report, output string) any

// Report sums up. Call it last: line records are only checked as they are used.
func (s *Session) Report() *Report {
	report := &Report{
		Input: s.Recording.Content.Name, Host: s.Recording.Hostname(),
		Lost: s.lostSamples(), Throttles: s.losses.Throttles, Stacks: s.ends.Stacks,
		CPU: time.Duration(s.cpuTime), Waiting: time.Duration(s.waitingTime), Elapsed: s.elapsed(),
		Warnings: slices.Concat(s.Recording.Warnings.List(), s.recordingWarnings(), s.Finder.Warnings()),
	}
	report.Gaps, report.SourceDirs = s.gaps, s.Window.Notes.SourceDirs
	if s.selection.IsAll() {
		report.Gaps[perfdata.GapStarved] = s.Window.Notes.Starved
	}
	if s.gaps[perfdata.GapInKernel] > 0 {
		report.KernelFix = "run jitconv record " + diag.WithPrivilege(s.Window.Notes.AsRoot, "PERFMON")
	}
	var short shortfalls
	for _, p := range s.Processes.All {
		t := s.tallies[p]
		if t == nil {
			continue
		}
		report.Samples += t.samples
		if main := s.tallies[report.Main]; main == nil || t.outweighs(main) {
			report.Main = p
		}
		if summary, listed := s.summarize(p, t, &short); listed {
			report.Processes = append(report.Processes, summary.Summary)
		}
	}
	if report.Main != nil {
		report.Program = describeProgram(report.Main.Comm, s.Recording.CommandLine())
	}
	for _, one := range short {
		report.Warnings = append(report.Warnings, one.warning())
	}
	report.Warnings = append(report.Warnings, s.ends.warnings()...)
	report.Show(s.Finder.Files.Show)
	return report
}

// Show has show rewrite each text that may hold the path of an input.
func (r *Report) Show(show func(string) string) {
	showAll := func(texts []string) {
		for i := range texts {
			texts[i] = show(texts[i])
		}
	}
	r.Input = show(r.Input)
	for _, p := range r.Processes {
		showAll(p.Symbols)
		showAll(p.Causes)
	}
	for i, w := range r.Warnings {
		r.Warnings[i].File, r.Warnings[i].Message = show(w.File), show(w.Message)
	}
}

// summarize returns the outcome for a process, and whether it has to do with JIT code.
func (s *Session) summarize(p *procs.Process, t *tally, short *shortfalls) (summary summaryOf, listed bool) {
	symbols := s.Finder.Of(p)
	summary.process = p
	summary.Summary = Summary{
		PID: p.PID, Comm: p.Name(), Samples: t.samples, Named: t.named, Unnamed: t.unnamed, UnnamedCallers: t.unnamedCallers,
		Unread: t.unread, Written: s.Written[p],
	}
	ownsSymbols := false // unlike a child on its way to an exec
	for src := range symbols.Sources {
		ownsSymbols = ownsSymbols || src.Owner == p
		summary.Symbols = append(append(summary.Symbols, src.Path), src.Logs...)
		if uncertain := t.uncertain[src]; uncertain > 0 {
			summary.Uncertain += uncertain
			short.add(&summary, diag.KindUncertain, "uncertain", uncertain, symbols.WhyUncertain(src))
		}
	}
	if t.interpreted > 0 {
		short.add(&summary, diag.KindUnnamed, "unnamed", t.interpreted, symbols.WhyInterpreted())
	}
	switch missing := symbols.MissingDump(); {
	case t.unnamed > t.interpreted:
		short.add(&summary, diag.KindUnnamed, "unnamed", t.unnamed-t.interpreted, s.Finder.WhyUnnamed(symbols))
	case missing.Text != "":
		short.add(&summary, diag.KindNotFound, "", 0, missing)
	case isMany(t.unnamedCallers, t.named):
		short.add(&summary, diag.KindUnnamed, "below an unnamed caller", t.unnamedCallers, s.Finder.WhyUnnamed(symbols))
	}
	if listed = t.withJIT() > 0 || ownsSymbols; listed {
		s.explainChains(&summary, t, short)
	}
	return summary, listed
}
