package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Summary is the outcome for one process. It converts to the library's ProcessReport,
// which describes its fields.
type Summary struct {
	PID                                int
	Comm                               string
	Samples, Named, Uncertain, Unnamed int
	UnnamedCallers, ShortChains        int
	HiddenFrames                       string
	Causes, Symbols, Written           []string
}

// A summaryOf is one in the making.
type summaryOf struct {
	Summary
	process *procs.Process
}

// A Report is the outcome of a replay.
type Report struct {
	// Input is what messages call the recording.
	Input string
	// Program names the main process and its script. Other arguments may be secrets, and are left out.
	Program                  string
	Samples, Lost, Throttles int
	// CPU is 0 if no event has counted it.
	CPU, Waiting, Elapsed time.Duration
	// Processes holds those with JIT samples, or with symbols of their own.
	Processes []Summary
	// Main is the process with the most JIT samples, or else the most samples.
	Main     *procs.Process
	Stacks   Stacks
	Warnings []diag.Warning
}

// A shortfall is the samples that fell short in one way, for one cause.
type shortfall struct {
	shortfallKey
	// text is the cause as its first process has it.
	text    string
	samples int
	// matters is set unless the cause is a usual one, and has cost each process little.
	matters   bool
	processes []string
}

type shortfallKey struct {
	kind diag.Kind
	// state says what is wrong with the samples. It is empty if none is affected.
	state, cause string
}

// shortfalls gathers them in the order in which they first turn up.
type shortfalls struct {
	list  []*shortfall
	byKey map[shortfallKey]*shortfall
}

func (all *shortfalls) add(summary *summaryOf, kind diag.Kind, state string, samples int, cause locate.Cause) {
	key := shortfallKey{kind, state, cause.General}
	short := all.byKey[key]
	if short == nil {
		short = &shortfall{shortfallKey: key, text: cause.Text}
		all.byKey[key], all.list = short, append(all.list, short)
	}
	if name := summary.process.String(); len(short.processes) == 0 || short.processes[len(short.processes)-1] != name {
		short.processes = append(short.processes, name)
	}
	if state != "" && !slices.Contains(summary.Causes, cause.Text) {
		summary.Causes = append(summary.Causes, cause.Text)
	}
	short.samples += samples
	short.matters = short.matters || !cause.IsUsual || isNoticeable(samples, summary.Named+summary.Unnamed)
}

func (s *shortfall) warning() diag.Warning {
	who, cause, samples := s.processes[0], s.text, "samples are"
	if len(s.processes) > 1 {
		who, cause = diag.List(s.processes), s.cause
	}
	if s.samples == 1 {
		samples = "sample is"
	}
	if s.state != "" {
		cause = fmt.Sprintf("%d JIT %s %s: %s", s.samples, samples, s.state, cause)
	}
	return diag.NewWarning(s.kind, "", who+": "+cause).NoteIf(!s.matters)
}

// isNoticeable reports whether so many samples without a sure name can change what a profile says.
func isNoticeable(count, of int) bool {
	const fewest, share = 25, 100
	return count >= fewest && count*share >= of
}

// Report sums up. Call it last: line records are only checked as they are used.
func (s *Session) Report() *Report {
	report := &Report{
		Input: s.Recording.Content.Name,
		Lost:  s.losses.Lost(), Throttles: s.losses.Throttles, Stacks: s.ends.Stacks,
		CPU: time.Duration(s.cpuTime), Waiting: time.Duration(s.waitingTime), Elapsed: s.elapsed(),
		Warnings: slices.Concat(s.Recording.Warnings.List(), s.recordingWarnings(), s.Finder.Warnings()),
	}
	short := shortfalls{byKey: map[shortfallKey]*shortfall{}}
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
	for _, one := range short.list {
		report.Warnings = append(report.Warnings, one.warning())
	}
	report.Warnings = append(report.Warnings, s.ends.warnings()...)
	return report
}

// isMany reports whether stacks that lack some callers are enough to distort a profile.
func isMany(count, of int) bool {
	const fewest, share = 50, 10
	return count >= fewest && count*share >= of
}

