package launch

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A Program is one that has been started, and its descendants.
type Program struct {
	main *gate
	// sentinel is a gate that never opens. It gets a signal that went to the whole
	// process group, which tells that the program has had it too.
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

// Thread returns the one that will become the program.
func (p *Program) Thread() int { return p.main.thread }

// Open lets the program run, or returns why it cannot.
func (p *Program) Open() error {
	p.busy, p.changed = time.Now(), time.Now()
	return p.main.open()
}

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

// stopSignals end a program once the time is up. Runtimes flush their logs at the first.
var stopSignals = []unix.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGKILL}

const timeToStop = 5 * time.Second

// Stop sends the next signal that ends the program and its descendants, if that is due.
func (p *Program) Stop() {
	if p.stops == len(stopSignals) || time.Since(p.stopped) < timeToStop {
		return
	}
	for pid := range p.Members {
		_ = unix.Kill(pid, stopSignals[p.stops]) // it may just have ended
	}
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
