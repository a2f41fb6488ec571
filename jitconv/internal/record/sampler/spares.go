package sampler

import (
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// The kernel cannot change an event that threads have inherited, but it can turn one on and off. So whatever may
// have to change during a recording gets a spare event. Each is of the sampled kind, since a further kind would
// slow every context switch, even while its event is off.

// addSpares adds the spare events that the configuration has a use for.
func (s *kernelSource) addSpares(sampling *openedEvent) {
	c := s.config
	if c.IsAccounted() && !c.Wall {
		attr := sampling.attr
		attr.IsCounter, attr.Frequency, attr.Tracks, attr.BuildIDs = true, 0, false, false
		attr.Registers, attr.StackBytes = 0, 0
		s.switches, sampling.attr.Switches = newOpenedEvent("switches", attr), false
	}
	if c.IsAccounted() && c.CanTap() && c.Frequency == 0 && c.HeldFrequency == 0 {
		attr := sampling.attr
		attr.Frequency = min(attr.Frequency, uint64(runtimes.LowestHeldFrequency()))
		attr.IsOff, attr.AtExec = true, false
		s.slow = newOpenedEvent(sampling.name, attr)
	}
}

func (s *kernelSource) allEvents() []*openedEvent {
	all := append(slices.Clip(s.events), s.switches, s.slow)
	return slices.DeleteFunc(all, func(e *openedEvent) bool { return e == nil })
}

// slowDown has a processor take its samples at the slow frequency, or else at the first one again.
func (s *kernelSource) slowDown(cpu int, isSlow bool) {
	if s.slow == nil || s.isStopping.Load() {
		return
	}
	on, off := s.events[0], s.slow
	if isSlow {
		on, off = off, on
	}
	// Both events tell of forks and mappings. A record that comes twice does no harm, but one that is missing would.
	setEnabled(on.onCPU[cpu], true)
	setEnabled(off.onCPU[cpu], false)
}

// Period returns the nanoseconds between two samples now, for an event that counts time.
func (s *Sampler) Period() uint64 {
	if s.kernel != nil && s.kernel.slow != nil && s.kernel.taps.open.Load() > 0 {
		return uint64(time.Second) / s.kernel.slow.attr.Frequency
	}
	return s.Header().Events[0].UsualPeriod()
}

// CanPauseSwitches reports whether the records of context switches can be paused while the samples go on.
func (s *Sampler) CanPauseSwitches() bool { return s.kernel != nil && s.kernel.switches != nil }

// PauseSwitches pauses or resumes those records, if that can be done. It may be called while Run is at work.
func (s *Sampler) PauseSwitches(isPaused bool) {
	if s.CanPauseSwitches() {
		setEnabled(s.kernel.switches.descriptors, !isPaused)
	}
}
