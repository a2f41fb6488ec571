package account_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/record/account"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const (
	microsecond, millisecond = uint64(time.Microsecond), uint64(time.Millisecond)
	roundLength              = 20 * millisecond
)

// A kernel is a model of one processor that counts in nanoseconds, and hides its own code from the samples.
// As with the real one, the ledger hears of events only a while after they have happened.
type kernel struct {
	ledger *account.Ledger
	now    uint64
	// events holds those that the ledger has not had yet, and heard how far it has had them.
	events                  []event
	heard                   uint64
	isPaused, needsSwitches bool
	// switching is the part of each turn that comes before its first record.
	switching uint64
	// While stealing is set, a host withholds the processor for that long whenever a thread has run as long.
	stealing, stolen uint64

	current  int
	tallies  map[int]account.Tally
	ran      map[int]uint64
	profiled map[int]uint64
	// gaps is the time without samples that the profile gives each thread.
	gaps               map[int]uint64
	switches, recorded int
}

type event struct {
	time  uint64
	enter func()
}

func newKernel() *kernel {
	k := &kernel{
		now: uint64(time.Hour), heard: uint64(time.Hour), tallies: map[int]account.Tally{},
		ran: map[int]uint64{}, profiled: map[int]uint64{}, gaps: map[int]uint64{},
	}
	k.ledger = account.NewLedger(account.Settings{
		Period: millisecond, HidesKernel: true,
		Stolen:  func() uint64 { return uint64(time.Minute) + k.stolen },
		Counted: func() uint64 { return sum(k.ran) + k.stolen },
		Write: func(_ perfdata.Gap, at perfdata.Origin, length uint64) {
			k.profiled[at.TID] += length
			k.gaps[at.TID] += length
		},
	})
	k.ledger.UseScheduler(k)
	return k
}

func (k *kernel) MayPause() bool              { return !k.needsSwitches }
func (k *kernel) PauseSwitches(isPaused bool) { k.isPaused = isPaused }
func (k *kernel) IsRunning(tid int) bool      { return tid == k.current }
func (k *kernel) Now() uint64                 { return k.now }

func (k *kernel) TallyOf(tid int) (account.Tally, bool) {
	tally, exists := k.tallies[tid]
	return tally, exists
}

func (k *kernel) tell(tid int, enter func(perfdata.Origin)) {
	at := perfdata.Origin{PID: tid, TID: tid, Time: k.now}
	k.events = append(k.events, event{k.now, func() { enter(at) }})
}

func (k *kernel) endRound(until uint64) {
	for ; len(k.events) > 0 && k.events[0].time <= until; k.events = k.events[1:] {
		k.events[0].enter()
	}
	k.ledger.Round(until)
	k.heard = until
}

func (k *kernel) switchThread(tid int, isOut bool) {
	k.switches++
	if !k.isPaused {
		k.recorded++
		k.tell(tid, func(at perfdata.Origin) { k.ledger.Switch(perfdata.Switch{Origin: at, Out: isOut}) })
	}
}

// run gives a thread one turn, which starts the thread if it is new.
func (k *kernel) run(tid int, length uint64, isInKernel, ends bool) {
	const lag = 3 * millisecond
	tally, exists := k.tallies[tid]
	if !exists {
		k.tell(tid, func(at perfdata.Origin) { k.ledger.Open(at) })
	}
	k.current, tally.Turns = tid, tally.Turns+1
	k.now, tally.Ran = k.now+k.switching, tally.Ran+k.switching
	k.switchThread(tid, false)
	for length > 0 {
		step := min(length, millisecond-tally.Ran%millisecond)
		length, k.now, tally.Ran = length-step, k.now+step, tally.Ran+step
		k.tallies[tid], k.ran[tid] = tally, tally.Ran
		if tally.Ran%millisecond == 0 && !isInKernel {
			k.profiled[tid] += millisecond
			k.tell(tid, func(at perfdata.Origin) { k.ledger.Sample(at, millisecond) })
		}
		if k.stealing > 0 && tally.Ran%k.stealing == 0 {
			k.now, k.stolen = k.now+k.stealing, k.stolen+k.stealing
		}
		if k.now >= k.heard+roundLength+lag {
			k.endRound(k.now - lag)
		}
	}
	if ends {
		delete(k.tallies, tid)
		k.tell(tid, func(at perfdata.Origin) { k.ledger.Exit(at, outsider) })
	} else {
		k.switchThread(tid, true)
	}
}

// pingPong has thread 1 compute and thread 2 work in the kernel, in very short turns.
func (k *kernel) pingPong(length uint64) {
	for end := k.now + length; k.now < end; {
		k.run(1, 10*microsecond, false, false)
		k.run(2, 30*microsecond, true, false)
	}
}

func (k *kernel) finish() {
	k.endRound(k.now)
	k.ledger.Finish(k.now)
}

func TestAHecticProgramGoesWithoutSwitchRecords(t *testing.T) {
	k := newKernel()
	k.pingPong(2000 * millisecond)
	k.finish()
	Between(t, "the share of switches with a record", float64(k.recorded)/float64(k.switches), 0, 0.03)
	Between(t, "the milliseconds that thread 1 has in gaps", float64(k.gaps[1]/millisecond), 0, 5)
	Between(t, "the milliseconds that thread 2 has in gaps", float64(k.gaps[2]/millisecond), 1490, 1505)
}

