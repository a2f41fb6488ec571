package launch

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A Program is one that has been started, and its descendants.
type Program struct {
	main *gate
	// sentinel is a gate that never opens. It dies of a signal that went to the whole
	// process group, as Ctrl-C does, which tells that the program has had it too.
	sentinel *gate
	tree     tree
	// Helper is a process of jitconv's own, which is no descendant of the program.
	Helper int
	// Members holds the processes that ran at the last look.
	Members map[int]proc.Status

	// stops is how many of stopSignals have been sent, and stopped when the last was.
	stops   int
	stopped time.Time
	// busy is when the tree last used the processor, and ticks how much it had by then.
	busy  time.Time
	ticks int
}

// Start returns a program that waits for [Program.Open].
func Start(e *Environment) (*Program, error) {
	if _, err := lookUp(e.Command[0]); err != nil {
		return nil, err
	}
	if err := proc.AdoptOrphans(); err != nil {
		return nil, err
	}
	main, err := startGate(e.Command, e.Variables)
	if err != nil {
		return nil, err
	}
	sentinel, err := startGate(nil, nil)
	if err != nil {
		main.abandon()
		return nil, err
	}
	return &Program{main: main, sentinel: sentinel}, nil
}

// Thread returns the one that will become the program.
func (p *Program) Thread() int { return p.main.thread }

// Open lets the program run, or returns why it cannot.
func (p *Program) Open() error { return p.main.open() }

// Close ends a program that has not been opened, and the helpers of one that has.
func (p *Program) Close() {
	p.sentinel.abandon()
	p.main.abandon()
}

// Ended is closed once the program itself has.
func (p *Program) Ended() <-chan struct{} { return p.main.ended }

// Status returns its exit status as a shell would, or 0 if [Program.Stop] has ended it.
func (p *Program) Status() int {
	status := p.main.status()
	if slices.ContainsFunc(stopSignals[:p.stops], func(sent unix.Signal) bool { return status == signalStatus(sent) }) {
		return 0
	}
	return status
}

// Look brings Members up to date.
func (p *Program) Look() {
	p.Members = p.tree.members(p.main.Process.Pid, p.Helper, p.sentinel.Process.Pid)
	ticks := 0
	for _, member := range p.Members {
		ticks += member.Ticks
	}
	// A process that only wakes now and then is idle too.
	const busyTicks = 5
	_, mainRuns := p.Members[p.main.Process.Pid]
	if mainRuns || ticks >= p.ticks+busyTicks || ticks < p.ticks {
		p.ticks, p.busy = ticks, time.Now()
	}
}

// stopSignals end a program once the time is up. Runtimes flush their logs at the first.
var stopSignals = []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGKILL}

const timeToStop = 5 * time.Second

// Stop sends the next signal that ends the program and its descendants, if that is due.
func (p *Program) Stop() {
	if p.stops == len(stopSignals) || time.Since(p.stopped) < timeToStop {
		return
	}
	p.signalAll(stopSignals[p.stops], false)
	p.stops, p.stopped = p.stops+1, time.Now()
}

// HasBusyDescendants reports whether any that outlive the program are still at work. An
// idle one is a daemon, unless it has been asked to end and is taking its time.
func (p *Program) HasBusyDescendants(askedToEnd bool) bool {
	patience := time.Second
	if askedToEnd {
		patience = time.Duration(len(stopSignals)) * timeToStop
	}
	return len(p.Members) > 0 && time.Since(p.busy) < patience
}

// Pass gives the program a signal that only jitconv has had.
func (p *Program) Pass(received unix.Signal) {
	const moment = 100 * time.Millisecond
	select {
	case <-p.sentinel.ended:
		if sentinel, err := startGate(nil, nil); err == nil {
			p.sentinel.abandon()
			p.sentinel = sentinel
		}
	case <-time.After(moment):
		p.Look()
		p.signalAll(received, true)
	}
}

// signalAll signals the program and its descendants, or only those that Ctrl-C would reach.
func (p *Program) signalAll(signal unix.Signal, onlyGroup bool) {
	for pid, member := range p.Members {
		if !onlyGroup || member.Group == unix.Getpgrp() || pid == p.main.Process.Pid {
			_ = unix.Kill(pid, signal) // it may just have ended
		}
	}
}
