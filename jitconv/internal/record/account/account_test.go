package account_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/record/account"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// The model's unit of time is a tick. A sample is due after each period of ticks that a thread has run.
const period = 10

// outsider is the pid of a parent that is not recorded.
const outsider = 1 << 20

// A machine is a model of one processor. It runs threads tick by tick, and so knows the truth.
type machine struct {
	*account.Ledger
	now uint64
	// sharesTimer has all threads use one timer, as threads do whose events the kernel swaps.
	sharesTimer bool
	timers      map[int]uint64
	// isLosing is set while samples are dropped, and hasLost until the ledger has heard of that.
	isLosing, hasLost bool

	// These hold each thread's true time, its ticks in the kernel, and what the profile gives it.
	ran, inKernel, profiled map[int]uint64
	gaps                    map[perfdata.Gap]uint64
	// reaped is the CPU time of the children that process 1 has waited for.
	reaped uint64
}

func newMachine(t T, hidesKernel bool) *machine {
	m := &machine{
		now: 1, timers: map[int]uint64{}, ran: map[int]uint64{}, inKernel: map[int]uint64{},
		profiled: map[int]uint64{}, gaps: map[perfdata.Gap]uint64{},
	}
	m.Ledger = account.NewLedger(account.Settings{
		Period: period, HidesKernel: hidesKernel, Counted: func() uint64 { return sum(m.ran) },
		Stolen:     func() uint64 { return 0 },
		ChildrenOf: func(int) (uint64, uint64) { return m.reaped, m.now },
		Write: func(cause perfdata.Gap, at perfdata.Origin, length uint64) {
			if at.Time > m.now || length == 0 || length > period {
				t.Errorf("a gap of %d at %d, when the time is %d", length, at.Time, m.now)
			}
			m.profiled[at.TID] += length
			m.gaps[cause] += length
		},
	})
	return m
}

func sum[K comparable](all map[K]uint64) (total uint64) {
	for _, value := range all {
		total += value
	}
	return total
}

func (m *machine) at(tid int) perfdata.Origin { return perfdata.Origin{PID: 1, TID: tid, Time: m.now} }

func (m *machine) tellOfLoss() {
	if m.hasLost {
		m.hasLost = false
		m.Lose()
	}
}

// run gives a thread the processor for some ticks. The thread then leaves it, or ends.
func (m *machine) run(tid int, ticks uint64, isInKernel, ends bool) {
	timer := tid
	if m.sharesTimer {
		timer = 0
	}
	m.Switch(perfdata.Switch{Origin: m.at(tid)})
	for range ticks {
		m.now++
		m.ran[tid]++
		if isInKernel {
			m.inKernel[tid]++
		}
		m.timers[timer]++
		switch {
		case m.timers[timer]%period != 0, isInKernel && m.HidesKernel:
		case m.isLosing:
			m.hasLost = true
		default:
			m.tellOfLoss()
			m.profiled[tid] += period
			m.Sample(m.at(tid), period)
		}
		if m.now%(20*period) == 0 && !m.isLosing { // samples are only lost while nothing reads them
			m.Round(m.now)
		}
	}
	m.tellOfLoss()
	if ends {
		m.Exit(m.at(tid), outsider)
	} else {
		m.Switch(perfdata.Switch{Origin: m.at(tid), Out: true})
	}
}

func TestTheProfileHasEachThreadsTime(t *testing.T) {
	Property(t, 300, func(t *rapid.T) {
		m := newMachine(t, rapid.Bool().Draw(t, "hides the kernel"))
		m.sharesTimer = rapid.Bool().Draw(t, "shares the timer")
		mayLose := rapid.Bool().Draw(t, "may lose")
		alive, next := []int{1, 2, 3}, 4
		for range rapid.IntRange(1, 300).Draw(t, "turns") {
			slot := rapid.IntRange(0, len(alive)-1).Draw(t, "thread")
			ends := rapid.IntRange(0, 5).Draw(t, "fate") == 0
			m.isLosing = mayLose && rapid.IntRange(0, 9).Draw(t, "loss") == 0
			m.run(alive[slot], rapid.Uint64Range(1, 30*period).Draw(t, "ticks"), rapid.Bool().Draw(t, "in kernel"), ends)
			if ends {
				alive[slot], next = next, next+1
			}
		}
		m.Finish(m.now)

		total := float64(sum(m.ran))
		Between(t, "the total", float64(sum(m.profiled)), 0.98*total-3*period, total+3*period)
		if !m.HidesKernel {
			Equal(t, "time in a kernel that is sampled", m.gaps[perfdata.GapInKernel], 0)
		}
		if !mayLose {
			Equal(t, "lost time", m.gaps[perfdata.GapLost], 0)
		}
		if m.sharesTimer || mayLose {
			return
		}
		for tid, ran := range m.ran {
			Between(t, "a thread's time", float64(m.profiled[tid]), 0.98*float64(ran), float64(ran))
		}
	})
}

