package store

import (
	"fmt"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/account"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// newLedger returns the accounts that put the CPU time without samples into the recording.
func (s *store) newLedger(counted func() time.Duration) *account.Ledger {
	event := s.header.Events[0]
	return account.NewLedger(account.Settings{
		Period: event.UsualPeriod(), HidesKernel: event.ExcludesKernel(),
		Counted: func() uint64 { return uint64(counted()) },
		Write: func(cause perfdata.Gap, at perfdata.Origin, length uint64) {
			s.writeChain(event, at, length, noStack.Under(cause))
		},
	})
}

// account enters a record other than a sample in the ledger.
func (s *store) account(r *perfdata.Record) {
	moved, isSwitch := r.DecodeSwitch()
	switch at := r.Origin(); {
	case r.IsLoss():
		s.ledger.Lose()
	case at.TID <= 0 || at.Time == 0: // the record is from no thread, or describes what was there before
	case isSwitch:
		s.ledger.Switch(moved)
	case r.Type == perfdata.RecordExit:
		s.ledger.Exit(at)
	case r.Type == perfdata.RecordComm: // the first record of a command, whose events start at its exec
		s.ledger.Run(at)
	}
}

// unexplained says how much CPU time is missing from the recording. It is "" if that is little.
func (s *store) unexplained(cpu time.Duration) string {
	const fairShare, least = 10, 100 * time.Millisecond // one part in so many
	if s.ledger == nil {
		return ""
	}
	missing := time.Duration(s.ledger.Unexplained)
	if missing < least || missing*fairShare < cpu {
		return ""
	}
	const format = "the profile lacks %.2f s of the program's %.2f s on the CPU, in which the kernel took no samples; " +
		"the host of a virtual machine may have taken its processors away"
	return fmt.Sprintf(format, missing.Seconds(), cpu.Seconds())
}
