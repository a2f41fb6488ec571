package launch

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A Program is a command that has been started, with its descendants.
type Program struct {
	main *gate
	// sentinel reports the signals that went to the whole process group.
	sentinel *gate
	tree     tree
	// Helper is a process of jitconv's own, which is no descendant of the program.
	Helper int
	// Members holds the processes that ran at the last look.
	Members map[int]proc.Status

	// stops is how many of stopSignals have been sent, and stopped is when the last was sent.
	stops   int
	stopped time.Time
	// busy is when the tree last used the processor, and ticks is the tree's processor time by then.
	busy  time.Time
	ticks int
	// changed is when a process last came or went.
	changed time.Time
	// isStopped is set if the program was stopped in the foreground at the last look.
	isStopped bool
}

// Start returns a program that waits for [Program.Open].
func Start(e *Environment) (*Program, error) {
	if _, err := lookUp(e.Command[0]); err != nil {
		return nil, err
	}
	if err := proc.AdoptOrphans(); err != nil {
		return nil, err
	}
	main, err := startGate(e.Command, e.Variables, ignoredAtStart())
	if err != nil {
		return nil, err
	}
	sentinel, err := startGate(nil, nil, 0)
	if err != nil {
		main.abandon()
		return nil, err
	}
	return &Program{main: main, sentinel: sentinel}, nil
}

// Thread returns the id of the thread that will become the program.
func (p *Program) Thread() int { return p.main.thread }

// Open lets the program run, or returns why the program cannot start.
func (p *Program) Open() error {
	p.busy, p.changed = time.Now(), time.Now()
	return p.main.open()
}

// Close ends the sentinel, and the gate if the program has not been opened.
func (p *Program) Close() {
	p.sentinel.abandon()
	p.main.abandon()
}

// Ended is closed once the program itself has ended.
func (p *Program) Ended() <-chan struct{} { return p.main.ended }

// Status returns the exit status as a shell would, or 0 if [Program.Stop] has ended the program.
func (p *Program) Status() int {
	status := p.main.status()
	isCause := func(sent unix.Signal) bool { return status == signalStatus(sent) }
	if slices.ContainsFunc(stopSignals[:p.stops], isCause) {
		return 0
	}
	return status
}

// Look brings Members up to date.
func (p *Program) Look() {
	before := p.Members
	p.Members = p.tree.members(p.main.Process.Pid, p.Helper, p.sentinel.Process.Pid)
	if !maps.EqualFunc(before, p.Members, func(_, _ proc.Status) bool { return true }) {
		p.changed = time.Now()
	}
	p.followStop()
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

// IsSteady reports whether the same processes have been running for a while.
func (p *Program) IsSteady() bool {
	return time.Since(p.changed) > 300*time.Millisecond && !p.isStopped
}

// stopSignals end a program once the time is up. Runtimes flush their logs at the first signal.
var stopSignals = []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGKILL}

const timeToStop = 5 * time.Second

// Stop sends the next signal that ends the program and its descendants, if a signal is due.
func (p *Program) Stop() {
	if p.stops == len(stopSignals) || time.Since(p.stopped) < timeToStop {
		return
	}
	for pid := range p.Members {
		_ = unix.Kill(pid, stopSignals[p.stops]) // the process may just have ended
	}
	p.stops, p.stopped = p.stops+1, time.Now()
}

// HasBusyDescendants reports whether descendants that outlive the program are still at work. An idle
// descendant counts as a daemon and is not waited for, unless the descendants have been asked to end.
func (p *Program) HasBusyDescendants(askedToEnd bool) bool {
	patience := time.Second
	if askedToEnd {
		patience = time.Duration(len(stopSignals)) * timeToStop
	}
	return len(p.Members) > 0 && time.Since(p.busy) < patience
}
