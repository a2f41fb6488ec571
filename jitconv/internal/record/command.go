package record

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
)

// runCommand starts the program, and records until it and its busy descendants have ended.
func (s *Session) runCommand(ctx context.Context) (status int, err error) {
	environment := s.plan.Environment
	s.daemons = findDaemons()
	program, err := launch.Start(environment)
	if err != nil {
		return 0, err
	}
	defer program.Close()
	if err := s.startSampling(ctx, program.Thread(), launch.Quote(environment.Command[0])); err != nil {
		return 0, err
	}
	defer s.stopSampling()
	program.Helper = s.recorder.Helper
	if err = program.Open(); err == nil {
		s.follow(program)
		s.survivors = program.Members
		s.warnOfDaemons()
	}
	return program.Status(), err
}

// follow returns once the program has ended, and there is nothing left to wait for.
func (s *Session) follow(program *launch.Program) {
	timeUp, ended := s.timeUp(), program.Ended()
	var hasEnded, interrupted, stopping bool
	for {
		select {
		case <-s.nextLook(program.IsSteady() && !hasEnded):
		case <-ended:
			ended, hasEnded = nil, true
		case <-timeUp:
			s.stopSampling()
			stopping = true
		case received := <-s.signals:
			program.Pass(received.(unix.Signal))
			asksToEnd := launch.AsksToEnd(received)
			if asksToEnd && interrupted && hasEnded {
				return
			}
			interrupted = interrupted || asksToEnd
		}
		program.Look()
		s.lookForClients(program)
		if stopping {
			program.Stop()
		}
		if hasEnded && !program.HasBusyDescendants(interrupted || stopping) {
			return
		}
	}
}
