package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// watch records a running process, or all processes.
func (s *Session) watch(ctx context.Context) error {
	what, pid := "all processes", s.plan.Sampling.PID
	if pid != 0 {
		if _, exists := proc.StatusOf(pid); !exists {
			return fmt.Errorf("there is no process %d", pid)
		}
		what = fmt.Sprint("process ", pid)
		undo := s.turnLogOn(attach.TargetOf(pid))
		defer undo()
	}
	if err := s.startSampling(ctx, 0, what); err != nil {
		return err
	}
	defer s.stopSampling()
	timeUp := s.timeUp()
	for {
		select {
		case <-s.nextLook(true):
			if pid != 0 && proc.HasEnded(pid) {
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

// turnLogOn turns on the log of a running process, or warns that its runtime cannot. undo turns the log off.
func (s *Session) turnLogOn(target attach.Target) (undo func()) {
	undo = func() {}
	r := s.plan.runtime
	hasDump := slices.ContainsFunc(proc.ProgramsOf(target.PID), runtimes.IsJitdumpName)
	if r == nil || s.plan.noSwitches || hasDump || readers.CanRead(r) {
		return undo
	}
	target.MapDir = s.plan.mapDirs[r]
	var err error
	switch {
	case target.HasMap():
	case r.Switch != nil && r.Switch.HasSocket:
		if err = target.StartDotnetLog(); err == nil {
			s.turnedOn[target.PID] = true
			undo = func() { _ = target.StopDotnetLog() } // the process may have ended
		}
	default:
		err = errors.New("its log is off, and cannot be turned on while it runs")
	}
	if err != nil {
		const format = "the functions of process %d will have no names: %v; " +
			"restart it with jitconv record -- COMMAND, or %s"
		s.plan.warn(format, target.PID, err, r.Logging)
	}
	return undo
}