func TestChanceIsNoGap(t *testing.T) {
	Property(t, 50, func(t *rapid.T) {
		m := newMachine(t, rapid.Bool().Draw(t, "hides the kernel"))
		m.sharesTimer = rapid.Bool().Draw(t, "shares the timer")
		for turn := range 2000 {
			m.run(1+turn%2, rapid.Uint64Range(1, 2*period).Draw(t, "ticks"), false, false)
		}
		m.Finish(m.now)
		Between(t, "the share of gaps", float64(sum(m.gaps))/float64(sum(m.ran)), 0, 0.005)
	})
}

func TestEachGapHasItsCause(t *testing.T) {
	m := newMachine(t, true)
	m.run(1, 400*period, false, false)
	m.run(1, 1600*period, true, false)
	for tid := range 100 {
		m.run(2+tid, period-1, false, true)
	}
	m.isLosing = true
	m.run(1, 300*period, false, true)
	m.Finish(m.now)
	Between(t, "in the kernel", float64(m.gaps[perfdata.GapInKernel])/period, 1597, 1600)
	Between(t, "lost", float64(m.gaps[perfdata.GapLost])/period, 300, 303)
	Equal(t, "too short", m.gaps[perfdata.GapTooShort], 100*(period-1))
}

func TestTimeWithoutACauseGetsNoFrame(t *testing.T) {
	m := newMachine(t, false)
	m.Switch(perfdata.Switch{Origin: m.at(1)})
	m.now, m.ran[1] = m.now+1000*period, 1000*period
	m.Exit(m.at(1), outsider)
	m.Finish(m.now)
	Equal(t, "gaps", sum(m.gaps), 0)
	Equal(t, "unexplained", m.Unexplained, 1000*period)
}

func TestAThreadThatExecsRunsOnUnderOneID(t *testing.T) {
	m := newMachine(t, true)
	m.Switch(perfdata.Switch{Origin: m.at(2)})
	m.Exec(m.at(1))
	m.run(1, 100*period, true, true)
	m.Finish(m.now)
	Equal(t, "the threads' times", m.profiled, map[int]uint64{1: 100 * period})
}

func TestOnlyAPreemptedThreadIsStarved(t *testing.T) {
	m := newMachine(t, false)
	for _, preempted := range []bool{true, false} {
		m.Switch(perfdata.Switch{Origin: m.at(1), Out: true, Preempted: preempted})
		m.now += 70
		m.Switch(perfdata.Switch{Origin: m.at(1)})
	}
	Equal(t, "starved", m.Starved, 70)
}

func TestAParentHasTheExitsOfItsChildren(t *testing.T) {
	const children, life, exit = 100, 7, 2
	m := newMachine(t, false)
	m.Open(m.at(1))
	endChild := func(pid int, unrecorded uint64) {
		m.Switch(perfdata.Switch{Origin: perfdata.Origin{PID: pid, TID: pid, Time: m.now}})
		m.now += life
		m.Exit(perfdata.Origin{PID: pid, TID: pid, Time: m.now}, 1)
		m.now, m.reaped = m.now+exit, m.reaped+life+exit+unrecorded
		m.Round(m.now - 1) // the sum is read before the events have come as far
	}
	for child := range children {
		endChild(2+child, 0)
	}
	m.Round(m.now)
	Equal(t, "the exits", m.gaps[perfdata.GapExits], children*exit)
	Equal(t, "the parent's time", m.profiled[1], children*exit)

	m.Lose()
	endChild(2+children, 10*life)
	m.Round(m.now)
	Equal(t, "the exits, after a loss", m.gaps[perfdata.GapExits], children*exit)

	endChild(3+children, uint64(time.Second))
	m.Round(m.now)
	Equal(t, "the exits, after a child that had run before", m.gaps[perfdata.GapExits], children*exit)
}
