package sampler

import "slices"

// splitOffSwitches moves the records of context switches from an event to a new one that takes no samples.
// The new event is of the same kind, since each further kind slows a context switch even while it is paused.
func splitOffSwitches(sampling *openedEvent) *openedEvent {
	attr := sampling.attr
	attr.IsCounter, attr.Frequency, attr.Tracks, attr.BuildIDs = true, 0, false, false
	attr.Registers, attr.StackBytes = 0, 0
	sampling.attr.Switches = false
	return newOpenedEvent("switches", attr)
}

func (s *kernelSource) allEvents() []*openedEvent {
	if s.switches == nil {
		return s.events
	}
	return append(slices.Clip(s.events), s.switches)
}

// CanPauseSwitches reports whether the records of context switches can be paused while the samples go on.
func (s *Sampler) CanPauseSwitches() bool {
	kernel, isOwn := s.source.(*kernelSource)
	return isOwn && kernel.switches != nil
}

// PauseSwitches pauses or resumes those records, if that can be done. It may be called while Run is at work.
func (s *Sampler) PauseSwitches(isPaused bool) {
	if s.CanPauseSwitches() {
		s.source.(*kernelSource).switches.setEnabled(!isPaused)
	}
}
