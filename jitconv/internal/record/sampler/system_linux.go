package sampler

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// openEvent opens an event for a thread on a processor. Either may be -1 for all.
func openEvent(attr perfdata.Attr, tid, cpu int) (int, error) {
	const noGroup = -1
	encoded := (*unix.PerfEventAttr)(unsafe.Pointer(&append(attr.Bytes(), make([]byte, unsafe.Sizeof(unix.PerfEventAttr{}))...)[0]))
	return unix.PerfEventOpen(encoded, tid, cpu, noGroup, unix.PERF_FLAG_FD_CLOEXEC)
}

// redirect sends an event's records to another's ring, and returns the id that they carry.
func redirect(event, owner int) (id uint64, err error) {
	if err := unix.IoctlSetInt(event, unix.PERF_EVENT_IOC_SET_OUTPUT, owner); err != nil {
		return 0, err
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(event), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return 0, errno
	}
	return id, nil
}

// setEnabled starts or stops events, and the events that threads have inherited from them.
func setEnabled(events []int, isEnabled bool) {
	request := uint(unix.PERF_EVENT_IOC_DISABLE)
	if isEnabled {
		request = unix.PERF_EVENT_IOC_ENABLE
	}
	for _, event := range events {
		_ = unix.IoctlSetInt(event, request, 0) // neither request can fail for an open event
	}
}

// signalOnSample has the kernel send SIGIO to a thread at each of an event's samples, or to nobody if thread is 0.
func signalOnSample(event, thread int) error {
	const oneThread = 0 // F_OWNER_TID
	owner := struct{ kind, id int32 }{oneThread, int32(thread)}
	_, _, errno := unix.Syscall(unix.SYS_FCNTL, uintptr(event), unix.F_SETOWN_EX, uintptr(unsafe.Pointer(&owner)))
	if errno != 0 {
		return errno
	}
	flags := unix.O_ASYNC
	if thread == 0 {
		flags = 0
	}
	_, err := unix.FcntlInt(uintptr(event), unix.F_SETFL, flags)
	return err
}

// mapRing gives an event a ring of so many bytes, and returns the memory to unmap.
func mapRing(event, size int) (*ring, []byte, error) {
	page := os.Getpagesize()
	memory, err := unix.Mmap(event, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, err
	}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	head, tail := unsafe.Pointer(&control.Data_head), unsafe.Pointer(&control.Data_tail)
	return &ring{data: memory[page:], head: (*atomic.Uint64)(head), tail: (*atomic.Uint64)(tail)}, memory, nil
}
