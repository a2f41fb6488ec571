// Package pipeline takes recordings or profiles through assemble, shape, merge and export.
package pipeline

import (
	"context"
	"io"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/merge"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say what to read, and what to make of it.
type Options struct {
	Build assemble.Options
	Shape shape.Options
	// Base is an earlier run to subtract, or nil.
	Base *fleet.Fleet

	// The rest is for several inputs. KeepLabels keeps the labels of each sample, for pprof's format.
	KeepLabels bool
	// Jobs is how many are read at once, or 0 for one a processor.
	Jobs int
	// OnDone, unless it is nil, is told of each of the total outcomes.
	OnDone func(outcome replay.Outcome, total int)
}

// A Result is a profile that is ready to be written. Close it afterwards.
type Result struct {
	*assemble.Result
	// sum is nil for a single input.
	sum *merge.Sum
}

// Close releases what the profile keeps on disk.
func (r *Result) Close() {
	if r.sum != nil {
		r.sum.Close()
	}
}

// A Format writes a profile.
type Format func(io.Writer, *profile.Profile) error

// Load builds a profile and shapes it.
func Load(ctx context.Context, f *fleet.Fleet, options Options) (*Result, error) {
	if options.Base == nil {
		return load(ctx, f, options)
	}

	// Each run has its own source maps. All else must treat the two alike.
	apart, together := options, options.Shape
	apart.Shape, apart.KeepLabels = shape.Options{SourceMaps: together.SourceMaps}, false
	together.SourceMaps = false
	base, err := load(ctx, options.Base, apart)
	if err != nil {
		return nil, err
	}
	result, err := load(ctx, f, apart)
	if err != nil {
		return nil, err
	}
	result.Inputs, result.Perm = append(result.Inputs, base.Inputs...), result.Perm&base.Perm
	result.Report.Warnings = append(result.Report.Warnings, base.Report.Warnings...)
	result.Report.Base = base.Report
	for _, outcome := range base.Report.Recordings {
		if outcome.Err != nil {
			result.Report.Recordings = append(result.Report.Recordings, outcome)
		}
	}
	if err := shape.Subtract(result.Profile, base.Profile); err != nil {
		return nil, diag.InFile(f.Name, err)
	}
	return result, diag.InFile(f.Name, Reshape(ctx, result.Result, together))
}

func load(ctx context.Context, f *fleet.Fleet, options Options) (result *Result, err error) {
	if f.IsSingle {
		result, err = loadSingle(ctx, f, options)
	} else {
		result, err = loadFleet(ctx, f, options)
	}
	if err != nil {
		return nil, err
	}
	result.Inputs = append(result.Inputs, f.Given...)
	return result, nil
}

func loadSingle(ctx context.Context, f *fleet.Fleet, options Options) (*Result, error) {
	only := f.Members[0]
	if only.Err != nil {
		return nil, only.Err
	}
	built, err := loadMember(ctx, only, options.Build, options.Shape)
	if err != nil {
		return nil, only.ShowError(err)
	}
	built.Report.Warnings = append(built.Report.Warnings, f.Missed()...)
	return &Result{Result: built}, nil
}

func loadMember(
	ctx context.Context, m *fleet.Member, build assemble.Options, shaping shape.Options,
) (*assemble.Result, error) {
	in, err := perfdata.OpenContent(ctx, m.Input)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	result, err := assemble.From(ctx, in, build)
	if err != nil {
		return nil, err
	}
	err = Reshape(ctx, result, shaping)
	result.Report.Show(m.Show)
	return result, diag.InFile(in.Name, err)
}

// Reshape changes a profile, and adds to its report.
func Reshape(ctx context.Context, result *assemble.Result, options shape.Options) error {
	warnings, err := shape.Apply(ctx, result.Profile, options)
	result.Report.Warnings = append(result.Report.Warnings, warnings...)
	return err
}

// Write writes a profile, whole or not at all.
func Write(ctx context.Context, dst files.Output, result *assemble.Result, format Format) error {
	out, err := files.Create(dst, result.Perm, result.Inputs...)
	if err != nil {
		return err
	}
	defer out.Close()
	if err := format(out, result.Profile); err != nil {
		return err
	}
	return out.Commit(ctx)
}
