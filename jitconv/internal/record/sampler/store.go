package sampler

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A sink takes records in time order.
type sink interface {
	// record may not keep r.
	record(r *perfdata.Record) error
	// round says that all records up to a time have come.
	round(until uint64) error
}

// A store writes a recording, and completes its samples on the way.
type store struct {
	header    *perfdata.Header
	out       *perfdata.Writer
	processes *procs.Tracker
	keeper    *keeper
	jvms      *jvms
	// walker is nil if this machine's stacks cannot be unwound, and waits unless those are recorded.
	walker *walker
	waits  *waits

	sample perfdata.Sample
	words  []byte
	// isInRound is set if a record has been written since the last round ended.
	isInRound bool
	// until is the time of that round, and flushed of the last that was written out.
	until, flushed uint64
}

// A plainFile is one that is written in place, so that it has a recording even if jitconv is killed.
type plainFile struct{ *os.File }

func (plainFile) IsStream() bool { return false }
func (plainFile) Prepend([]byte) {}

// OwnCommand starts the command line in each recording that is made here.
var OwnCommand = []string{"jitconv", "record"}

func newStore(file *os.File, from *perfdata.Header, config Config, output Output, unread chan<- UnreadJVM) (*store, error) {
	s := &store{processes: procs.NewLiveTracker()}
	s.keeper = &keeper{dir: filepath.Join(output.Dir, native.KeptDir), held: map[native.File]*os.File{}}
	s.jvms = &jvms{output: output, keeper: s.keeper, all: map[*procs.Process]*jvm{}, unread: unread}
	header, waiting, err := from.Stored(config.method().completes(), config.Wall)
	if err != nil {
		return nil, err
	}
	header.SetCommandLine(append(slices.Clone(OwnCommand), os.Args[min(2, len(os.Args)):]...))
	s.header, s.out = header, perfdata.NewWriter(plainFile{file}, header)
	if arch.Host().ABI != nil {
		s.walker = newWalker(s.processes, s.jvms, s.keeper.dir)
	}
	if config.Wall {
		s.waits = &waits{event: waiting, out: s.out, walker: s.walker, open: map[int]*wait{}}
		s.waits.beginExisting(config.runningProcesses(), proc.Now())
	}
	return s, s.out.KeepWhole()
}

func (s *store) record(r *perfdata.Record) error {
	s.isInRound = true
	if r.Type == perfdata.RecordSample {
		return s.storeSample(r)
	}
	if moved, isSwitch := r.DecodeSwitch(); isSwitch && s.waits != nil {
		return s.waits.take(moved)
	}
	if procs.Concerns(r.Type) {
		s.follow(r)
	}
	return s.out.Write(r.Data)
}

func (s *store) follow(r *perfdata.Record) {
	change, _ := s.processes.Follow(r)
	mapsFile := change.Mapped != nil && !change.Mapped.Anonymous()
	if mapsFile {
		s.keeper.hold(change.Mapped)
		s.jvms.noteMapping(s.processes.Running(change.Mapped.PID), change.Mapped)
	}
	if s.walker != nil && (mapsFile || r.Type == perfdata.RecordExit) {
		s.walker.forget()
	}
	if s.waits != nil && r.Type == perfdata.RecordExit {
		ended, _ := r.DecodeTask()
		delete(s.waits.open, ended.TID)
	}
}

func (s *store) storeSample(r *perfdata.Record) error {
	sample := &s.sample
	if !r.DecodeSample(sample) {
		return nil
	}
	event := s.header.EventLike(sample.Event)
	if j := s.jvms.of(s.processes.Running(sample.PID), sample.Time); j != nil {
		s.jvms.announce(j, s.out, sample)
		if !event.IsCompleted() {
			s.walker.observe(sample, j)
		}
	}
	switch {
	case s.waits != nil && event == s.waits.event:
		s.waits.sample(sample)
		return nil
	case !event.IsCompleted():
		return s.out.Write(r.Data)
	}
	chain := s.walker.chainOf(sample, s.words)
	s.words = chain.Words
	return s.out.WriteChain(event, sample.Origin(), sample.Period, chain)
}

func (s *store) round(until uint64) error {
	const flushEvery = uint64(250 * time.Millisecond)
	s.until = until
	if s.waits != nil {
		s.waits.lookFromOutside(until)
	}
	if err := s.jvms.round(until); err != nil {
		return err
	}
	if s.isInRound {
		s.isInRound = false
		if err := s.out.Write(perfdata.EndOfRound()); err != nil {
			return err
		}
	}
	if until < s.flushed+flushEvery {
		return nil
	}
	s.flushed = until
	return s.out.Flush()
}

// finish ends the recording, and releases all but its file.
func (s *store) finish() error {
	err := s.jvms.endAll()
	if s.waits != nil {
		err = cmp.Or(err, s.waits.endAll(s.until))
	}
	if s.walker != nil {
		s.walker.binaries.Close()
	}
	table, keepErr := s.keeper.finish()
	return cmp.Or(err, s.out.Finish(table), keepErr)
}
