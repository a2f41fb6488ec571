package proc

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CPUsOf returns the processors that a thread may run on now, or nil. 0 stands for the calling thread.
func CPUsOf(tid int) (cpus []int) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(tid, &allowed) // a thread that has ended has no processors
	for cpu := range 8 * int(unsafe.Sizeof(allowed)) {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// widestAffinity returns all processors that this process or a child could move to, or nil.
// It asks the kernel for every processor, and looks at what was granted.
func widestAffinity() []int {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var former, all unix.CPUSet
	all.Fill()
	if unix.SchedGetaffinity(0, &former) != nil || unix.SchedSetaffinity(0, &all) != nil {
		return nil
	}
	granted := CPUsOf(0)
	_ = unix.SchedSetaffinity(0, &former) // the thread has just had these processors
	return granted
}
