// Package launch starts a program with the variables that its runtimes need, and looks
// after its signals and descendants.
package launch

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Request says what to start.
type Request struct {
	Command []string
	// Runtimes names further runtimes to switch on. NoSwitches sets no switch at all.
	Runtimes   []string
	NoSwitches bool
	// FramePointers is set if stacks will be followed without any knowledge of the runtime.
	FramePointers bool
	// Tell and Warn give the user a line of text.
	Tell, Warn func(format string, args ...any)
}

// An Environment is how a command is started.
type Environment struct {
	Command []string
	// Variables holds what is added to the environment, as NAME=VALUE.
	Variables []string
	// Switched holds the runtimes whose logs the variables turn on.
	Switched map[*runtimes.Runtime]bool
	// Words holds the arguments and the environment as the user gave them.
	Words []string

	// Main is the runtime that the command starts with, or nil.
	Main *runtimes.Runtime

	request Request
	// executable is that of Main.
	executable string
	// home is empty if no place is safe. run is a directory in home.logs that lasts as long as the recording.
	home home
	run  string
}

// Prepare works out the switches. A switch that some versions refuse is first tried on the installed runtime.
func Prepare(ctx context.Context, request Request) (*Environment, error) {
	e := &Environment{
		Command: request.Command, Switched: map[*runtimes.Runtime]bool{},
		Words: slices.Concat(request.Command, os.Environ()), request: request,
	}
	e.Main, e.executable = runtimeOf(e.Command)
	if len(e.Command) == 0 || request.NoSwitches || !slices.ContainsFunc(runtimes.Switched(), e.Wants) {
		return e, nil
	}
	if err := e.moveIn(); err != nil {
		request.Warn("%v; some runtimes will log less, or nothing", err)
	}
	if err := e.setSwitches(ctx); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Environment) moveIn() error {
	h, err := findHome()
	if err != nil {
		return err
	}
	run := filepath.Join(h.logs, "run-"+rand.Text())
	if err := makeDir(run, fs.ModeSticky|0o733); err != nil {
		return err
	}
	e.home, e.run = h, run
	return nil
}

// LogDir returns the directory for runtimes that have nowhere else to log, or "".
func (e *Environment) LogDir() string { return e.home.logs }

// Close removes the run's directory.
func (e *Environment) Close() { os.RemoveAll(e.run) }

// expand fills in the directories in a variable's value.
func (e *Environment) expand(value string) string {
	dirs := []string{runtimes.FilesDir, e.home.files, runtimes.LogsDir, e.home.logs, runtimes.RunDir, e.run}
	return strings.NewReplacer(dirs...).Replace(value)
}

// isRequested reports whether the user has asked for a runtime's switch by name.
func (e *Environment) isRequested(r *runtimes.Runtime) bool {
	return slices.Contains(e.request.Runtimes, r.Switch.Name)
}

// Wants reports whether a runtime's switch is to be set. A runtime that is read from outside keeps its whole
// environment. Any other command may be a launcher, so it gets the switches that change nothing for a program.
func (e *Environment) Wants(r *runtimes.Runtime) bool {
	isLeftAlone := e.Main != nil && !e.Main.Switch.IsHarmless() && e.Main.IsProgram(filepath.Base(e.Command[0]))
	// A stack that is stored as the kernel took it lacks what a reader would add.
	needsLog := r == e.Main && e.request.FramePointers
	return e.isRequested(r) || needsLog || !isLeftAlone && r.Switch.IsHarmless()
}

const (
	conflictWarning   = "the switch for the log of %s is left out, since you have chosen how it compiles; for names, %s"
	unwritableWarning = "the log of %s is left off, since it goes into the working directory, which cannot be written to"
	refusalWarning    = "%s does not accept the switch for its log, so its functions will have no names; " +
		"try a newer version"
)

