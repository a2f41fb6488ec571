package procs

// Now returns a running process with the code that it has mapped at this moment.
func Now(pid int) *Process {
	p := NewLiveTracker().Running(pid)
	for _, m := range MappingsOf(pid) {
		if m.Executable {
			p.Memory.put(m, 0)
			p.remember(m, 0)
		}
	}
	return p
}
