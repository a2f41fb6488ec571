package sampler

import (
	"errors"
	"math/bits"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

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
	// size is the number of bytes in the ring of a processor that is in use.
	size int
	// isSmall is set if too little memory could be locked for rings of a useful size.
	isSmall bool
}

// newBuffers maps the largest rings that this user may lock in memory, up to a useful size.
// If memory is short, most of it goes to the processors that are in use.
func newBuffers(sampleSize int, cpus processors) (*buffers, error) {
	const samplesHeld, smallest, allTogether = 256, 64 << 10, 256 << 20
	wanted := max(min(samplesHeld*sampleSize, allTogether/len(cpus.all)), 1<<20)
	largest := 1 << (bits.Len(uint(wanted+wanted/8)) - 1)
	for size := largest; size >= smallest; size /= 2 {
		for _, spareSize := range cpus.spareSizes(size) {
			b := &buffers{cpus: cpus.all, size: size, isSmall: spareSize < largest}
			err := b.mapAll(cpus.inUse, spareSize)
			if err == nil {
				return b, nil
			}
			b.close()
			if !errors.Is(err, errNoMemory) {
				return nil, err
			}
		}
	}
	return nil, errNoMemory
}

// spareSizes returns the sizes to try for the rings of the processors that are not in use.
func (p processors) spareSizes(size int) []int {
	if len(p.inUse) == 0 || len(p.inUse) == len(p.all) {
		return []int{size}
	}
	return []int{size, max(size/4, os.Getpagesize())}
}

var errNoMemory = errors.New("there is too little memory that you may lock; " +
	"raise ulimit -l, or sysctl kernel.perf_event_mlock_kb")

func (b *buffers) mapAll(inUse []int, spareSize int) error {
	for _, cpu := range b.cpus {
		size := spareSize
		if slices.Contains(inUse, cpu) {
			size = b.size
		}
		// Waking early leaves the reader most of the ring's time to get a processor.
		wakeAt := uint32(min(size/8, 1<<20))
		attr := perfdata.Attr{Type: software, Config: dummy, IsCounter: true, ExcludeKernel: true, WakeAt: wakeAt}
		owner, err := openEvent(attr, os.Getpid(), cpu)
		if err != nil {
			return err
		}
		b.owners = append(b.owners, owner)
		r, memory, err := mapRing(owner, size)
		if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOMEM) {
			return errNoMemory
		} else if err != nil {
			return err
		}
		b.rings, b.mapped = append(b.rings, r), append(b.mapped, memory)
	}
	return nil
}

func (b *buffers) ownerOn(cpu int) int { return b.owners[slices.Index(b.cpus, cpu)] }

// written returns the number of bytes that the kernel has ever put in the rings.
func (b *buffers) written() (sum uint64) {
	for _, r := range b.rings {
		sum += r.head.Load()
	}
	return sum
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
