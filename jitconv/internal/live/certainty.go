package live

import (
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A runtime frees code and reuses its addresses, and a reader only looks a little after each sample.
// So the name at a sample's address is certain in two cases only:
//
//   - The same code was seen there both before and after the sample.
//   - The code was first seen soon after the sample, and the runtime's own counter shows
//     that it has freed nothing in between.

// A Sighting is the time for which some code is known to have been at its address.
type Sighting struct {
	// From is a time at which the code was not there yet, or had not run.
	From uint64
	// First is a time by which the code was there, and Seen the last time at which it still was.
	First, Seen uint64
	// Ran is the time of its last sample.
	Ran uint64
	// Logged is nil until the code has been logged. It keeps only the addresses and the time.
	Logged *dump.Observed
}

// A counter may miss a runtime's slow ways of freeing code. These limits say how soon is soon.
const (
	// soonIfReused holds for addresses at which other code has been seen, and soonIfFresh for all others.
	soonIfReused = 50 * dump.Second / 1000
	soonIfFresh  = dump.Second
)

// A Judge applies that rule to the code of one runtime, and logs the verdicts.
type Judge struct {
	log   *Log
	frees func() uint64
	// count is what frees last returned, and polled when. It has not changed since quietSince.
	count, polled, quietSince uint64
}

// NewJudge returns a judge for a runtime. frees reads a number that changes before
// any freed address is used again.
func NewJudge(log *Log, frees func() uint64) *Judge {
	j := &Judge{log: log, frees: frees, count: frees(), polled: log.Now()}
	if j.count > 0 { // else nothing has ever been freed
		j.quietSince = log.Now()
	}
	return j
}

// Poll reads the counter, unless that has been done since a time. Call it for each sample, so
// that a change does not cast doubt on later ones.
func (j *Judge) Poll(since uint64) {
	if j.polled >= since {
		return
	}
	j.polled = j.log.Now()
	if count := j.frees(); count != j.count {
		j.count, j.quietSince = count, j.log.Now()
	}
}

// Load logs code. isReused says that other code has been seen at its addresses.
func (j *Judge) Load(s *Sighting, code *dump.Observed, isReused bool) {
	soon := uint64(soonIfFresh)
	if isReused {
		soon = soonIfReused
	}
	j.Poll(s.First + 1)
	earliest := max(s.First-min(s.First, soon), j.quietSince)
	code.Time, code.CertainFrom = s.From, min(earliest, s.First)
	j.log.dump.Load(code)
	s.Logged = &dump.Observed{Range: code.Range, Time: code.Time}
}

// Lose is for code that has turned out to be gone.
func (j *Judge) Lose(s *Sighting) {
	if s.Logged != nil {
		j.log.dump.Lose(s.Logged, s.Seen)
	}
}

// End is for code that cannot be looked for any more, since its process has ended. Code that has just
// run stays certain for a moment, unless the runtime was freeing code at the time.
func (j *Judge) End(s *Sighting) {
	if wasQuiet := j.quietSince+soonIfFresh < s.Ran || j.quietSince == 0; wasQuiet {
		s.Seen = max(s.Seen, s.Ran+soonIfReused)
	}
	j.Lose(s)
	s.Seen = math.MaxUint64 // spares further looks
}
