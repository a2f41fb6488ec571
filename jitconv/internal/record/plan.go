// Package record samples a program, and gathers the recording and the dumps of its runtimes
// in one directory. Only the command uses it.
package record

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Options say what to record. Exactly one of a command, some pids and all processes is set.
type Options struct {
	Launch   launch.Request
	Sampling sampler.Config
	// Duration is 0 to record until the program ends.
	Duration time.Duration
	// SourceDirs are where to look for source files with relative names.
	SourceDirs []string
}

// A Plan says how a recording will be made. Nothing changes a plan once it is made.
type Plan struct {
	Environment *launch.Environment
	Sampling    sampler.Config

	duration   time.Duration
	noSwitches bool
	sourceDirs []string
	// mapDirs holds the directory that the user has chosen for each runtime's perf map, or "".
	mapDirs    map[*runtimes.Runtime]string
	tell, warn func(format string, args ...any)
}

// RuntimeNames returns the names that --runtime accepts.
func RuntimeNames() (names []string) {
	for _, r := range runtimes.Switched() {
		names = append(names, r.Switch.Name)
	}
	return names
}

// RuntimeName returns the entry of RuntimeNames for a name or an engine that the user has typed, or "".
func RuntimeName(given string) string {
	for _, r := range runtimes.Switched() {
		if strings.EqualFold(given, r.Switch.Name) || strings.EqualFold(given, r.Engine) {
			return r.Switch.Name
		}
	}
	return ""
}

// NewPlan chooses the runtimes' switches, and finds the processes that the pids belong to.
func NewPlan(ctx context.Context, options Options) (*Plan, error) {
	options.Launch.FramePointers = options.Sampling.CallGraph != ""
	environment, err := launch.Prepare(ctx, options.Launch)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Environment: environment, Sampling: options.Sampling, duration: options.Duration,
		noSwitches: options.Launch.NoSwitches, tell: options.Launch.Tell, warn: options.Launch.Warn,
		mapDirs: map[*runtimes.Runtime]string{}, sourceDirs: options.SourceDirs,
	}
	p.Sampling.PIDs = nil
	for _, id := range options.Sampling.PIDs { // an id may be a thread's
		if pid := proc.ProcessOf(id); !slices.Contains(p.Sampling.PIDs, pid) {
			p.Sampling.PIDs = append(p.Sampling.PIDs, pid)
		}
	}
	for _, r := range p.expectedRuntimes() {
		p.expect(r)
	}
	for _, r := range runtimes.Switched() {
		if name := r.Switch.MapDirVariable; name != "" {
			p.mapDirs[r] = p.variable(name)
		}
	}
	return p, nil
}

// expectedRuntimes returns that of the command, and of each process. Each may be nil.
func (p *Plan) expectedRuntimes() []*runtimes.Runtime {
	all := []*runtimes.Runtime{p.Environment.Main}
	for _, pid := range p.Sampling.PIDs {
		all = append(all, runtimes.OfPrograms(proc.ProgramsOf(pid)))
	}
	return all
}

// expect suits the sampling to a runtime, which may be nil.
func (p *Plan) expect(r *runtimes.Runtime) {
	if !readers.CanRead(r) {
		return
	}
	p.Sampling.ExpectsReader = true
	if r.HeldFrequency > 0 {
		p.Sampling.HeldFrequency = min(r.HeldFrequency, cmp.Or(p.Sampling.HeldFrequency, r.HeldFrequency))
	}
}

// reads reports whether a runtime will be read from outside. The runtime may be nil.
func (p *Plan) reads(r *runtimes.Runtime) bool {
	return readers.CanRead(r) && (r.HeldFrequency == 0 || p.Sampling.CanTap())
}

// variable returns the value of an environment variable in the first recorded process that has it.
func (p *Plan) variable(name string) (value string) {
	if len(p.Sampling.PIDs) == 0 {
		return os.Getenv(name)
	}
	for _, pid := range p.Sampling.RunningProcesses() {
		value = cmp.Or(value, proc.VariableOf(pid, name))
	}
	return value
}

// Close removes the run's temporary directory.
func (p *Plan) Close() { p.Environment.Close() }

func (p *Plan) hasCommand() bool { return len(p.Environment.Command) > 0 }
