package readers

import (
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A pace decides how long samples may wait before they are walked. Each round has the readers check their code
// again, so long rounds cost less. But a runtime may free the code that it has run, or end, in the meantime.
type pace struct {
	// lastAttached is when a reader was last attached, and lastWalked when a process with one was last sampled.
	lastAttached, lastWalked uint64
	// walks counts the samples since the last verdict, and unread their frames that could not be read.
	walks, unread int
	// hurriesUntil is a while after too many frames have last been missed.
	hurriesUntil uint64
}

func (p *pace) noteWalk(time uint64) { p.walks, p.lastWalked = p.walks+1, time }

// pause returns 0 if no reader is in a hurry.
func (p *pace) pause(now uint64) time.Duration {
	const (
		shortest, whileMissing, longest = 2 * time.Millisecond, 5 * time.Millisecond, 20 * time.Millisecond
		// pausesInALife keeps the last round, which ends after the process, a small part of a short process.
		pausesInALife = 25
		// Up to one unread frame in so many walks is usual.
		walksForAVerdict, walksForOneMiss = 200, 25
	)
	isMissing := p.unread*walksForOneMiss > max(p.walks, walksForAVerdict)
	if isMissing {
		p.hurriesUntil = now + dump.Second
	}
	if isMissing || p.walks >= walksForAVerdict {
		p.walks, p.unread = 0, 0
	}
	pause := max(time.Duration(now-min(p.lastAttached, now))/pausesInALife, shortest)
	switch {
	case now > max(p.lastWalked, p.lastAttached)+dump.Second:
		return 0
	case now < p.hurriesUntil:
		return min(pause, whileMissing)
	}
	return min(pause, longest)
}
