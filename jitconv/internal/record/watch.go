package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// watch records running processes, or all processes.
func (s *Session) watch(ctx context.Context) error {
	what, named := "all processes", s.plan.Sampling.PIDs
	if i := slices.IndexFunc(named, proc.HasEnded); i >= 0 {
		return fmt.Errorf("there is no process %d", named[i])
	}
	if len(named) > 0 {
		running := s.plan.Sampling.RunningProcesses()
		what = describeProcesses(named, len(running)-len(named))
		for _, pid := range running {
			undo := s.turnLogOn(attach.TargetOf(pid))
			defer undo()
		}
	}
	if err := s.startSampling(ctx, 0, what); err != nil {
		return err
	}
	s.warnOfPrivateDescendants()
	defer s.stopSampling()
	timeUp := s.timeUp()
	for {
		select {
		case <-s.nextLook(true):
			if len(named) > 0 && !slices.ContainsFunc(named, func(pid int) bool { return !proc.HasEnded(pid) }) {
				return nil
			}
		case <-s.signals:
			return nil
		case <-timeUp:
			return nil
		case <-s.recorder.Ended:
			return nil
		}
	}
}

// describeProcesses returns words such as "processes 7, 9 and 2 descendants".
func describeProcesses(named []int, descendants int) string {
	text := "process "
	if len(named) > 1 {
		text = "processes "
	}
	text += sampler.JoinPIDs(named, ", ")
	switch descendants {
	case 0:
		return text
	case 1:
		return text + " and 1 descendant"
	}
	return fmt.Sprintf("%s and %d descendants", text, descendants)
}

func (s *Session) warnOfPrivateDescendants() {
	if private := s.plan.Sampling.PrivateDescendants(); len(private) > 0 {
		const format = "you may not look into the descendants with the pids %s, so they are left out; run jitconv %s"
		s.plan.warn(format, sampler.JoinPIDs(private, ", "), diag.WithPrivilege(os.Geteuid() == 0, "SYS_PTRACE"))
	}
}

// turnLogOn turns on the log of a running process, or warns that its runtime cannot. undo turns the log off.
func (s *Session) turnLogOn(target attach.Target) (undo func()) {
	undo = func() {}
	programs := proc.ProgramsOf(target.PID)
	r, hasDump := runtimes.OfPrograms(programs), slices.ContainsFunc(programs, runtimes.IsJitdumpName)
	if r == nil || s.plan.noSwitches || hasDump || s.plan.reads(r) {
		return undo
	}
	target.MapDir = s.plan.mapDirs[r]
	var err error
	switch {
	case target.HasMap():
	case readers.CanRead(r):
		err = errors.New("an interpreter is not read if you pass --call-graph or perf supplies the samples")
	case r.Switch != nil && r.Switch.HasSocket:
		if err = target.StartDotnetLog(); err == nil {
			s.turnedOn[target.PID] = true
			undo = func() { _ = target.StopDotnetLog() } // the process may have ended
		}
	default:
		err = errors.New("its log is off, and cannot be turned on while it runs")
	}
	// A worker may be named from its parent's log. If it is not, the summary says so.
	if err != nil && slices.Contains(s.plan.Sampling.PIDs, target.PID) {
		const format = "the functions of process %d will have no names: %v; " +
			"restart it with jitconv record -- COMMAND, or %s"
		s.plan.warn(format, target.PID, err, r.Logging)
	}
	return undo
}
