package jitconv

import (
	"context"
	"fmt"
	"regexp"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/profile/shape"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
)

// ProfileOptions adjust [Profile]. The zero value gives a pprof profile.
type ProfileOptions struct {
	Symbols []Symbols
	// SymFS is a directory that holds the recorded binaries at their recorded
	// paths, or by build id in its .debug.
	SymFS string
	// Format is FormatPprof or FormatFolded.
	Format Format
	// MergeVersions gives all versions of a function one name, without tier
	// marks and source positions, so that profiles can be compared.
	MergeVersions bool
	// SourceMaps gives JavaScript its original names, files and lines, from the
	// source maps that its files link to or contain.
	SourceMaps bool
	// From, unless it is nil, starts each stack at the outermost function that
	// matches, and drops the other samples. No match is an [ErrNoSymbols].
	From *regexp.Regexp
	// OnlyJIT keeps the program's own functions and its dependencies. The time in native code,
	// and in the runtime's builtins, stubs and library, goes to their callers, or else to one
	// frame for the thread. Garbage collection, compiling and unnamed code get frames of their own.
	OnlyJIT bool
	// Event names the only event to use, or for a pprof profile the value to show.
	// Folded stacks otherwise get the first.
	Event string
	// Inline adds source lines and inlined frames to native code that has DWARF.
	Inline bool
	// NoInline gives the time in inlined functions to the function that holds them, at
	// the line of the call.
	NoInline bool
	// Keep, Start and End are as in [TableOptions]. They apply where a dump's
	// times cannot be used: to a pprof profile, and to a recording on
	// another clock.
	Keep       Keep
	Start, End Time
}

// Profile writes a profile with named frames.
//
// From a perf recording it makes a self-contained one: JIT frames are named as
// by [Inject], native and kernel frames from their symbol tables, and stack
// dumps are unwound. In an
// existing pprof profile it names the JIT addresses from options.Symbols, and
// changes nothing else unless the options shape it.
func Profile(ctx context.Context, in Input, out Output, options ProfileOptions) (*Report, error) {
	only, err := fleet.Single(ctx, files.Input(in))
	if err != nil {
		return nil, err
	}
	defer only.Close()
	return writeProfile(ctx, only, out, options, FleetOptions{})
}

// ProfileAll writes one profile for the recordings and profiles among inputs, and for the recordings in
// the directories and tar files. Each recording is named from its own files, and its samples get the labels
// host and recording. docs/fleet.md has the rules.
//
// A recording that fails stops no other: its entry in [Report.Recordings] has the error. The error
// that is returned is for bad options, for having no recording that can be used, and for cancellation.
func ProfileAll(
	ctx context.Context, inputs []string, out Output, options ProfileOptions, many FleetOptions,
) (*Report, error) {
	found, err := many.find(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	return writeProfile(ctx, found, out, options, many)
}

func writeProfile(
	ctx context.Context, in *fleet.Fleet, out Output, options ProfileOptions, many FleetOptions,
) (*Report, error) {
	if out.Path == "" && out.Writer == nil {
		return nil, errNoOutput
	}
	if options.Format != "" && options.Format != FormatPprof && options.Format != FormatFolded {
		return nil, fmt.Errorf("cannot write a profile as %q: use %s or %s", options.Format, FormatPprof, FormatFolded)
	}
	format, table := export.Pprof, TableOptions{Keep: options.Keep, Start: options.Start, End: options.End}
	if options.Format == FormatFolded {
		format = export.Folded
	}
	if err := files.CheckOutput(files.Output(out)); err != nil { // rather now than after long work
		return nil, err
	}
	result, err := pipeline.Load(ctx, in, pipeline.Options{
		Build: assemble.Options{
			Options: replayOptions(options.Symbols, options.SymFS, table), NativeLines: options.Inline,
			Event: options.Event, OneEvent: options.Format == FormatFolded,
		},
		Shape: shape.Options{
			SourceMaps: options.SourceMaps, MergeVersions: options.MergeVersions, NoInline: options.NoInline,
			From: options.From, OnlyJIT: options.OnlyJIT,
		},
		KeepLabels: options.Format != FormatFolded, Jobs: many.Jobs, OnDone: many.tell,
	})
	if err != nil {
		return nil, err
	}
	defer result.Close()
	if err := pipeline.Write(ctx, files.Output(out), result.Result, format); err != nil {
		return nil, err
	}
	return exportReport(result.Report, files.Output(out).Name()), nil
}
