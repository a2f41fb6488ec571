// Package pipeline takes a recording or a profile through assemble, shape and export.
package pipeline

import (
	"context"
	"io"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// Options say what to read, and what to make of it.
type Options struct {
	Build assemble.Options
	Shape shape.Options
	// Base is an earlier run to subtract, or nil.
	Base *files.Input
}

// A Format writes a profile.
type Format func(io.Writer, *profile.Profile) error

// Load builds a profile and shapes it.
func Load(ctx context.Context, src files.Input, options Options) (*assemble.Result, error) {
	load := func(src files.Input, shaping shape.Options) (*assemble.Result, error) {
		in, err := perfdata.OpenContent(ctx, src)
		if err != nil {
			return nil, err
		}
		defer in.Close()
		result, err := assemble.From(ctx, in, options.Build)
		if err != nil {
			return nil, err
		}
		return result, diag.InFile(in.Name, Reshape(ctx, result, shaping))
	}
	if options.Base == nil {
		return load(src, options.Shape)
	}

	// Each run has its own source maps. All else must treat the two alike.
	apart, together := shape.Options{SourceMaps: options.Shape.SourceMaps}, options.Shape
	together.SourceMaps = false
	base, err := load(*options.Base, apart)
	if err != nil {
		return nil, err
	}
	result, err := load(src, apart)
	if err != nil {
		return nil, err
	}
	result.Inputs, result.Perm = append(result.Inputs, base.Inputs...), result.Perm&base.Perm
	result.Report.Warnings = append(result.Report.Warnings, base.Report.Warnings...)
	if err := shape.Subtract(result.Profile, base.Profile); err != nil {
		return nil, diag.InFile(src.Name(), err)
	}
	return result, diag.InFile(src.Name(), Reshape(ctx, result, together))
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
