// Package record runs perf and a program, with the logs of its runtimes turned on, and
// gathers the recording and those logs in one directory. Only the command uses it.
package record

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Options say what to record. One of Command, PID and All is set.
type Options struct {
	Command []string
	PID     int
	All     bool

	// Perf is the path or name of that program.
	Perf, Event string
	// Frequency and CallGraph are chosen for the runtime if they are zero.
	Frequency int
	CallGraph string
	Duration  time.Duration
	// Runtimes names those to switch on beyond the usual ones. NoSwitches sets none at all.
	Runtimes   []string
	NoSwitches bool

	// Tell and Warn give the user a line of text.
	Tell, Warn func(format string, args ...any)
}

// A Plan is what will be run.
type Plan struct {
	Options
	// Variables holds what is added to the environment, as NAME=VALUE.
	Variables []string
	// scratch is a directory for the time of the recording.
	scratch string
	// switched holds the runtimes whose logs the plan turns on.
	switched map[*runtimes.Runtime]bool
	// words holds the arguments and the environment as the user gave them.
	words     []string
	stackDump int
	// hasAgent is set if JVMs write a dump, and so need no snapshots.
	hasAgent bool
	// userOnly is set once the kernel has refused to show its own frames.
	userOnly bool
}

// RuntimeNames returns what Options.Runtimes may hold.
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

// NewPlan works out the switches. It tries those that a version may refuse on the
// runtimes that are installed.
func NewPlan(ctx context.Context, options Options) (*Plan, error) {
	scratch, err := os.MkdirTemp("", "jitconv-record-")
	if err != nil {
		return nil, err
	}
	p := &Plan{Options: options, scratch: scratch, switched: map[*runtimes.Runtime]bool{}, words: slices.Concat(options.Command, os.Environ())}
	if len(p.Command) > 0 && !p.NoSwitches {
		err = p.setSwitches(ctx)
	}
	for _, r := range runtimes.Switched() {
		if p.isRequested(r) || r == p.mainRuntime() {
			p.stackDump = max(p.stackDump, r.Switch.StackDump)
		}
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close removes what the plan has prepared.
func (p *Plan) Close() { os.RemoveAll(p.scratch) }

func (p *Plan) isRequested(r *runtimes.Runtime) bool {
	return slices.Contains(p.Runtimes, r.Switch.Name)
}

// mainRuntime returns the runtime of the command or the process, or nil.
func (p *Plan) mainRuntime() *runtimes.Runtime {
	if p.PID != 0 {
		return runtimes.OfPrograms(programsOf(p.PID))
	}
	r, _ := runtimeOfCommand(p.Command)
	return r
}

// runtimeOfCommand returns the runtime that a command starts with, and its executable.
// It looks through env and through a script's first line.
func runtimeOfCommand(command []string) (r *runtimes.Runtime, executable string) {
	const deepest = 4
	for depth := 0; len(command) > 0 && depth < deepest; depth++ {
		path, _ := exec.LookPath(command[0]) // one that is missing is told of later
		resolved, _ := filepath.EvalSymlinks(path)
		for _, r := range runtimes.Switched() {
			if r.IsProgram(filepath.Base(command[0])) || r.IsProgram(filepath.Base(resolved)) {
				return r, path
			}
		}
		if filepath.Base(command[0]) != "env" {
			command = interpreterOf(path)
			continue
		}
		command = command[1:]
		for len(command) > 0 && (strings.HasPrefix(command[0], "-") || strings.Contains(command[0], "=")) {
			command = command[1:]
		}
	}
	return nil, ""
}

// interpreterOf returns the words of a script's #! line.
func interpreterOf(path string) []string {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 1024)) // what cannot be read is no script
	first, rest, _ := strings.Cut(string(head), "\n")
	line, isScript := strings.CutPrefix(first, "#!")
	if !isScript {
		return nil
	}
	// pip and conda write this where the interpreter's path is too long for the first line.
	if second, isWrapper := strings.CutPrefix(rest, "'''exec' "); isWrapper {
		line = strings.ReplaceAll(second, `"`, "")
	}
	return strings.Fields(line)
}
