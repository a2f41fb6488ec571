// Package record samples a program, with the logs of its runtimes turned on, and
// gathers the recording and those logs in one directory. Only the command uses it.
package record

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Options say what to record. One of a command, a pid and all processes is set.
type Options struct {
	Launch   launch.Request
	Sampling sampler.Config
	// Duration is 0 to record until the program ends.
	Duration time.Duration
}

// A Plan is what will be run. It does not change.
type Plan struct {
	Environment *launch.Environment
	Sampling    sampler.Config

	duration   time.Duration
	noSwitches bool
	// runtime is that of the command or the process, or nil.
	runtime *runtimes.Runtime
	// mapDirs holds where the user has runtimes write their maps.
	mapDirs    map[*runtimes.Runtime]string
	tell, warn func(format string, args ...any)
}

// RuntimeNames returns what a request may hold.
func RuntimeNames() (names []string) {
	for _, r := range runtimes.Switched() {
		names = append(names, r.Switch.Name)
	}
	return names
}

// RuntimeName returns the name in RuntimeNames that the user means, or "".
func RuntimeName(given string) string {
	for _, r := range runtimes.Switched() {
		if strings.EqualFold(given, r.Switch.Name) || strings.EqualFold(given, r.Engine) {
			return r.Switch.Name
		}
	}
	return ""
}

// NewPlan works out the switches, and how to sample.
func NewPlan(ctx context.Context, options Options) (*Plan, error) {
	options.Launch.FramePointers = options.Sampling.CallGraph != ""
	environment, err := launch.Prepare(ctx, options.Launch)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Environment: environment, Sampling: options.Sampling, duration: options.Duration,
		noSwitches: options.Launch.NoSwitches, tell: options.Launch.Tell, warn: options.Launch.Warn,
		mapDirs: map[*runtimes.Runtime]string{},
	}
	p.runtime, _ = launch.RuntimeOf(environment.Command)
	if pid := p.Sampling.PID; pid != 0 {
		p.Sampling.PID = proc.ProcessOf(pid)
		p.runtime = runtimes.OfPrograms(proc.ProgramsOf(pid))
	}
	for _, r := range runtimes.Switched() {
		if name := r.Switch.MapDirVariable; name != "" {
			p.mapDirs[r] = p.variable(name)
		}
	}
	return p, nil
}

// variable returns one in the environment of what is recorded.
func (p *Plan) variable(name string) string {
	if p.Sampling.PID != 0 {
		return proc.VariableOf(p.Sampling.PID, name)
	}
	return os.Getenv(name)
}

// Close removes what the plan has prepared.
func (p *Plan) Close() { p.Environment.Close() }

// isWanted reports whether a runtime is the main one, or has been named by the user.
func (p *Plan) isWanted(r *runtimes.Runtime) bool {
	return r == p.runtime || p.Environment.IsRequested(r)
}

func (p *Plan) hasCommand() bool { return len(p.Environment.Command) > 0 }
