package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/merge"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
)

// loadFleet builds and shapes the profile of each member by itself, and adds them up.
// A member that fails stops no other: the report has its error.
func loadFleet(ctx context.Context, f *fleet.Fleet, options Options) (*Result, error) {
	optionsOf, release := f.Share(options.Build.Options)
	defer release()
	// Which short name a function gets depends on all others, so versions are merged last.
	apart, together := options.Shape, shape.Options{MergeVersions: options.Shape.MergeVersions}
	apart.MergeVersions = apart.MergeVersions && apart.From != nil // which matches such names
	work := func(m *fleet.Member) (*assemble.Result, error) {
		build := options.Build
		build.Options = optionsOf(m)
		return loadMember(ctx, m, build, apart)
	}

	c := &collector{sum: merge.NewSum(options.detail()), tally: f.NewTally(options.OnDone), perm: fs.ModePerm}
	c.isEventChosen = options.Build.Event != ""
	err := fleet.Run(ctx, f, options.Jobs, work, c.take)
	if err == nil && c.added == 0 {
		err = c.errNone(f)
	}
	if err != nil {
		c.sum.Close()
		return nil, err
	}
	p, warnings := c.sum.Finish(options.Build.OneEvent)
	c.tally.Warnings = append(c.tally.Warnings, warnings...)
	sum := &assemble.Result{Profile: p, Report: c.tally.Report, Inputs: c.inputs, Perm: c.perm}
	result := &Result{Result: sum, sum: c.sum}
	return result, Reshape(ctx, sum, together)
}

func (o *Options) detail() merge.Detail {
	switch {
	case o.Build.KeepTimes:
		return merge.Timeline
	case o.KeepLabels:
		return merge.Labels
	}
	return merge.ThreadNames
}

// A collector takes the outcome of one member after another.
type collector struct {
	sum           *merge.Sum
	tally         *fleet.Tally
	isEventChosen bool

	added  int
	inputs []*files.Content
	perm   fs.FileMode
	// failure is the first error, and mismatch the first that only says that no sample is wanted.
	failure, mismatch error
}

func (c *collector) take(m *fleet.Member, part *assemble.Result, err error) {
	if err == nil {
		err = diag.InFile(m.Name, c.sum.Add(part.Profile, diag.Escape(part.Report.Host), diag.Escape(m.Name)))
	}
	switch {
	case errors.Is(err, diag.ErrNoMatch):
		c.mismatch = cmp.Or(c.mismatch, err)
		text := "skipped: " + strings.TrimPrefix(err.Error(), m.Name+": ")
		// A pid or a function is often on some hosts only. A missing event is more likely a surprise.
		c.tally.Skip(m, diag.NewWarning(diag.KindSkipped, m.Name, text).NoteIf(!c.isEventChosen))
	case err != nil:
		c.failure = cmp.Or(c.failure, err)
		c.tally.Fail(m, err)
	default:
		c.added++
		c.inputs, c.perm = append(c.inputs, part.Inputs...), c.perm&part.Perm
		c.tally.Add(m, part.Report, "")
	}
}

func (c *collector) errNone(f *fleet.Fleet) error {
	if c.mismatch != nil {
		return fmt.Errorf("no recording has the samples that are asked for: %w", c.mismatch)
	}
	return fmt.Errorf("no recording in %s can be used: %w", f.Name, c.failure)
}
