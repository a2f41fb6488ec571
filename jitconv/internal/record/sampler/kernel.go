package sampler

import (
	"cmp"
	"debug/elf"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A kernelSource reads the records of events that it has opened itself.
type kernelSource struct {
	config  Config
	header  *perfdata.Header
	buffers *buffers
	// events holds the event that samples, and then any event that samples context switches.
	events []*openedEvent
	// These are the spare events, or nil. switches gives the records of context switches, which can then be paused.
	// slow takes the place of the event that samples while taps are open.
	switches, slow *openedEvent
	// twice is nil unless some threads may have an event twice.
	twice *doubles
	// lost is how many dropped records the sink has been told of.
	lost uint64
	// stopped becomes readable once stopping is closed.
	stopped, stopping *os.File
	// written counts the bytes that the kernel had put in the rings at the last look. It last grew at lastWritten.
	written     uint64
	lastWritten time.Time
	isStopping  atomic.Bool
	taps        taps
}

// An openedEvent has a descriptor for each thread and processor.
type openedEvent struct {
	name        string
	attr        perfdata.Attr
	descriptors []int
	ids         []uint64
	// onCPU holds the descriptors by their processor.
	onCPU map[int][]int
}

func newOpenedEvent(name string, attr perfdata.Attr) *openedEvent {
	return &openedEvent{name: name, attr: attr, onCPU: map[int][]int{}}
}

// openKernel starts to sample a thread that is about to become the command, or else what config says.
func openKernel(config Config, thread int, warn func(string, ...any)) (*kernelSource, error) {
	cpus, err := config.processors()
	if err != nil {
		return nil, err
	}
	buffers, err := newBuffers(config.stackBytes(), cpus)
	if err != nil {
		return nil, config.explain(err)
	}
	s := &kernelSource{config: config, buffers: buffers, header: perfdata.NewHeader("the recording")}
	s.taps.nudges = make(chan struct{}, 1)
	if s.stopped, s.stopping, err = os.Pipe(); err == nil {
		err = s.open(thread, cpus.haveRoomForSpares, warn)
	}
	if err != nil {
		s.Close()
		return nil, config.explain(err)
	}
	s.header.Describe(proc.Host())
	return s, nil
}

func (s *kernelSource) open(thread int, hasRoomForSpares bool, warn func(string, ...any)) error {
	sampling, err := s.chooseEvent(warn)
	if err != nil {
		return err
	}
	s.events = []*openedEvent{sampling}
	if s.config.Wall && !sampling.attr.ExcludeKernel { // a context switch happens in the kernel
		attr := sampling.attr
		attr.Type, attr.Config, attr.Frequency = software, contextSwitches, 0
		attr.Tracks, attr.BuildIDs, attr.Switches, attr.ExcludeUser = false, false, false, false
		s.events = append(s.events, newOpenedEvent("context-switches", attr))
	}
	if hasRoomForSpares {
		s.addSpares(sampling)
	}
	switch {
	case s.config.All:
		err = s.follow(-1)
	case len(s.config.PIDs) > 0:
		err = s.followRunning()
	default:
		err = s.follow(thread)
	}
	if s.slow != nil { // the recording has the samples of both as one event's
		sampling.ids = append(sampling.ids, s.slow.ids...)
	}
	for _, e := range s.events {
		stored := e.attr
		stored.CountsLosses = false // perf before 6.0 refuses a recording with that
		err = cmp.Or(err, s.header.AddEvent(e.name, stored.Bytes(), e.ids))
	}
	return err
}

// chooseEvent returns the event to sample, without any features that the kernel refuses.
func (s *kernelSource) chooseEvent(warn func(string, ...any)) (*openedEvent, error) {
	c := s.config
	attr, _ := eventNamed(c.event())
	attr.Frequency, attr.Tracks, attr.BuildIDs, attr.Switches = uint64(c.frequency()), true, true, c.needsSwitches()
	attr.Switches = attr.Switches || c.CanTap() && !c.All // a tap cannot add them to threads that run
	attr.WithCPU, attr.Inherit, attr.AtExec = c.All, !c.All, !c.All && len(c.PIDs) == 0
	attr.OnlyThreads, attr.CountsLosses = c.NoInherit, true
	if limit := proc.Setting("perf_event_max_sample_rate", math.MaxInt); c.frequency() > limit {
		const setting = "kernel.perf_event_max_sample_rate"
		warn("the kernel allows only %d samples a second; raise that with sysctl %s", limit, setting)
		attr.Frequency = uint64(limit)
	}
	s.askForStacks(&attr)
	e := newOpenedEvent(c.event(), attr)
	for {
		trial := e.attr
		trial.AtExec = true // jitconv never execs, so the trial takes no samples
		descriptor, err := openEvent(trial, os.Getpid(), s.buffers.cpus[0])
		switch {
		case err == nil:
			return e, unix.Close(descriptor)
		case errors.Is(err, unix.EACCES) && !strings.Contains(e.name, ":"):
			e.name, e.attr.ExcludeKernel = e.name+":u", true
		case errors.Is(err, unix.EINVAL) && e.attr.CountsLosses: // that count takes Linux 6.0
			e.attr.CountsLosses = false
		case errors.Is(err, unix.EINVAL) && e.attr.BuildIDs: // build ids take Linux 5.12
			e.attr.BuildIDs = false
		default:
			return nil, err
		}
	}
}

func (s *kernelSource) askForStacks(attr *perfdata.Attr) {
	const fewestHeld = 8 // samples in a ring; then the 512 KiB that any user may lock allow the largest copy
	abi, method := arch.Host().ABI, s.config.method()
	switch {
	case abi == nil:
	case method == keptCopies:
		attr.Registers, attr.StackBytes, attr.NoUserChain = registerMask(abi), uint32(s.config.stackBytes()), true
	case method == completed:
		size := min(s.config.stackBytes(), s.buffers.size/fewestHeld)
		attr.Registers, attr.StackBytes = registerMask(abi), uint32(size)
		isChainNeedless := s.config.ExpectsReader && size == perfdata.LargestCopy
		attr.NoUserChain = isChainNeedless || s.config.distrustsFramePointers()
	case arch.Host().Target.Machine == elf.EM_AARCH64: // its chain may skip the caller in the link register
		attr.Registers = 1 << slices.Index(abi.Sampled, abi.Link)
	}
}

// follow opens the events for a thread, on each processor.
func (s *kernelSource) follow(tid int) error {
	for _, e := range s.allEvents() {
		for i, cpu := range s.buffers.cpus {
			descriptor, err := openEvent(e.attr, tid, cpu)
			if err != nil {
				return err
			}
			e.descriptors, e.onCPU[cpu] = append(e.descriptors, descriptor), append(e.onCPU[cpu], descriptor)
			id, err := redirect(descriptor, s.buffers.owners[i])
			if err != nil {
				return err
			}
			e.ids = append(e.ids, id)
			s.twice.add(id, e, cpu)
		}
	}
	return nil
}

// followRunning follows all running threads. A thread may start another before it is followed
// itself, so the list is read again. The new thread may then have inherited the events after all.
func (s *kernelSource) followRunning() error {
	const looks = 3
	s.twice = newDoubles()
	followed := map[int]bool{}
	for range looks {
		for _, tid := range s.config.runningThreads() {
			if followed[tid] {
				continue
			}
			followed[tid] = true
			if err := s.follow(tid); err != nil && !errors.Is(err, unix.ESRCH) { // a thread may have ended
				return err
			}
		}
	}
	if len(s.events[0].ids) == 0 {
		return unix.ESRCH
	}
	return nil
}

// Header implements [source].
func (s *kernelSource) Header() *perfdata.Header { return s.header }

func (s *kernelSource) run(to Sink, pause func() time.Duration) error {
	if err := describeExisting(s.config, s.header, !s.events[0].attr.ExcludeKernel, to.Record); err != nil {
		return err
	}
	visit := to.Record
	if s.twice != nil {
		visit = s.twice.without(visit)
	}
	var budget waitBudget
	if len(s.events) > 1 {
		visit = s.charging(&budget, visit)
	}
	all, stopped := &merger{header: s.header, rings: s.buffers.rings}, int(s.stopped.Fd())
	s.lastWritten = time.Now()
	for started := time.Now(); ; {
		isLast, now := s.isStopping.Load(), proc.Now()
		mayHaveLost := isLast || s.buffers.mayHaveOverflowed()
		err := all.drain(now, visit)
		if err == nil && mayHaveLost {
			err = s.tellOfLosses(now, to)
		}
		if err := cmp.Or(err, to.Round(now)); err != nil || isLast {
			return err
		}
		if budget.update(now) {
			setEnabled(s.events[1].descriptors, !budget.isOff)
		}
		// An interpreter is not read until the sink knows of it, so the first rounds are short.
		longest := min(pause(), time.Millisecond+time.Since(started)/10)
		s.wait(stopped, longest)
	}
}

// charging returns a visitor that charges the stack of each wait to a budget.
func (s *kernelSource) charging(budget *waitBudget, visit func(*perfdata.Record) error) func(*perfdata.Record) error {
	return func(r *perfdata.Record) error {
		if r.Type == perfdata.RecordSample && r.Event().IsContextSwitch() {
			budget.spend()
		}
		return visit(r)
	}
}

// Stop implements [source].
func (s *kernelSource) Stop() {
	for _, e := range s.allEvents() {
		setEnabled(e.descriptors, false)
	}
	s.isStopping.Store(true)
	s.taps.nudge()
	s.stopping.Close()
}

// Close implements [source].
func (s *kernelSource) Close() {
	for _, e := range s.allEvents() {
		closeAll(e.descriptors)
	}
	s.buffers.close()
	s.stopped.Close()
	s.stopping.Close()
}
