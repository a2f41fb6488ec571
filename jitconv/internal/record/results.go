package record

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/inject"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
	"github.com/jitconv/jitconv/jitconv/internal/sourcemaps"
	"github.com/jitconv/jitconv/jitconv/internal/view"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

// Results sum up what [Session.Finish] has made of a recording.
type Results struct {
	// Dir holds the files.
	Dir    string
	Report *replay.Report
	view.Summary
	// HasPage is false if the profile is empty, so that no page was made.
	HasPage bool
}

const listedFunctions = 10

// ResultOptions say what to make of a recording.
type ResultOptions struct {
	replay.Options
	NoInline, NoSource bool
	// Warned returns what the user has been warned of so far.
	Warned func() []diag.Warning
}

// Finish gathers the logs, and makes all results in one pass over the recording.
func (s *Session) Finish(ctx context.Context, options ResultOptions) (*Results, error) {
	replayed, err := s.open(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	defer replayed.Close()
	withLogs := s.gather(context.WithoutCancel(ctx), replayed.Processes.All)
	s.warnOfSurvivors()

	forPerf := inject.Options{Output: s.output(Injected), Caches: perfcache.Defaults(), Lends: true}
	job, err := inject.NewJob(ctx, replayed, forPerf)
	if err != nil {
		return nil, err
	}
	defer job.Close()
	built, err := assemble.FromSession(ctx, replayed, assemble.Options{KeepTimes: true}, job.Replay)
	if err == nil {
		err = pipeline.Reshape(ctx, built, shape.Options{NoInline: options.NoInline})
	}
	if err != nil {
		return nil, err
	}
	s.warnOfUnswitched(replayed, withLogs)
	s.removeUnsampledBinaries(replayed.Binaries)

	// The profile no longer needs the replay, so perf's files are written meanwhile.
	var injected *replay.Report
	var injectErr error
	bulk.Both(true, func() { err = s.writeProfile(ctx, built) }, func() { injected, injectErr = job.Finish(ctx) })
	if err := cmp.Or(injectErr, err); err != nil {
		return nil, err
	}
	report := built.Report
	report.Processes = injected.Processes // these also list the ELF files
	report.Elapsed = s.recorder.Elapsed
	if !s.plan.Sampling.IsAccounted() { // otherwise the profile's own total is the CPU time
		report.CPU = cmp.Or(s.recorder.CPU, report.CPU)
	}
	results := &Results{Dir: s.dir.Work, Report: report}
	if len(built.Profile.Samples.List) == 0 {
		s.explainEmptiness(report)
		return results, nil
	}
	results.HasPage = true
	// The page also shows the warnings that were given while recording.
	forPage := *report
	forPage.Warnings = slices.Concat(options.Warned(), report.Warnings)
	shown := page.New(built.Profile, &forPage)
	bulk.Both(true,
		func() { err = s.writePage(ctx, built, shown, options) },
		func() { results.Summary = view.Summarize(shown.Tree(), listedFunctions) })
	return results, err
}

// explainEmptiness says why there are no samples, unless the report has the cause.
func (s *Session) explainEmptiness(report *replay.Report) {
	if !slices.ContainsFunc(report.Warnings, func(w diag.Warning) bool { return w.Kind == diag.KindMissingTime }) {
		s.plan.warn("there are no samples, since the program hardly ran; record for longer, or raise the rate with -F")
	}
}

func (s *Session) output(name string) files.Output {
	return files.Output{Path: s.dir.pathOf(name)}
}

// open publishes the recording, if the file is valid, and makes the first pass over its records.
func (s *Session) open(ctx context.Context, options replay.Options) (*replay.Session, error) {
	former := s.dir.Path
	if wasNeeded, err := s.dir.rescue(); err != nil {
		return nil, fmt.Errorf("%s was removed or changed during the run, and the recording is lost: %w", former, err)
	} else if wasNeeded {
		s.plan.warn("%s was removed or changed during the run; the recording is kept in %s", former, s.dir.Path)
	}
	recording, err := perfdata.Open(ctx, files.Input{Path: s.output(Recording).Path})
	if err != nil {
		return nil, err
	}
	if err := s.dir.publish(); err != nil {
		s.plan.warn("%v", err)
	}
	for _, name := range resultNames {
		s.dir.reserve(name)
	}
	recording.Content.Name = s.output(Recording).Path // the logs are looked for beside this path
	recording.Warnings.File = recording.Content.Name
	return replay.Open(ctx, recording, options)
}

// writeProfile writes the profile with the runtime's own names, and then reshapes the profile for the page.
func (s *Session) writeProfile(ctx context.Context, built *assemble.Result) error {
	if err := pipeline.Write(ctx, s.output(Profile), built, export.Pprof); err != nil {
		return err
	}
	maps := sourcemaps.NewFinder()
	err := pipeline.Reshape(ctx, built, shape.Options{MergeVersions: true, SourceMaps: true, Maps: maps})
	if err == nil && maps.HasFindings() {
		err = files.Write(ctx, s.output(sourcemaps.KeptName), []string{s.output(Recording).Path}, maps.Keep)
	}
	view.Prepare(built.Profile)
	return err
}

func (s *Session) writePage(
	ctx context.Context, built *assemble.Result, shown *page.Page, options ResultOptions,
) error {
	if !options.NoSource {
		shown, built.Perm = shown.WithSources(nil, built.Perm)
	}
	return pipeline.Write(ctx, s.output(FlameGraph), built, shown.Format)
}

// removeUnsampledBinaries removes the copies of binaries that no stack has needed.
func (s *Session) removeUnsampledBinaries(sampled *native.Binaries) {
	isSampled := map[string]bool{}
	for _, binary := range sampled.All {
		isSampled[filepath.Join(native.KeptDir, binary.KeptName())] = true
	}
	s.dir.removeOwn(func(name string) bool { return strings.HasPrefix(name, native.KeptDir) && !isSampled[name] })
}

// warnOfUnswitched warns of each runtime that has a fair share of the samples, and needs a switch that was left out.
func (s *Session) warnOfUnswitched(replayed *replay.Session, withLogs map[int]bool) {
	const fairShare = 20 // a twentieth of all samples
	samples := map[*runtimes.Runtime]int{}
	for _, p := range replayed.Processes.All {
		if !withLogs[p.PID] {
			samples[p.Runtime()] += replayed.SamplesOf(p)
		}
	}
	for _, r := range runtimes.Switched() {
		wasLeftOut := s.plan.hasCommand() && !s.plan.Environment.Wants(r) && !s.plan.reads(r)
		matters := samples[r] > 0 && samples[r]*fairShare >= replayed.Window.Samples
		if wasLeftOut && matters {
			const format = "%s ran without its log, so its functions have no names; add --runtime %s"
			s.plan.warn(format, r.Engine, r.Switch.Name)
		}
	}
}
