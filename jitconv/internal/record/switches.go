package record

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

func (p *Plan) setSwitches(ctx context.Context) error {
	main, executable := runtimeOfCommand(p.Command)
	all := runtimes.Switched()
	chosen, refused := make([][]runtimes.Variable, len(all)), make([]string, len(all))
	var probes sync.WaitGroup
	for i, r := range all {
		s := r.Switch
		if s.Changes != "" && r != main && !p.isRequested(r) || s.ConflictsWith(p.words) {
			continue
		}
		program, _ := exec.LookPath(s.Name) // one that is not installed refuses nothing
		if r == main {
			program = executable
		}
		probes.Go(func() {
			chosen[i] = p.firstAccepted(ctx, s, program)
			if chosen[i] == nil {
				refused[i] = program
			}
		})
	}
	probes.Wait()
	for i, r := range all {
		if refused[i] != "" && (r == main || p.isRequested(r)) {
			p.Warn("%s does not accept the switch for its log, so its functions will have no names; try a newer version", refused[i])
		}
		if chosen[i] == nil {
			continue
		}
		if err := p.set(r, chosen[i]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// set adds a runtime's setting to the plan.
func (p *Plan) set(r *runtimes.Runtime, setting []runtimes.Variable) (err error) {
	p.switched[r] = true
	for name, content := range r.Switch.Files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(p.scratch, name), []byte(content), 0o644))
	}
	switch {
	case r.Switch.Name == "node":
		setting, err = p.guardNode(setting)
	case r.Switch.Snapshots:
		setting = p.withAgent(setting)
	}
	for _, variable := range p.assignments(setting) {
		name, _, _ := strings.Cut(variable, "=")
		if !slices.ContainsFunc(p.Variables, func(v string) bool { return strings.HasPrefix(v, name+"=") }) {
			p.Variables = append(p.Variables, variable)
		}
	}
	if r.Switch.Changes != "" {
		p.Tell("turning on the log of %s changes how it runs: %s", r.Engine, r.Switch.Changes)
	}
	return err
}

// assignments returns a setting as NAME=VALUE, added to what the user has set.
func (p *Plan) assignments(setting []runtimes.Variable) (all []string) {
	for _, v := range setting {
		value, theirs := strings.ReplaceAll(v.Value, runtimes.Scratch, p.scratch), os.Getenv(v.Name)
		switch {
		case theirs == "":
		case v.Separator == "":
			continue
		case v.Name == "PATH":
			value += v.Separator + theirs
		default:
			value = theirs + v.Separator + strings.TrimPrefix(value, v.Separator)
		}
		all = append(all, v.Name+"="+value)
	}
	return all
}

// firstAccepted returns the best setting with which program starts, or nil.
func (p *Plan) firstAccepted(ctx context.Context, s *runtimes.Switch, program string) []runtimes.Variable {
	for _, setting := range s.Settings {
		if program == "" || s.Probe == nil || p.accepts(ctx, program, s.Probe, setting) {
			return setting
		}
	}
	return nil
}

func (p *Plan) accepts(ctx context.Context, program string, args []string, setting []runtimes.Variable) bool {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	program, _ = filepath.Abs(program) // which was found, and so has a path
	probe := exec.CommandContext(ctx, program, args...)
	probe.Dir, probe.Env = p.scratch, slices.Concat(os.Environ(), p.assignments(setting), []string{"TMPDIR=" + p.scratch})
	start := time.Now()
	err := probe.Run()
	if probe.Process != nil {
		for _, pattern := range []string{"/tmp/perf-%d.map", "/tmp/jit-%d.dump", "/tmp/jit-*-%d-*"} {
			logs, _ := filepath.Glob(fmt.Sprintf(pattern, probe.Process.Pid)) // the patterns are well formed
			for _, log := range logs {
				removeIfNewer(log, start)
			}
		}
	}
	return err == nil
}

// withAgent has JVMs use perf's agent, where that is installed. It writes a dump with times.
func (p *Plan) withAgent(setting []runtimes.Variable) []runtimes.Variable {
	perf, _ := exec.LookPath(p.Perf)
	perf, _ = filepath.EvalSymlinks(perf) // one that is missing is told of later
	for _, dir := range []string{filepath.Dir(perf) + "/../lib*", "/usr/lib*", "/usr/lib/*-linux-gnu*", "/usr/lib/linux-tools*", "/usr/lib/linux-tools/*"} {
		agents, _ := filepath.Glob(filepath.Join(dir, "libperf-jvmti.so"))
		if len(agents) == 0 || !filepath.IsAbs(agents[0]) || strings.ContainsAny(agents[0], " =") {
			continue
		}
		p.hasAgent = true
		options := "-XX:+PreserveFramePointer"
		if !slices.ContainsFunc(p.words, func(word string) bool { return strings.Contains(word, "libperf-jvmti") }) {
			options += " -agentpath:" + agents[0]
		}
		return []runtimes.Variable{{Name: setting[0].Name, Value: options, Separator: " "}, {Name: "JITDUMPDIR", Value: runtimes.Scratch}}
	}
	return setting
}
