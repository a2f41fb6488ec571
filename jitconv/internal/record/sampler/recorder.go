package sampler

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A source supplies the records of a recording.
type source interface {
	Header() *perfdata.Header
	// Run hands them over until it is stopped. It ends a round at least once in each pause, if it can.
	Run(to sink, pause time.Duration) error
	// Stop may be called while Run is at work.
	Stop()
	close()
}

// An Output is where a recording goes, and what is said about it.
type Output struct {
	// Dir takes the recording under Name, and what belongs to it. All that will end up in FinalDir.
	Dir, Name, FinalDir string
	// Create makes a new file in Dir.
	Create func(name string) (*os.File, error)
	// Warn is also told at once if the recording ends early.
	Tell, Warn func(format string, args ...any)
}

// A Recorder is a recording under way.
type Recorder struct {
	// Ended is closed once the recording has, which it may do by itself.
	Ended chan struct{}
	// UnreadJVMs tells of each that has no dump.
	UnreadJVMs chan UnreadJVM
	// Helper is the pid of perf, or 0.
	Helper int
	// CPU and Elapsed are set once it has been stopped. CPU is 0 for all processes.
	CPU, Elapsed time.Duration

	source source
	// counters count the CPU time of the threads that were there at the start, and of their descendants.
	counters []int
	started  time.Time
	stop     func()
}

// Start returns once a target is being recorded into a new file. thread is the one that will
// become the command, if there is one.
func Start(ctx context.Context, config Config, output Output, thread int) (*Recorder, error) {
	const mostUnread = 256
	warn := output.Warn
	if config.Wall && arch.Host().ABI == nil {
		return nil, fmt.Errorf("--wall needs to unwind, which jitconv cannot on %s", arch.Host().Name)
	}
	r := &Recorder{Ended: make(chan struct{}), UnreadJVMs: make(chan UnreadJVM, mostUnread)}
	if err := r.openSource(ctx, config, thread, warn); err != nil {
		return nil, err
	}
	r.stop = sync.OnceFunc(r.finish)
	file, err := output.Create(output.Name)
	var out *store
	if err == nil {
		out, err = newStore(file, r.source.Header(), config, output, r.UnreadJVMs)
	}
	if err != nil {
		r.source.Stop()
		r.source.close()
		file.Close()
		return nil, err
	}
	r.startCounting(config, thread)
	go func() {
		defer close(r.Ended)
		defer file.Close()
		if err := r.run(out, config); err != nil {
			warn("sampling has ended early: %v; the samples so far are kept, and the program runs on", err)
		}
		if out.waits == nil {
			return
		}
		if shortfall := out.waits.shortfall(time.Since(r.started)); shortfall != "" {
			warn("%s", shortfall)
		}
	}()
	return r, nil
}

func (r *Recorder) openSource(ctx context.Context, config Config, thread int, warn func(string, ...any)) error {
	if !config.UsesPerf() {
		kernel, err := openKernel(config, thread, warn)
		r.source = kernel
		return err
	}
	perf, err := startPerf(ctx, config, cmp.Or(thread, config.PID))
	if err == nil {
		r.source, r.Helper = perf, perf.cmd.Process.Pid
	}
	return err
}

func (r *Recorder) run(out *store, config Config) (err error) {
	// A JVM's code must be read before it is freed, and a stack while its thread still waits.
	pause := 20 * time.Millisecond
	if config.Wall && !MaySeeKernel() {
		pause = 5 * time.Millisecond
	}
	if config.method() == unwound {
		q := newQueue(r.source.Header(), out)
		err = cmp.Or(r.source.Run(q, pause), q.close())
	} else {
		err = r.source.Run(out, pause)
	}
	if err != nil {
		r.source.Stop()
	}
	return cmp.Or(err, out.finish())
}

// startCounting counts CPU time apart from the samples, which may be of another event, or lack the kernel's share.
func (r *Recorder) startCounting(config Config, thread int) {
	threads := proc.ThreadsOf(config.PID)
	if thread != 0 {
		threads = []int{thread}
	}
	attr := perfdata.Attr{Type: software, Config: taskClock, IsCounter: true, ExcludeKernel: true, Inherit: true}
	for _, tid := range threads {
		if counter, err := openEvent(attr, tid, -1); err == nil { // a thread may just have ended
			r.counters = append(r.counters, counter)
		}
	}
	r.started = time.Now()
}

// Stop ends the recording, and waits until it is written.
func (r *Recorder) Stop() { r.stop() }

func (r *Recorder) finish() {
	r.Elapsed = time.Since(r.started)
	var count [8]byte
	for _, counter := range r.counters {
		if n, _ := unix.Read(counter, count[:]); n == len(count) {
			r.CPU += time.Duration(binary.NativeEndian.Uint64(count[:]))
		}
	}
	closeAll(r.counters)
	r.source.Stop()
	<-r.Ended
	r.source.close()
}
