package jitconv

import (
	"context"
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/inject"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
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
	data, err := perfdata.Open(ctx, files.Input(recording))
	if err != nil {
		return nil, err
	}
	session, err := replay.Open(ctx, data, replayOptions(options.Symbols, options.SymFS, TableOptions{}))
	if err != nil {
		return nil, err
	}
	defer session.Close()

	run := inject.Options{Output: files.Output(out), SymsDir: options.SymsDir, AllCode: options.AllCode, Stacks: inject.Stacks(options.Stacks)}
	if !options.NoBuildIDCache {
		run.Caches = perfcache.Defaults()
	}
	report, err := inject.Run(ctx, session, run)
	if err != nil {
		return nil, err
	}
	return exportReport(report, files.Output(out).Name()), nil
}
