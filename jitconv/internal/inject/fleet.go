package inject

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// FleetOptions say how [Fleet] works. The Output in Options is not used.
type FleetOptions struct {
	Options
	Replay replay.Options
	// Dir mirrors the inputs. If it is empty, the outputs go beside them.
	Dir string
	// Jobs is how many recordings are rewritten at once, or 0 for one a processor.
	Jobs int
	// OnDone, unless it is nil, is told of each of the total outcomes.
	OnDone func(outcome replay.Outcome, total int)
}

// Fleet rewrites each member. One that fails stops no other: the report has its error.
func Fleet(ctx context.Context, f *fleet.Fleet, options FleetOptions) (*replay.Report, error) {
	outputs, tally := f.PlanOutputs(options.Dir), f.NewTally(options.OnDone)
	symbolsOf, release := f.Share(options.Replay)
	defer release()
	// Directories are made first and removed last, since members share them.
	var created []string
	for _, m := range f.Members {
		if m.Err == nil {
			var dirs []string
			dirs, m.Err = files.MakeDirs(outputs[m].Root, outputs[m].Dir)
			created = append(created, dirs...)
		}
	}
	defer func() {
		for _, dir := range slices.Backward(created) {
			_ = files.Remove(dir) // which only works if nothing was written there
		}
	}()

	work := func(m *fleet.Member) (*replay.Report, error) {
		own, out := options.Options, outputs[m]
		own.Output = files.Output{Path: out.Path()}
		if own.SymsDir != "" {
			own.SymsDir = filepath.Join(own.SymsDir, out.Dir, out.Name+".syms")
		}
		return File(ctx, m.Input, symbolsOf(m), own)
	}
	err := fleet.Run(ctx, f, options.Jobs, work, func(m *fleet.Member, report *replay.Report, err error) {
		if err != nil {
			tally.Fail(m, err)
			return
		}
		report.Show(m.Show)
		tally.Add(m, report, outputs[m].Path())
	})
	return tally.Report, err
}
