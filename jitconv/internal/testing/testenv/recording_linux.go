package testenv

import "golang.org/x/sys/unix"

// openClockEvent asks the kernel for the least that a recording needs: this thread's time in user code.
// It shares no code with the sampler, so that a broken sampler fails its tests and does not skip them.
func openClockEvent() error {
	const thisThread, anyCPU, noGroup = 0, -1, -1
	event := unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_SOFTWARE,
		Config: unix.PERF_COUNT_SW_CPU_CLOCK,
		Bits:   unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	fd, err := unix.PerfEventOpen(&event, thisThread, anyCPU, noGroup, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}
