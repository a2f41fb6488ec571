package store

import (
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/account"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// newLedger returns the accounts that put the CPU time without samples into the recording.
func (s *store) newLedger(counted func() time.Duration) *account.Ledger {
	event := s.header.Events[0]
	return account.NewLedger(account.Settings{
		Period: event.UsualPeriod(), HidesKernel: event.ExcludesKernel(),
		Stolen:  func() uint64 { return uint64(proc.Stolen()) },
		Counted: func() uint64 { return uint64(counted()) },
		ChildrenOf: func(pid int) (sum, now uint64) {
			status, _ := proc.StatusOf(pid)
			return uint64(status.Children), proc.Now()
		},
		Write: func(cause perfdata.Gap, at perfdata.Origin, length uint64) {
			s.writeChain(event, at, length, noStack.Under(cause))
		},
	})
}

// accountForRunning enters the threads that are there already. One that is on a processor may stay in the
// kernel, and so cause no record at all.
func (s *store) accountForRunning(pids []int) {
	for _, pid := range pids {
		for _, tid := range proc.ThreadsOf(pid) {
			at := perfdata.Origin{PID: pid, TID: tid, Time: proc.Now()}
			s.ledger.Open(at)
			if proc.IsRunning(tid) {
				s.ledger.Run(at)
			}
		}
	}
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
	case r.Type == perfdata.RecordFork:
		task, _ := r.DecodeTask()
		if isThread := task.PID == task.ParentPID; isThread || s.followsChildren {
			s.ledger.Open(perfdata.Origin{PID: task.PID, TID: task.TID, Time: at.Time})
		}
	case r.Type == perfdata.RecordExit:
		task, _ := r.DecodeTask()
		s.ledger.Exit(at, task.ParentPID)
	case r.Type == perfdata.RecordComm:
		if task, _ := r.DecodeTask(); task.Fresh {
			s.ledger.Exec(at)
		}
	}
}