// summarize returns the outcome for a process, and whether it has to do with JIT code.
func (s *Session) summarize(p *procs.Process, t *tally, short *shortfalls) (summary summaryOf, listed bool) {
	symbols := s.Finder.Of(p)
	summary.process = p
	summary.Summary = Summary{
		PID: p.PID, Comm: p.Name(), Samples: t.samples, Named: t.named, Unnamed: t.unnamed, UnnamedCallers: t.unnamedCallers,
		Written: s.Written[p],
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

// explainChains tells of the call chains from the kernel that lack callers. The summary
// counts them all, and a warning needs many.
func (s *Session) explainChains(summary *summaryOf, t *tally, short *shortfalls) {
	runtime, jit := cmp.Or(summary.process.Runtime(), new(runtimes.Runtime)), t.withJIT()
	add := func(state string, count int, why string, matters bool) {
		summary.ShortChains += count
		if matters {
			short.add(summary, diag.KindCutStacks, state, count, locate.Cause{Text: why, General: why})
		}
	}
	isUnwound := s.dumped[summary.PID] > 0 || s.ends.Total() > 0
	summary.HiddenFrames = runtime.HiddenFrames(summary.process.Programs(), isUnwound)
	switch fix := s.fixForCallers(summary, runtime); {
	case runtime.Trampolines && t.deepest <= 1 && !isUnwound:
		add("", jit, "its functions only show as callers, and its interpreter has no frame pointers; "+fix, true)
	case runtime.OwnStacks:
	case fix == "": // the summary still counts them
		summary.ShortChains += t.broken
	default:
		add("missing callers", t.broken, "some code keeps no frame pointer; "+fix, isMany(t.broken, jit))
	}
	why := "the kernel stops at 127 frames; use jitconv record, or raise that with sysctl kernel.perf_event_max_stack=1024"
	if t.copied > 0 {
		why = fmt.Sprintf("they are deeper than their copy of %d bytes; %s", t.copied, whyCopyEnds(t.copied))
	}
	add("missing callers", t.tooDeep, why, isMany(t.tooDeep, jit) && !isLargestDump(t.copied))
}

// fixForCallers returns how to get the callers that frame pointers do not give, or "" if nothing does.
func (s *Session) fixForCallers(summary *summaryOf, runtime *runtimes.Runtime) string {
	if runtime.Callers != "" || summary.HiddenFrames != "" {
		return runtime.Callers
	}
	// Generated code can only be unwound if a dump has its bytes.
	for src := range s.Finder.Of(summary.process).Sources {
		if src.Format == dump.Jitdump {
			return "record with --call-graph dwarf"
		}
	}
	return ""
}

// recordingWarnings tells of what the recording as a whole lacks.
func (s *Session) recordingWarnings() (warnings []diag.Warning) {
	const negligible = 0.1 // percent
	add := func(kind diag.Kind, harmless bool, message string) {
		warnings = append(warnings, diag.NewWarning(kind, s.Recording.Content.Name, message).NoteIf(harmless))
	}
	if lost := s.losses.Lost(); lost > 0 {
		percent := 100 * float64(lost) / float64(lost+s.Window.Samples)
		larger := "give perf record a larger buffer with -m"
		if s.Recording.Events[0].IsCompleted() {
			larger = "give jitconv record more memory to lock with ulimit -l"
		}
		add(diag.KindLost, percent < negligible,
			fmt.Sprintf("%d samples (%.1f%%) were lost while recording; %s, or a lower rate with -F", lost, percent, larger))
	}
	if throttles := s.losses.Throttles; throttles > 0 {
		add(diag.KindThrottled, false, fmt.Sprintf("the kernel throttled sampling %d times, so busy moments have too few samples; record at a lower rate with -F", throttles))
	}
	if s.Recording.HasEmbeddedSymbols() {
		add(diag.KindEmbeddedSymbols, false, "the symbols that simpleperf has embedded are not used; give the binaries with --symfs, or use simpleperf's own report")
	}
	return warnings
}