func TestSwitchRecordsStayWhileTheyAreNeeded(t *testing.T) {
	for name, work := range map[string]func(k *kernel, step int){
		"held reads": func(k *kernel, _ int) {
			k.needsSwitches = true
			k.pingPong(5 * millisecond)
		},
		"short processes": func(k *kernel, step int) {
			k.pingPong(5 * millisecond)
			k.run(3+step, 500*microsecond, false, true)
		},
		"long turns": func(k *kernel, step int) { k.run(1+step%2, 5*millisecond, false, false) },
	} {
		k := newKernel()
		for step := range 100 {
			work(k, step)
		}
		Equal(t, "the switches with a record, for "+name, k.recorded, k.switches)
	}
}

func TestAStallOnlyBrieflyEndsAPause(t *testing.T) {
	k := newKernel()
	k.pingPong(200 * millisecond)
	k.run(3, 100*millisecond, false, false)
	k.pingPong(1000 * millisecond)
	k.finish()
	Between(t, "the share of switches with a record", float64(k.recorded)/float64(k.switches), 0, 0.1)
}

func TestTheSwitchesThemselvesAreCounted(t *testing.T) {
	for _, needsSwitches := range []bool{false, true} {
		k := newKernel()
		k.switching, k.needsSwitches = 5*microsecond, needsSwitches
		k.pingPong(2000 * millisecond)
		k.finish()
		for tid, ran := range k.ran {
			Between(t, "a thread's time, to the true one", float64(k.profiled[tid])/float64(ran), 0.98, 1.01)
		}
	}
}

func TestStolenTimeIsNotTheProgramsOwn(t *testing.T) {
	for _, hidesKernel := range []bool{false, true} {
		k := newKernel()
		k.ledger.HidesKernel, k.stealing = hidesKernel, 7*millisecond
		k.run(1, 2000*millisecond, false, false)
		k.run(2, 2000*millisecond, hidesKernel, false)
		k.finish()
		for tid := range k.ran {
			Between(t, "a thread's milliseconds", float64(k.profiled[tid]/millisecond), 1990, 2040)
		}
		Equal(t, "the unexplained time", k.ledger.Unexplained, 0)
	}
}

func TestStolenTimeIsNotTheOwnOfAThreadThatHasExeced(t *testing.T) {
	k := newKernel()
	k.run(2, 500*millisecond, false, false)
	k.endRound(k.now)
	k.ledger.Switch(perfdata.Switch{Origin: perfdata.Origin{PID: 2, TID: 2, Time: k.now}})
	k.ledger.Exec(perfdata.Origin{PID: 2, TID: 1, Time: k.now})
	k.tallies[1], k.ran[2] = k.tallies[2], 0
	k.stealing = 7 * millisecond
	k.run(1, 1000*millisecond, false, false)
	k.finish()
	Between(t, "the milliseconds since the exec", float64(k.profiled[1]/millisecond), 990, 1040)
}

func TestStolenTimeThatNoTallyShowsIsStillExplained(t *testing.T) {
	for name, work := range map[string]func(k *kernel){
		"a pause": func(k *kernel) { k.pingPong(2000 * millisecond) },
		"short processes": func(k *kernel) {
			k.ledger.HidesKernel = false
			for tid := range 100 {
				k.run(1+tid, 10*millisecond, false, true)
			}
		},
	} {
		k := newKernel()
		k.stealing = 6 * millisecond
		work(k)
		k.finish()
		Between(t, "the unexplained milliseconds of "+name, float64(k.ledger.Unexplained/millisecond), 0, 5)
	}
}

func TestStolenTimeExplainsOnlyAsMuchAsItLasted(t *testing.T) {
	k := newKernel()
	k.ledger.HidesKernel, k.stealing = false, 7*millisecond
	k.run(1, 1000*millisecond, true, false)
	k.finish()
	Between(t, "the unexplained milliseconds", float64(k.ledger.Unexplained/millisecond), 990, 1000)
}

func TestPausesKeepEachThreadsTime(t *testing.T) {
	Property(t, 40, func(t *rapid.T) {
		k, next := newKernel(), 4
		for range rapid.IntRange(1, 12).Draw(t, "phases") {
			length := rapid.Uint64Range(1, 700).Draw(t, "milliseconds") * millisecond
			switch isInKernel := rapid.Bool().Draw(t, "in kernel"); rapid.IntRange(0, 3).Draw(t, "phase") {
			case 0:
				k.run(3, length, isInKernel, false)
			case 1:
				k.run(next, 3*roundLength+length, isInKernel, true)
				next++
			default:
				k.pingPong(length)
			}
		}
		k.finish()
		// A thread's last moments in a pause are estimated, and they last for a round and the lag.
		const allowed = float64(roundLength + 6*millisecond)
		for tid, ran := range k.ran {
			Between(t, "a thread's time", float64(k.profiled[tid]), 0.98*float64(ran)-allowed, float64(ran)+allowed)
		}
	})
}
