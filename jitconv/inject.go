package jitconv

import (
	"cmp"
	"context"
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/inject"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// InjectOptions adjust [Inject]. The zero value suits most recordings.
type InjectOptions struct {
	Symbols []Symbols
	// SymFS is a directory that holds the recorded binaries at their recorded
	// paths, or by build id in its .debug.
	SymFS string
	// Stacks says what becomes of the stack dumps of --call-graph dwarf.
	Stacks Stacks
	// SymsDir gets the ELF files. It defaults to the output's path plus
	// ".syms", or to perf.jit.data.syms for a Writer.
	SymsDir string
	// AllCode also keeps the code that no sample touches.
	AllCode bool
	// NoBuildIDCache keeps the ELF files out of perf's build-id cache, which
	// is $PERF_BUILDID_DIR, buildid.dir in perf's configuration, or else ~/.debug.
	NoBuildIDCache bool
}

// Stacks is what [Inject] does with stack dumps. The zero value converts them,
// unless the program's binary is missing or its machine is not one that jitconv
// unwinds.
type Stacks int

const (
	// ConvertStacks writes call chains, and drops the stack bytes.
	ConvertStacks = Stacks(inject.Convert)
	// KeepStacks leaves unwinding to perf.
	KeepStacks = Stacks(inject.Keep)
)

var errNoOutput = errors.New("no output was given")

// Inject writes a copy of a perf recording in which perf names each JIT frame
// for the code that was there at the time. docs/attribution.md has the rules,
// and says how dumps are found.
//
// A process whose dump is missing stops no other; the report tells of it.
func Inject(ctx context.Context, recording Input, out Output, options InjectOptions) (*Report, error) {
	if out.Path == "" && out.Writer == nil {
		return nil, errNoOutput
	}
	found, err := fleet.Single(ctx, files.Input(recording))
	if err != nil {
		return nil, err
	}
	defer found.Close()
	if err := files.CheckOutput(files.Output(out), found.Given...); err != nil {
		return nil, err
	}
	only := found.Members[0]
	report, err := inject.File(ctx, only.Input, options.forReplay(), options.forOutput(files.Output(out)))
	if err != nil {
		return nil, only.ShowError(err)
	}
	report.Show(only.Show)
	report.Warnings = append(report.Warnings, found.Missed()...)
	return exportReport(report, files.Output(out).Name()), nil
}

// InjectAll is [Inject] for the files among inputs, and for the recordings in the directories and tar
// files. It writes NAME.jit.data for each NAME.data, in a tree under outputDir that mirrors the inputs,
// or else beside them. options.SymsDir gets such a tree too.
//
// A recording that fails stops no other: its entry in [Report.Recordings] has the error. The error
// that is returned is for bad options, for finding no recording, and for cancellation.
func InjectAll(
	ctx context.Context, inputs []string, outputDir string, options InjectOptions, many FleetOptions,
) (*Report, error) {
	found, err := many.find(ctx, inputs)
	if err != nil {
		return nil, err
	}
	defer found.Close()
	report, err := inject.Fleet(ctx, found, inject.FleetOptions{
		Options: options.forOutput(files.Output{}), Replay: options.forReplay(),
		Dir: outputDir, Jobs: many.Jobs, OnDone: many.tell,
	})
	if err != nil {
		return nil, err
	}
	return exportReport(report, cmp.Or(outputDir, found.Name)), nil
}

func (o InjectOptions) forReplay() replay.Options {
	return replayOptions(o.Symbols, o.SymFS, TableOptions{})
}

func (o InjectOptions) forOutput(out files.Output) inject.Options {
	run := inject.Options{Output: out, SymsDir: o.SymsDir, AllCode: o.AllCode, Stacks: inject.Stacks(o.Stacks)}
	if !o.NoBuildIDCache {
		run.Caches = perfcache.Defaults()
	}
	return run
}
