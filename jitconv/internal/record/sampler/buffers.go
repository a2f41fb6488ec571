package sampler

import (
	"errors"
	"math/bits"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// buffers are the rings of all processors.
//
// Each ring belongs to an event of jitconv's own that counts nothing. An event that followed a thread
// of the program would wake the ring's reader without pause once that thread had ended.
type buffers struct {
	cpus   []int
	owners []int
	rings  []*ring
	mapped [][]byte
	// size is the number of bytes in each ring.
	size int
}

// newBuffers maps the largest rings that this user may lock in memory, up to a useful size.
func newBuffers(sampleSize int) (*buffers, error) {
	const samplesHeld, smallest, allTogether = 256, 64 << 10, 256 << 20
	cpus := proc.OnlineCPUs()
	wanted := min(max(samplesHeld*sampleSize, 1<<20), allTogether/len(cpus))
	for size := 1 << (bits.Len(uint(wanted+wanted/8)) - 1); ; size /= 2 {
		b := &buffers{cpus: cpus, size: size}
		err := b.mapAll()
		if err == nil {
			return b, nil
		}
		b.close()
		if !errors.Is(err, errNoMemory) || size <= smallest {
			return nil, err
		}
	}
}

var errNoMemory = errors.New("there is too little memory that you may lock; " +
	"raise ulimit -l, or sysctl kernel.perf_event_mlock_kb")

func (b *buffers) mapAll() error {
	// Waking early leaves the reader most of the ring's time to get a processor.
	wakeAt := uint32(min(b.size/8, 1<<20))
	attr := perfdata.Attr{Type: software, Config: dummy, IsCounter: true, ExcludeKernel: true, WakeAt: wakeAt}
	for _, cpu := range b.cpus {
		owner, err := openEvent(attr, os.Getpid(), cpu)
		if err != nil {
			return err
		}
		b.owners = append(b.owners, owner)
		r, memory, err := mapRing(owner, b.size)
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOMEM) {
			return errNoMemory
		} else if err != nil {
			return err
		}
		b.rings, b.mapped = append(b.rings, r), append(b.mapped, memory)
	}
	return nil
}

// wait returns once some ring is filling, a descriptor can be read, or the time is up.
func (b *buffers) wait(other int, longest time.Duration) {
	watched := []unix.PollFd{{Fd: int32(other), Events: unix.POLLIN}}
	for _, owner := range b.owners {
		watched = append(watched, unix.PollFd{Fd: int32(owner), Events: unix.POLLIN})
	}
	_, _ = unix.Poll(watched, int(longest.Milliseconds())) // a signal only ends the wait early
}

func (b *buffers) close() {
	for _, memory := range b.mapped {
		_ = unix.Munmap(memory) // unmapping mapped memory cannot fail
	}
	closeAll(b.owners)
}

func closeAll(descriptors []int) {
	for _, descriptor := range descriptors {
		unix.Close(descriptor)
	}
}
