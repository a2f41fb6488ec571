package account

// A virtual machine's host may withhold a processor from a running thread. The records of context switches
// count that time, and no sample covers it, so it looks like time in the kernel. But the thread has not run,
// and its tally leaves that time out.

// A ceiling is the most that a thread can have run by the time of the events.
type ceiling struct {
	// start is the thread's tally from before its account was opened.
	start uint64
	// ran holds for the round that has followed readAfter.
	ran, readAfter uint64
	isRead         bool
	// isVoid is set if the tally cannot be compared, since records of the thread were lost.
	isVoid bool
}

// dropStolenTime forgives the part of a thread's debt that it cannot have run. The tally is read later than
// the events have happened, so a thread's first few milliseconds of stolen time pass for its own.
func (l *Ledger) dropStolenTime(t *thread) {
	c := &t.ceiling
	hostSteals := l.stolenBefore > 0
	if !hostSteals || l.scheduler == nil || l.isPaused || c.isVoid {
		return
	}
	if !c.isRead || c.readAfter != l.rounds[0] {
		tally, exists := l.scheduler.TallyOf(t.tid)
		if !exists {
			return
		}
		c.ran = tally.Ran - min(c.start, tally.Ran) + staleness
		c.isRead, c.readAfter = true, l.rounds[0]
	}
	stolen := min(t.ran-min(c.ran, t.ran), uint64(t.debt))
	t.ran -= stolen
	l.stolen += stolen
	l.forgive(t, int64(stolen))
}

// stolenUnseen returns the time that the host has withheld during the recording, and that no tally has shown.
// That may have been any process's, but also that of a thread which has ended soon after, or was in a pause.
func (l *Ledger) stolenUnseen() uint64 {
	total := l.Stolen()
	return total - min(l.stolenBefore+l.stolen, total)
}
