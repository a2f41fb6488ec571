package record

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A run is a program that the session has started, and its descendants.
type run struct {
	*session
	program *gate
	// witness is a gate that never opens. It dies of a signal that went to the whole
	// process group, as Ctrl-C does, which tells that the program has had it too.
	witness *gate
	tree    tree
	members map[int]status

	interrupted bool
	// stopping is when the time ran out, and stops how many signals have been sent since.
	stopping time.Time
	stops    int
	// busy is when the tree last used the processor, and ticks how much it had by then.
	busy  time.Time
	ticks int
}

// runCommand starts the program, and records until it and its busy descendants have ended.
func (s *session) runCommand(ctx context.Context) (status int, err error) {
	if _, err := lookUp(s.Command[0]); err != nil {
		return 0, err
	}
	r := &run{session: s}
	if r.program, err = startGate(s.Command, s.Variables); err != nil {
		return 0, err
	}
	if r.witness, err = startGate(nil, nil); err != nil {
		r.program.abandon()
		return 0, err
	}
	defer func() { r.witness.abandon() }()
	if s.perf, err = s.startPerf(ctx, s.dir, r.program.thread); err != nil {
		r.program.abandon()
		return 0, err
	}
	s.announce(Quote(s.Command[0]))
	if err := r.program.open(); err != nil {
		s.perf.stop()
		return r.program.status(), err
	}
	r.follow()
	s.perf.stop()
	s.jvms.takeLast()

	status = r.program.status()
	if slices.ContainsFunc(stopSignals[:r.stops], func(sent unix.Signal) bool { return status == signalStatus(sent) }) {
		return 0, nil // it was ended as the user asked
	}
	return status, nil
}

// follow returns once the program has ended, and there is nothing left to wait for.
func (r *run) follow() {
	ticks, timeUp, ended := time.Tick(tickEvery), r.timeUp(), r.program.ended
	for {
		select {
		case <-ticks:
		case <-ended:
			ended, r.busy = nil, time.Now()
		case <-timeUp:
			r.perf.stop()
			r.jvms.takeLast()
			r.stopping = time.Now()
		case received := <-r.signals:
			r.pass(received.(unix.Signal))
			if ended == nil && r.interrupted && received != unix.SIGQUIT {
				return
			}
			r.interrupted = r.interrupted || received != unix.SIGQUIT
		}
		r.look()
		if ended == nil && !r.isWorthWaiting() {
			return
		}
	}
}

// look brings the session up to date with its processes.
func (r *run) look() {
	r.members = r.tree.members(r.program.Process.Pid, r.perf.cmd.Process.Pid, r.witness.Process.Pid)
	ticks := 0
	for pid, member := range r.members {
		ticks += member.ticks
		if !r.NoSwitches && !r.hasAgent && r.stopping.IsZero() {
			r.jvms.addIfListening(pid)
		}
	}
	// A process that only wakes now and then is idle too.
	const busyTicks = 5
	if ticks >= r.ticks+busyTicks || ticks < r.ticks {
		r.ticks, r.busy = ticks, time.Now()
	}
	if r.stopping.IsZero() {
		r.jvms.takeDue()
	} else if r.stops < len(stopSignals) && time.Since(r.stopping) >= time.Duration(r.stops)*timeToStop {
		r.signalAll(stopSignals[r.stops], false)
		r.stops++
	}
}

// stopSignals end a program once the time is up. Runtimes flush their logs at the first.
var stopSignals = []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGKILL}

const timeToStop = 5 * time.Second

// isWorthWaiting reports whether descendants that outlive the program are still at work. An
// idle one is a daemon, unless it has been asked to end and is taking its time.
func (r *run) isWorthWaiting() bool {
	patience := time.Second
	if r.interrupted || !r.stopping.IsZero() {
		patience = time.Duration(len(stopSignals)) * timeToStop
	}
	return len(r.members) > 0 && time.Since(r.busy) < patience
}

// pass gives the program a signal that only jitconv has had.
func (r *run) pass(received unix.Signal) {
	const moment = 100 * time.Millisecond
	select {
	case <-r.witness.ended:
		if witness, err := startGate(nil, nil); err == nil {
			r.witness.abandon()
			r.witness = witness
		}
	case <-time.After(moment):
		r.look()
		r.signalAll(received, true)
	}
}

// signalAll signals the program and its descendants, or only those that Ctrl-C would reach.
func (r *run) signalAll(signal unix.Signal, onlyGroup bool) {
	for pid, member := range r.members {
		if !onlyGroup || member.group == unix.Getpgrp() || pid == r.program.Process.Pid {
			_ = unix.Kill(pid, signal) // it may just have ended
		}
	}
}
