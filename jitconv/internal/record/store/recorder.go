// Package store writes a recording as its samples are taken, and keeps what is needed to read it later.
package store

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// An Output is where a recording goes, and what is said about it.
type Output struct {
	readers.Output
	// Name is the recording's name, and FinalDir is where all files will end up.
	Name, FinalDir string
	// Program is the name of the command, if there is one.
	Program string
	// SourceDirs are where the user has source files with relative names.
	SourceDirs []string
}

// A Recorder is a recording under way.
type Recorder struct {
	// Ended is closed once the recording has ended, which it may do by itself.
	Ended chan struct{}
	// Helper is the pid of perf, or 0.
	Helper int
	// CPU and Elapsed are set once the recorder has been stopped. CPU is 0 for all processes.
	CPU, Elapsed time.Duration
	// PIDsInLogs is complete once the recording has ended. It gives the pids by which processes name their logs.
	PIDsInLogs map[int]int
	// Stop ends the recording, and waits until it is written.
	Stop func()
}

// Start returns once a target is being recorded into a new file. thread is the one that will
// become the command, or 0.
func Start(ctx context.Context, config sampler.Config, output Output, thread int) (*Recorder, error) {
	source, err := sampler.Open(ctx, config, thread, output.Warn)
	if err != nil {
		return nil, err
	}
	s, err := newStore(source.Header(), config, output, source.CPU)
	if err != nil {
		source.Stop()
		source.Close()
		return nil, err
	}
	s.hurry, s.period = source.Hurry, source.Period
	s.holdWith(source.Taps())
	s.useTallies(source)
	s.notes.SmallBuffers = source.HasSmallBuffers
	if thread != 0 { // the record of the command's exec will show that it is being sampled
		s.detached[proc.ProcessOf(thread)] = output.Program
	}
	if e := s.header.Events[0]; e.IsCompleted() && e.CopiedBytes() < perfdata.LargestCopy {
		const format = "only the top %d KiB of each stack are copied, since little memory may be locked; " +
			"raise ulimit -l for deeper stacks"
		output.Tell(format, e.CopiedBytes()>>10)
	}
	r, started := &Recorder{Ended: make(chan struct{}), Helper: source.Helper, PIDsInLogs: s.pidsInLogs}, time.Now()
	r.Stop = sync.OnceFunc(func() {
		r.Elapsed, r.CPU = time.Since(started), source.CPU()
		source.Stop()
		<-r.Ended
		source.Close()
	})
	go func() {
		defer close(r.Ended)
		defer proc.HoldBack()()
		if err := cmp.Or(source.Run(s.held), s.held.Close(), s.finish()); err != nil {
			output.Warn("sampling has ended early: %v; the samples so far are kept, and the program runs on", err)
		}
		if shortfall := s.waits.shortfall(time.Since(started)); shortfall != "" {
			output.Warn("%s", shortfall)
		}
	}()
	return r, nil
}