func (e *Environment) setSwitches(ctx context.Context) error {
	all := runtimes.Switched()
	chosen, refused := make([][]runtimes.Variable, len(all)), make([]string, len(all))
	var probes sync.WaitGroup
	for i, r := range all {
		s := r.Switch
		if !e.Wants(r) {
			continue
		}
		if s.LogsInCurrentDir && unix.Access(".", unix.W_OK) != nil {
			e.request.Warn(unwritableWarning, r.Engine)
			continue
		}
		if s.ConflictsWith(append(os.Environ(), strings.Join(e.Command, " "))) {
			e.request.Warn(conflictWarning, r.Engine, r.Logging)
			continue
		}
		program, _ := exec.LookPath(s.Name) // a runtime that is not installed needs no probe
		if r == e.Main {
			program = e.executable
		}
		probes.Go(func() {
			chosen[i] = e.firstAccepted(ctx, s, program)
			if chosen[i] == nil {
				refused[i] = program
			}
		})
	}
	probes.Wait()
	for i, r := range all {
		if refused[i] != "" && (r == e.Main || e.isRequested(r)) {
			e.request.Warn(refusalWarning, refused[i])
		}
		if chosen[i] != nil {
			e.set(r, chosen[i])
		}
	}
	return ctx.Err()
}

// set adds a runtime's setting to the environment.
func (e *Environment) set(r *runtimes.Runtime, setting []runtimes.Variable) {
	e.Switched[r] = true
	if e.request.FramePointers && r.Switch.ForCallGraph != nil {
		setting = r.Switch.ForCallGraph
	}
	e.Variables = append(e.Variables, e.assignments(setting)...)
	if !r.Switch.IsHarmless() {
		e.request.Tell("turning on the log of %s changes how it runs: %s", r.Engine, r.Switch.Changes)
	}
}

// assignments returns a setting as NAME=VALUE, added to what the user has set.
func (e *Environment) assignments(setting []runtimes.Variable) (all []string) {
	for _, v := range setting {
		value, theirs := e.expand(v.Value), os.Getenv(v.Name)
		switch {
		case theirs == "":
		case v.Separator == "":
			continue
		default:
			value = theirs + v.Separator + value
		}
		all = append(all, v.Name+"="+value)
	}
	return all
}

// firstAccepted returns the best setting with which program starts, or nil.
func (e *Environment) firstAccepted(ctx context.Context, s *runtimes.Switch, program string) []runtimes.Variable {
	namesHome := func(v runtimes.Variable) bool { return strings.Contains(v.Value, "{") }
	for _, setting := range s.Settings {
		if slices.ContainsFunc(setting, namesHome) && e.run == "" {
			continue
		}
		if program == "" || s.Probe == nil || e.accepts(ctx, program, s.Probe, setting) {
			return setting
		}
	}
	return nil
}

func (e *Environment) accepts(ctx context.Context, program string, args []string, setting []runtimes.Variable) bool {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	program, _ = filepath.Abs(program) // the probe runs in another directory
	probe := exec.CommandContext(ctx, program, args...)
	scratch, err := os.MkdirTemp(e.run, "jitconv-probe-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratch)
	probe.Dir, probe.Env = scratch, append(os.Environ(), "TMPDIR="+scratch)
	setting = slices.Clone(setting)
	for i := range setting {
		setting[i].Value = strings.ReplaceAll(setting[i].Value, runtimes.LogsDir, scratch)
	}
	probe.Env = append(probe.Env, e.assignments(setting)...)
	start := time.Now()
	err = probe.Run()
	if probe.Process != nil {
		for _, pattern := range []string{"/tmp/perf-%d.map", "/tmp/jit-%d.dump", "/tmp/jit-*-%d-*"} {
			logs, _ := filepath.Glob(fmt.Sprintf(pattern, probe.Process.Pid)) // the patterns are well formed
			for _, log := range logs {
				RemoveIfNewer(log, start)
			}
		}
	}
	return err == nil
}
