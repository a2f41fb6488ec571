// Package account finds the CPU time that no sample covers, and its cause.
//
// Context switches tell how long each thread has run, and each sample covers one period of that time.
// What a thread has run beyond its samples is its debt. Chance gives one thread a debt and another a
// surplus, so a debt only counts as far as all threads together have one.
package account

import (
	"maps"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Ledger keeps the accounts of all recorded threads. It takes events in time order.
type Ledger struct {
	Settings
	// Starved is how long threads have waited for a processor after they were preempted.
	Starved uint64
	// Unexplained is the time without samples that has no known cause.
	Unexplained uint64

	threads, running map[int]*thread
	families         map[int]*family
	// last is the thread that has run most recently.
	last *thread
	// debt is that of all threads together. covered is the time in all samples and gaps.
	debt    int64
	covered uint64
	// stolen is the time that a host is known to have withheld from the threads.
	// stolenBefore is what it had withheld from the whole machine when the recording started.
	stolen, stolenBefore uint64
	// losses counts the times that the kernel has dropped records.
	losses int
	// rounds holds the times of the last round, and of the round before.
	rounds [2]uint64

	pauses
}

// Settings say how the samples are taken, and where gaps go.
type Settings struct {
	// Period is the time between two samples of a running thread.
	Period uint64
	// HidesKernel is set if the kernel drops the samples in its own code.
	HidesKernel bool
	// Stolen returns how long a virtual machine's host has withheld all processors since the machine started.
	Stolen func() uint64
	// Counted returns the CPU time of all threads so far, by a counter that loses nothing.
	Counted func() uint64
	// Write takes some time without samples, which ends at the origin's time.
	Write func(cause perfdata.Gap, at perfdata.Origin, length uint64)
	// ChildrenOf returns the CPU time of the descendants that a process has waited for, and the time now.
	ChildrenOf func(pid int) (sum, now uint64)
}

type thread struct {
	pid, tid int
	born     uint64
	// counted is the time up to which the thread's time is counted. turn is how long its latest turn has lasted.
	counted, turn uint64
	// preempted is when the thread was taken off a processor that it still wanted, or 0.
	preempted uint64
	ran       uint64
	debt      int64
	// isInKernel is set if the thread has had a gap in the kernel since its last sample.
	isInKernel bool
	// losses is the ledger's count at the thread's last sample or switch.
	losses int
	// tally is from the last census. load is the share of the time before that census for which the thread has run.
	tally Tally
	load  float64
	// recorded holds the time and the turns that the switch records have shown since that census.
	recorded Tally
	// unclaimed is the time of the thread's switches that has not been taken out of its waits.
	unclaimed uint64
	ceiling   ceiling
}

// NewLedger returns a ledger without threads.
func NewLedger(settings Settings) *Ledger {
	return &Ledger{
		Settings: settings, threads: map[int]*thread{}, running: map[int]*thread{}, families: map[int]*family{},
		stolenBefore: settings.Stolen(),
	}
}

// Switch notes that a thread takes or leaves a processor.
func (l *Ledger) Switch(s perfdata.Switch) {
	if l.reach(s.Time); l.isPaused {
		return
	}
	if !s.Out {
		delete(l.running, s.TID) // if the switch before was lost, the time since then is unknown
		l.window.Turns++
	}
	t := l.Run(s.Origin)
	if !s.Out {
		t.recorded.Turns++
		return
	}
	l.settle(t, s.Time)
	delete(l.running, s.TID)
	if s.Preempted {
		t.preempted = s.Time
	}
}

// Excuse notes that jitconv itself has preempted a thread, which therefore only starves from a later time on.
func (l *Ledger) Excuse(tid int, until uint64) {
	if t := l.threads[tid]; t != nil && t.preempted != 0 {
		t.preempted = until
	}
}

// Sample notes a sample that covers so much time.
func (l *Ledger) Sample(at perfdata.Origin, period uint64) {
	t := l.Run(at)
	t.isInKernel = false
	l.cover(t, period)
	l.settle(t, at.Time)
}

// Open starts the account of a thread, unless it has one.
func (l *Ledger) Open(at perfdata.Origin) *thread {
	l.reach(at.Time)
	if l.threads[at.TID] == nil {
		l.threads[at.TID] = &thread{pid: at.PID, tid: at.TID, born: at.Time, counted: at.Time, losses: l.losses}
	}
	return l.threads[at.TID]
}

// Run notes that a thread is on a processor, as any record from that thread shows.
func (l *Ledger) Run(at perfdata.Origin) *thread {
	t := l.Open(at)
	if l.running[at.TID] == nil && !l.isPaused {
		l.endStarving(t, at.Time)
		t.counted, t.turn, t.losses = at.Time, 0, l.losses
		l.running[at.TID] = t
	}
	l.last = t
	return t
}

// endStarving counts the time since a thread was preempted, if it was.
func (l *Ledger) endStarving(t *thread, now uint64) {
	if t.preempted != 0 && t.losses == l.losses {
		l.Starved += now - min(t.preempted, now)
	}
	t.preempted = 0
}

// Exec notes that a process runs a new program. The thread that has asked for that now has the
// process's id, so the account under its former id is closed. Its tally goes on under the new id.
func (l *Ledger) Exec(at perfdata.Origin) {
	for _, t := range l.threads {
		if t.pid == at.PID && t.tid != at.TID {
			l.close(t, at.Time)
			l.Open(at).ceiling = ceiling{start: t.ceiling.start + t.ran, isVoid: t.ceiling.isVoid}
		}
	}
	l.Run(at)
}

// Exit closes the account of a thread. parent is the pid of its process's parent.
func (l *Ledger) Exit(at perfdata.Origin, parent int) {
	t := l.Run(at)
	l.close(t, at.Time)
	if parent != at.PID { // before Linux 5.7, the record does not name the parent
		l.bequeath(t, parent, at.Time)
	}
	l.putOffPause(at.Time)
}

// Lose notes that the kernel has dropped records.
func (l *Ledger) Lose() {
	l.losses++
	for _, f := range l.families {
		f.isUnsure = true
	}
}

// Round says that all events up to a time have come. A thread may stay in the kernel for long, so its debt
// cannot wait for its next event. But the news of a loss comes a round late, and so must the verdict.
func (l *Ledger) Round(now uint64) {
	l.reach(now)
	for _, t := range l.running {
		if t.losses == l.losses { // after a loss, the thread may have left its processor unseen
			l.settle(t, l.rounds[0])
		}
	}
	l.askParents(now)
	l.rounds = [2]uint64{now, l.rounds[0]}
	l.reconsider(now)
}

// Finish closes all accounts. What the counter has beyond them was lost or stolen, or is unexplained.
func (l *Ledger) Finish(now uint64) {
	l.reach(now)
	for _, tid := range slices.Sorted(maps.Keys(l.threads)) {
		l.close(l.threads[tid], now)
	}
	missing := l.uncovered()
	if l.losses > 0 && l.last != nil {
		l.write(l.last, perfdata.GapLost, now, missing)
		missing = 0
	}
	l.Unexplained = missing - min(l.stolenUnseen(), missing)
}

// uncovered returns how much of the counter's time is in no sample and no gap, and was not stolen.
func (l *Ledger) uncovered() uint64 {
	counted := l.Counted()
	return counted - min(l.covered+l.stolen, counted)
}

// settle counts a thread's time up to now, if it is known to be running.
func (l *Ledger) settle(t *thread, now uint64) {
	if l.running[t.tid] == nil {
		return
	}
	if now > t.counted {
		ran := now - t.counted
		t.counted, t.turn = now, t.turn+ran
		t.recorded.Ran += ran
		l.charge(t, ran)
	}
	l.writeDebt(t, now)
}

// charge adds time that a thread has run.
func (l *Ledger) charge(t *thread, ran uint64) {
	t.ran, l.window.Ran = t.ran+ran, l.window.Ran+ran
	t.debt, l.debt = t.debt+int64(ran), l.debt+int64(ran)
}

// Each processor has a timer for a thread, and each timer may be about to fire.
const periodsOwedByChance = 2

// dueOf returns the whole periods of a thread's debt that its next samples will not cover.
func (l *Ledger) dueOf(t *thread) int64 {
	period := int64(l.Period)
	return min(t.debt-periodsOwedByChance*period, l.debt) / period * period
}

// writeDebt writes the part of a thread's debt that is due.
func (l *Ledger) writeDebt(t *thread, now uint64) {
	hasLost := t.losses != l.losses
	t.losses = l.losses
	t.ceiling.isVoid = t.ceiling.isVoid || hasLost
	due := l.dueOf(t)
	if due > 0 {
		l.dropStolenTime(t)
		due = l.dueOf(t)
	}
	if due <= 0 {
		return
	}
	switch length := uint64(due); {
	case hasLost:
		l.write(t, perfdata.GapLost, now, min(length, l.uncovered()))
		l.forgive(t, t.debt-periodsOwedByChance*int64(l.Period))
	case l.HidesKernel:
		t.isInKernel = true
		l.write(t, perfdata.GapInKernel, now, length)
	case t.turn < periodsOwedByChance*l.Period:
		l.write(t, perfdata.GapTooShort, now, length)
	default:
		l.forgive(t, due)
	}
}

// close writes the rest of a thread's debt, unless the thread has run so long that the rest is mere chance.
func (l *Ledger) close(t *thread, now uint64) {
	const negligible = 100 // one part in so many
	l.settle(t, now)
	l.extrapolate(t, now)
	switch due := min(t.debt, l.debt); {
	case due <= 0 || uint64(due)*negligible <= t.ran:
		l.forgive(t, due)
	case t.isInKernel:
		l.write(t, perfdata.GapInKernel, now, uint64(due))
	default:
		l.write(t, perfdata.GapTooShort, now, uint64(due))
	}
	delete(l.threads, t.tid)
	delete(l.running, t.tid)
}

func (l *Ledger) cover(t *thread, length uint64) {
	l.covered += length
	l.forgive(t, int64(length))
}

func (l *Ledger) forgive(t *thread, length int64) {
	if length > 0 {
		t.debt, l.debt = t.debt-length, l.debt-length
	}
}

// write covers some of a thread's debt with a gap.
func (l *Ledger) write(t *thread, cause perfdata.Gap, end, length uint64) {
	l.cover(t, length)
	l.layOut(t, cause, end, length)
}

// layOut writes a gap in pieces of one period, so that tools which only count samples weigh it fairly.
// No piece lies before the round before last, which a reader of the recording has already sorted.
func (l *Ledger) layOut(t *thread, cause perfdata.Gap, end, length uint64) {
	earliest := min(max(t.born, l.rounds[1]+1), end)
	for length > 0 {
		piece := min(length, l.Period)
		length -= piece
		l.Write(cause, perfdata.Origin{PID: t.pid, TID: t.tid, Time: max(end-min(length, end), earliest)}, piece)
	}
}
