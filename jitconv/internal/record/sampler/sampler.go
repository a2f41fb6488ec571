// Package sampler gets the records of a recording from the kernel's buffers, or else from perf.
// It hands them on in time order.
package sampler

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Sink takes records in time order.
type Sink interface {
	// Record may not keep r.
	Record(r *perfdata.Record) error
	// Round says that all records up to a time have come.
	Round(until uint64) error
}

// A source supplies the records of a recording.
type source interface {
	Header() *perfdata.Header
	// run hands the records over until the source is stopped. It tries to end a round in each pause.
	run(to Sink, pause func() time.Duration) error
	// Stop may be called while run is at work.
	Stop()
	Close()
}

// A Sampler is a set of open events.
type Sampler struct {
	source
	// Helper is the pid of perf, or 0.
	Helper int
	// HasSmallBuffers is set if more memory to lock would have given larger buffers.
	HasSmallBuffers bool

	config Config
	// kernel is the source, or nil if that is perf.
	kernel *kernelSource
	// counters count the CPU time of the threads that were there at the start, and of their descendants.
	counters []int
	// hurry is the longest pause between two rounds that the sink wants, or 0.
	hurry atomic.Int64
}

// Open returns once samples are being taken. thread is the one that will become the command, or 0.
func Open(ctx context.Context, config Config, thread int, warn func(string, ...any)) (*Sampler, error) {
	if config.Wall && arch.Host().ABI == nil {
		return nil, fmt.Errorf("--wall needs to unwind, which jitconv cannot on %s", arch.Host().Name)
	}
	s := &Sampler{config: config}
	if config.UsesPerf() {
		perf, err := startPerf(ctx, config, thread)
		if err != nil {
			return nil, err
		}
		s.source, s.Helper = perf, perf.cmd.Process.Pid
	} else {
		kernel, err := openKernel(config, thread, warn)
		if err != nil {
			return nil, err
		}
		s.source, s.kernel, s.HasSmallBuffers = kernel, kernel, kernel.buffers.isSmall
	}
	s.startCounting(thread)
	return s, nil
}

// Run hands the records to a sink until the sampler is stopped, or the sink fails.
func (s *Sampler) Run(to Sink) error {
	// A stack must be read while its thread still waits.
	pause := 20 * time.Millisecond
	if s.config.Wall && !MaySeeKernel() {
		pause = 5 * time.Millisecond
	}
	q := newQueue(s.Header(), to)
	nextPause := func() time.Duration { return min(pause, cmp.Or(time.Duration(s.hurry.Load()), pause)) }
	err := cmp.Or(s.run(q, nextPause), q.close())
	if err != nil {
		s.Stop()
	}
	return err
}

// Hurry has rounds follow one another within a pause. 0 ends that. It may be called while Run is at work.
func (s *Sampler) Hurry(pause time.Duration) { s.hurry.Store(int64(pause)) }

// startCounting counts CPU time apart from the samples, which may be of another event, or lack the kernel's share.
func (s *Sampler) startCounting(thread int) {
	threads := s.config.runningThreads()
	if thread != 0 {
		threads = []int{thread}
	}
	// Each further kind of event slows a context switch, so the counter is of the kind that is usually sampled.
	attr := perfdata.Attr{Type: software, Config: cpuClock, IsCounter: true, ExcludeKernel: true, Inherit: true}
	attr.OnlyThreads = s.config.NoInherit
	for _, tid := range threads {
		if counter, err := openEvent(attr, tid, -1); err == nil { // a thread may just have ended
			s.counters = append(s.counters, counter)
		}
	}
}

// CPU returns the CPU time of the recorded threads so far. It is 0 if all processes are recorded.
func (s *Sampler) CPU() (sum time.Duration) {
	var count [8]byte
	for _, counter := range s.counters {
		if n, _ := unix.Read(counter, count[:]); n == len(count) {
			sum += time.Duration(binary.NativeEndian.Uint64(count[:]))
		}
	}
	return sum
}

// Stop ends the sampling and the counting. It may be called while Run is at work.
func (s *Sampler) Stop() {
	setEnabled(s.counters, false)
	s.source.Stop()
}

// Close releases the events of a sampler that has been stopped.
func (s *Sampler) Close() {
	closeAll(s.counters)
	s.source.Close()
}
