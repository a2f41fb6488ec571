package account

import (
	"maps"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// The records of one context switch cost the program about a microsecond. While it switches very often, the
// ledger pauses them, and takes a census of the scheduler's own tallies every few milliseconds instead. A thread's
// tally is gone once the thread has ended, so an exit brings the records back for a while.
//
//	switch records   ────────┤                   ├────────
//	censuses                 ╵    ╵    ╵    ╵    ╵
//
// The records also leave out the switch itself, which can be a quarter of such a program's time. So
// where they cannot be paused, the censuses go on beside them, and add that time.

const (
	// A program is hectic if its threads take so many turns in a second, and those are so short on average.
	hecticTurns, hecticTurn = 10_000, uint64(40 * time.Microsecond)
	// shortestWindow is the least time over which that is judged.
	shortestWindow = uint64(15 * time.Millisecond)
	// longestSwitch is the most time that the records leave out of one turn.
	longestSwitch = uint64(10 * time.Microsecond)
	// calm is how long no thread must have ended before each pause but the first.
	calm = uint64(time.Second)
	// staleness is how far the tally of a running thread may lag, since only a tick updates it.
	staleness = uint64(10 * time.Millisecond)
)

// A Tally is what the scheduler has counted for a thread since its start.
type Tally struct {
	// Ran is the time on a processor, and Queued the time spent waiting for one.
	Ran, Queued uint64
	Turns       uint64
}

// A Scheduler gives the threads' times without the records of context switches.
type Scheduler interface {
	// MayPause reports whether nothing else needs the records now.
	MayPause() bool
	PauseSwitches(isPaused bool)
	TallyOf(tid int) (tally Tally, exists bool)
	IsRunning(tid int) bool
	Now() uint64
}

// A census holds the tallies of all threads at one time. That time lies ahead of the events that the ledger has had.
type census struct {
	time    uint64
	tallies map[int]Tally
	// pauses is set if no records of switches come from then on.
	pauses bool
	// running says which threads ran, if the census ends a pause.
	running map[int]bool
}

// pauses is the ledger's state between switch records and censuses.
type pauses struct {
	// scheduler is nil if the kernel keeps no tallies.
	scheduler Scheduler
	// isPaused is set while the events are from a time without switch records.
	isPaused, hasPaused bool
	// pending is the census that the events have not reached yet, or nil.
	pending *census
	// window holds the turns and the time that all threads have had since windowStart.
	window      Tally
	windowStart uint64
	isHectic    bool
	// mayPauseAt and nextCensusAt are the earliest times for those.
	mayPauseAt, nextCensusAt uint64
}

// judgeWindow decides whether the program is hectic, and starts a new window.
func (p *pauses) judgeWindow(now uint64) {
	seconds := time.Duration(now - p.windowStart).Seconds()
	p.isHectic = float64(p.window.Turns) > hecticTurns*seconds && p.window.Ran < p.window.Turns*hecticTurn
	p.window, p.windowStart = Tally{}, now
}

// UseScheduler lets the ledger take censuses. The time that its threads have had so far is not part of the recording.
func (l *Ledger) UseScheduler(s Scheduler) {
	l.scheduler = s
	for tid, t := range l.threads {
		t.tally, _ = s.TallyOf(tid)
		t.ceiling.start = t.tally.Ran
	}
}

// putOffPause notes that a thread has ended, so that the switch records are needed.
func (p *pauses) putOffPause(now uint64) {
	p.mayPauseAt = now + shortestWindow
	if p.hasPaused {
		p.mayPauseAt = now + calm
	}
}

// reconsider starts, continues or ends a pause.
func (l *Ledger) reconsider(now uint64) {
	if l.scheduler == nil || l.pending != nil {
		return
	}
	if !l.isPaused && now >= l.windowStart+shortestWindow {
		l.judgeWindow(now)
	}
	wantsPause := l.isHectic && now >= l.mayPauseAt && l.scheduler.MayPause()
	switch {
	case wantsPause && !l.isPaused:
		l.pending, l.hasPaused = l.takeCensus(true), true
		l.scheduler.PauseSwitches(true)
	case !wantsPause && l.isPaused:
		l.scheduler.PauseSwitches(false)
		l.pending = l.takeCensus(false)
	case l.isHectic && now >= l.nextCensusAt:
		l.pending = l.takeCensus(l.isPaused)
	}
}

func (l *Ledger) takeCensus(pauses bool) *census {
	const restsForEachWork = 50 // so that a program with many threads costs jitconv no more than a small one
	start := l.scheduler.Now()
	c := &census{tallies: map[int]Tally{}, pauses: pauses, running: map[int]bool{}}
	for tid := range l.threads {
		if tally, exists := l.scheduler.TallyOf(tid); exists {
			c.tallies[tid] = tally
		}
		c.running[tid] = l.isPaused && !pauses && l.scheduler.IsRunning(tid)
	}
	c.time = l.scheduler.Now()
	l.nextCensusAt = c.time + max(restsForEachWork*(c.time-start), shortestWindow)
	return c
}

// reach enters the pending census once the events have come as far as its time.
func (l *Ledger) reach(now uint64) {
	c := l.pending
	if c == nil || now < c.time {
		return
	}
	l.pending = nil
	if l.isPaused {
		l.countTallies(c)
	} else {
		l.addSwitchingTime(c)
	}
	switch {
	case c.pauses && !l.isPaused:
		l.stopCountingSwitches(c)
	case !c.pauses && l.isPaused:
		l.resumeCountingSwitches(c)
	}
}

// addSwitchingTime gives each thread the time that its tally has gained beyond what the records have shown.
func (l *Ledger) addSwitchingTime(c *census) {
	for _, tid := range slices.Sorted(maps.Keys(l.threads)) {
		t := l.threads[tid]
		l.settle(t, c.time)
		tally, isTallied := c.tallies[tid]
		if !isTallied { // the thread has started only just now
			tally.Ran = t.ran
		}
		shown := t.tally.Ran + t.recorded.Ran
		leftOut := min(tally.Ran-min(shown, tally.Ran), t.recorded.Turns*longestSwitch)
		l.charge(t, leftOut)
		t.unclaimed += leftOut
		t.tally, t.recorded = tally, Tally{}
	}
}

// ClaimSwitchingTime returns how much of a thread's wait to leave out. By the records, a switch
// is part of a wait, but its time counts as CPU time and must not count twice. l may be nil.
func (l *Ledger) ClaimSwitchingTime(tid int, wait uint64) uint64 {
	if l == nil || l.threads[tid] == nil {
		return 0
	}
	t := l.threads[tid]
	claimed := min(t.unclaimed, wait/2, longestSwitch)
	t.unclaimed -= claimed
	return claimed
}

// stopCountingSwitches starts a pause.
func (l *Ledger) stopCountingSwitches(c *census) {
	l.isPaused = true
	for _, t := range l.threads {
		l.endStarving(t, c.time)
		t.counted, t.load = c.time, 0
	}
	clear(l.running)
	l.window, l.windowStart = Tally{}, c.time
}

// resumeCountingSwitches ends a pause.
func (l *Ledger) resumeCountingSwitches(c *census) {
	l.isPaused = false
	for tid, t := range l.threads {
		// A thread that runs may stay in the kernel, and so cause no record. The census lacks the newest threads.
		if isRunning, wasAsked := c.running[tid]; isRunning || !wasAsked && l.scheduler.IsRunning(tid) {
			l.Run(perfdata.Origin{PID: t.pid, TID: tid, Time: c.time})
		}
	}
}

// countTallies gives each thread the time by which its tally has grown.
func (l *Ledger) countTallies(c *census) {
	var tallied []*thread
	for _, tid := range slices.Sorted(maps.Keys(c.tallies)) {
		if t := l.threads[tid]; t != nil {
			l.countTally(t, c.tallies[tid], c.time)
			tallied = append(tallied, t)
		}
	}
	for _, t := range tallied { // only now is the debt of all threads together known
		l.writeDebt(t, c.time)
	}
	l.judgeWindow(c.time)
}

func (l *Ledger) countTally(t *thread, tally Tally, now uint64) {
	elapsed := max(now-min(t.counted, now), 1)
	// An exec can hand an id to another thread, whose tally is unrelated.
	growth := func(from, to uint64) uint64 { return min(to-min(from, to), elapsed+staleness) }
	ran, turns := growth(t.tally.Ran, tally.Ran), growth(t.tally.Turns, tally.Turns)
	l.charge(t, ran)
	l.Starved += growth(t.tally.Queued, tally.Queued)
	l.window.Turns += turns
	t.tally, t.counted, t.turn = tally, now, ran/max(turns, 1)
	t.load = min(float64(ran)/float64(elapsed), 1)
}

// extrapolate counts the last moments of a thread that no census will see again, at its latest pace.
func (l *Ledger) extrapolate(t *thread, now uint64) {
	if l.isPaused && now > t.counted {
		l.charge(t, uint64(t.load*float64(now-t.counted)))
	}
}
