package sampler

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Tap shows one thread the samples of one processor as they are taken, long before a sink gets them.
type Tap struct {
	CPU int

	source *kernelSource
	ring   *ring
	// seen is how many bytes of the ring the tap has looked at.
	seen uint64
	// hurriesUntil is the time up to which each sample has the rings drained.
	hurriesUntil uint64
	joined       []byte
	sample       perfdata.Sample
	// switches is a descriptor for the records of context switches, where the samples' event lacks those, or 0.
	switches int
}

// taps is what a source knows of its taps.
type taps struct {
	// open counts the taps that are open.
	open atomic.Int32
	// nudges has an element once a tap has found that the rings should be drained.
	nudges chan struct{}
}

func (t *taps) nudge() {
	select {
	case t.nudges <- struct{}{}:
	default:
	}
}

// wait takes the place of polling the rings. While taps are open, each sample would wake the poll.
func (t *taps) wait(longest time.Duration) {
	select {
	case <-t.nudges:
	case <-time.After(longest):
	}
}

// CanTap reports whether the samples will come with all that reading an interpreter's heap needs.
func (c Config) CanTap() bool { return c.Completes() && !c.UsesPerf() }

// Taps returns a closed tap for each processor, or none if the configuration allows none.
func (s *Sampler) Taps() (all []*Tap) {
	if !s.config.CanTap() {
		return nil
	}
	for i, cpu := range s.kernel.buffers.cpus {
		all = append(all, &Tap{CPU: cpu, source: s.kernel, ring: s.kernel.buffers.rings[i]})
	}
	return all
}

// Open has the kernel send SIGIO to one of jitconv's own threads at each sample, and makes sure that the
// sink gets the records of context switches. A closed tap costs the program nothing.
func (t *Tap) Open(thread int) error {
	t.source.taps.open.Add(1)
	t.source.slowDown(t.CPU, true)
	if t.source.config.All && !t.source.events[0].attr.Switches {
		if err := t.openSwitches(); err != nil {
			return err
		}
	}
	return t.signal(thread)
}

func (t *Tap) openSwitches() (err error) {
	attr := perfdata.Attr{Type: software, Config: dummy, IsCounter: true, Switches: true, WithCPU: true}
	descriptor, err := openEvent(attr, -1, t.CPU)
	if err != nil {
		return err
	}
	t.switches = descriptor
	_, err = redirect(descriptor, t.source.buffers.ownerOn(t.CPU))
	return err
}

// Close undoes Open, even if that has failed.
func (t *Tap) Close() {
	_ = t.signal(0) // a signal that nobody waits for does no harm
	if t.switches != 0 {
		closeAll([]int{t.switches})
		t.switches = 0
	}
	t.source.slowDown(t.CPU, false)
	t.source.taps.open.Add(-1)
}

// signal sets the thread that hears of the processor's samples. Inherited events follow those that were opened.
func (t *Tap) signal(thread int) error {
	events := t.source.allEvents()
	if t.source.config.All { // the thread would hear of its own waits, and never rest
		events = events[:1]
	}
	for _, e := range events {
		for _, descriptor := range e.onCPU[t.CPU] {
			if err := signalOnSample(descriptor, thread); err != nil {
				return err
			}
		}
	}
	return nil
}

// Newest returns the processor's newest sample, unless it has done so before. The sample holds until the next call.
func (t *Tap) Newest() *perfdata.Sample {
	const headerSize, sizeAt = 8, 6
	r := t.ring
	head, size := r.head.Load(), uint64(len(r.data))
	if head-t.seen > size/2 { // the kernel is about to write over what the tap has missed
		t.seen = r.tail.Load()
	}
	var newest, length uint64
	isUrgent := head-r.tail.Load() > size/4
	for t.seen < head {
		header := r.data[t.seen&(size-1):]
		recordSize := uint64(binary.NativeEndian.Uint16(header[sizeAt:]))
		if recordSize < headerSize || recordSize%headerSize != 0 || recordSize > head-t.seen {
			t.seen = head
			return nil
		}
		switch binary.NativeEndian.Uint32(header) {
		case perfdata.RecordSample:
			newest, length = t.seen, recordSize
		case perfdata.RecordFork, perfdata.RecordMmap2: // a new interpreter is not read until the sink knows of it
			t.hurriesUntil = proc.Now() + uint64(5*time.Millisecond)
		}
		t.seen += recordSize
	}
	if isUrgent || proc.Now() < t.hurriesUntil {
		t.source.taps.nudge()
	}
	var record perfdata.Record
	if length == 0 || !t.source.header.Parse(&record, r.bytesAt(newest, int(length), &t.joined)) {
		return nil
	}
	if !record.DecodeSample(&t.sample) {
		return nil
	}
	return &t.sample
}
