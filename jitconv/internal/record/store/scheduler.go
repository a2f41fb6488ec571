package store

import (
	"os"

	"github.com/jitconv/jitconv/jitconv/internal/record/account"
	"github.com/jitconv/jitconv/jitconv/internal/record/held"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
)

// useTallies lets the ledger read the scheduler's tallies, if the kernel keeps them.
func (s *store) useTallies(source *sampler.Sampler) {
	kernel := scheduler{source, s.held}
	if _, keepsTallies := kernel.TallyOf(os.Getpid()); keepsTallies && s.ledger != nil {
		s.ledger.UseScheduler(kernel)
	}
}

// A scheduler is the kernel's, and implements [account.Scheduler].
type scheduler struct {
	*sampler.Sampler
	held *held.Reads
}

func (s scheduler) MayPause() bool       { return s.CanPauseSwitches() && !s.held.NeedsSwitches() }
func (scheduler) IsRunning(tid int) bool { return proc.IsRunning(tid) }
func (scheduler) Now() uint64            { return proc.Now() }

func (scheduler) TallyOf(tid int) (tally account.Tally, exists bool) {
	tally.Ran, tally.Queued, tally.Turns = proc.SchedStat(tid)
	return tally, tally.Turns > 0
}
