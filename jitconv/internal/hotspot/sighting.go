package hotspot

import (
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A JVM frees code and reuses its addresses, and jitconv only looks a little after each sample.
// A name is certain if the code was seen both before and after the sample. It is also certain if the
// first look came too soon after the sample for other code to have been freed in between.
const (
	// timeToFree is taken for the least that a JVM needs to free code which has just run.
	timeToFree = 50 * dump.Second / 1000
	// timeToFreeUnseen is the same for addresses at which no other code has ever been seen.
	timeToFreeUnseen = dump.Second
)

// A sighting is when some code is known to have been at its address.
type sighting struct {
	// from is a time at which it was not there yet, or had not run.
	from uint64
	// first is a time by which it was there, and seen the last at which it still was.
	first, seen uint64
	// ran is the time of its last sample.
	ran uint64
	// logged is nil until it has been. It keeps no bytes or rows.
	logged *dump.Observed
}

// A Log takes the code of a JVM.
type Log interface {
	Load(*dump.Observed)
	// Lose says that the code is no longer certain after some time.
	Lose(code *dump.Observed, after uint64)
}

func (vm *VM) logLoad(s *sighting, code *dump.Observed, isReused bool) {
	margin := uint64(timeToFreeUnseen)
	if isReused {
		margin = timeToFree
	}
	code.Time, code.CertainFrom = s.from, s.first-min(s.first, margin)
	vm.Log.Load(code)
	s.logged = &dump.Observed{Range: code.Range, Time: code.Time}
}

// logLoss is for code that has turned out to be gone.
func (vm *VM) logLoss(s *sighting) {
	if s.logged != nil {
		vm.Log.Lose(s.logged, s.seen)
	}
}

// logEnd is for code that cannot be looked for any more, since the JVM has ended.
func (vm *VM) logEnd(s *sighting) {
	s.seen = max(s.seen, s.ran+timeToFree)
	vm.logLoss(s)
	s.seen = math.MaxUint64 // which spares further looks
}
