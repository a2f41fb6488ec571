package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// watch records a running process, or all of them.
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
			s.jvms.TakeDue()
		case <-s.signals:
			return nil
		case <-timeUp:
			return nil
		case <-s.recorder.Ended:
			return nil
		}
	}
}

// turnLogOn does what can be done for a running process, and returns what undoes that.
func (s *Session) turnLogOn(target attach.Target) (undo func()) {
	undo = func() {}
	r := s.plan.runtime
	hasDump := slices.ContainsFunc(proc.ProgramsOf(target.PID), runtimes.IsJitdumpName)
	if r == nil || s.plan.noSwitches || hasDump {
		return undo
	}
	target.MapDir = s.plan.mapDirs[r]
	var err error
	switch {
	case r.AttachBy() == runtimes.AttachJVM:
		s.turnedOn = !target.HasMap()
		err = s.jvms.Add(target)
	case target.HasMap():
	case r.AttachBy() == runtimes.AttachDotnet:
		if err = target.StartDotnetLog(); err == nil {
			s.turnedOn = true
			undo = func() { _ = target.StopDotnetLog() } // it may have ended
		}
	default:
		err = errors.New("its log is off, and cannot be turned on while it runs")
	}
	advice := "restart it with jitconv record -- COMMAND, or " + r.Logging
	if errors.Is(err, attach.ErrTooOld) {
		advice = r.Logging
	}
	if err != nil {
		s.plan.warn("the functions of process %d will have no names: %v; %s", target.PID, err, advice)
	}
	return undo
}
