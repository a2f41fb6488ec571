package sampler

import (
	"slices"
	"time"
)

// wait returns when the next round is due.
func (s *kernelSource) wait(stopped int, pause time.Duration) {
	const quietBeforeSleep, sleep = 200 * time.Millisecond, time.Second
	if written := s.buffers.written(); written != s.written {
		s.written, s.lastWritten = written, time.Now()
	}
	isIdle := !s.config.Wall && time.Since(s.lastWritten) > quietBeforeSleep
	switch {
	case s.taps.open.Load() > 0:
		s.taps.wait(pause)
	case isIdle: // the kernel ends this wait after a few samples
		s.buffers.wait(stopped, sleep)
	case s.ringsOutlast(pause):
		s.taps.wait(pause)
	default:
		s.buffers.wait(stopped, pause)
	}
}

// ringsOutlast reports whether no ring can come near to being full within a pause. The rings then need
// no polling. That is worth avoiding, since Go's scheduler wakes up fifty times after a system call that blocks.
func (s *kernelSource) ringsOutlast(pause time.Duration) bool {
	const margin, otherBytesInASecond = 3, 8 << 20 // as a program writes that switches 100,000 times a second
	attr := &s.events[0].attr
	bytesInASecond := float64(attr.Frequency*uint64(attr.StackBytes+1024) + otherBytesInASecond)
	isSmall := func(r *ring) bool { return float64(len(r.data)) < margin*bytesInASecond*pause.Seconds() }
	return len(s.events) == 1 && attr.Frequency > 0 && !slices.ContainsFunc(s.buffers.rings, isSmall)
}
