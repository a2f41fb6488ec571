package store

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/record/account"
	"github.com/jitconv/jitconv/jitconv/internal/record/held"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/record/readers"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
	"github.com/jitconv/jitconv/jitconv/internal/record/stacks"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A store is a sink that writes a recording, and completes its samples on the way.
type store struct {
	file      *os.File
	finalDir  string
	header    *perfdata.Header
	out       *perfdata.Writer
	processes *procs.Tracker
	binaries  *native.Binaries
	keeper    *keeper
	readers   *readers.Set
	// hurry tells the sampler how soon the readers need the next round.
	hurry func(pause time.Duration)
	// period returns the sampler's time between two samples.
	period func() uint64
	// held hands the records to the store.
	held *held.Reads
	// walker is nil if this machine's stacks cannot be unwound. waits is nil unless waits are recorded.
	walker *stacks.Walker
	waits  *waits
	// ledger is nil unless the samples are to add up to the CPU time.
	ledger *account.Ledger
	// followsChildren is unset if a new process is not recorded, although its fork is.
	followsChildren bool
	// notes go into the header. detached is nil if all processes are recorded.
	notes    perfdata.Notes
	detached detached
	// pidsInLogs holds, for each process that has generated code, the pid by which it names its logs.
	pidsInLogs map[int]int
	// failure is the first error in writing a sample.
	failure error

	sample perfdata.Sample
	words  []byte
	// isInRound is set if a record has been written since the last round ended.
	isInRound bool
	// until is the time of the last round, and flushed that of the last round that was written out.
	until, flushed uint64
}

// A plainFile is written in place, so that it holds a recording even if jitconv is killed.
type plainFile struct{ *os.File }

func (plainFile) IsStream() bool { return false }
func (plainFile) Prepend([]byte) {}

// newStore starts a recording. counted returns the CPU time of the recorded threads so far.
func newStore(
	from *perfdata.Header, config sampler.Config, output Output, counted func() time.Duration,
) (*store, error) {
	header, waiting, err := from.Stored(config.Completes(), config.Wall)
	if err != nil {
		return nil, err
	}
	header.SetCommandLine(slices.Concat([]string{"jitconv", "record"}, os.Args[min(2, len(os.Args)):]))
	file, err := output.Create(output.Name)
	if err != nil {
		return nil, err
	}
	host := proc.Host()
	s := &store{
		file: file, finalDir: output.FinalDir, header: header, out: perfdata.NewWriter(plainFile{file}, header),
		processes: procs.NewLiveTracker(), keeper: &keeper{output.Create, map[native.File]*os.File{}},
		binaries: native.NewBinaries("", native.Kernel{Hostname: host.Name, Release: host.Release}),
	}
	s.hurry, s.period = func(time.Duration) {}, header.Events[0].UsualPeriod
	s.binaries.Held = s.keeper.pathOf
	s.readers = readers.NewSet(s.binaries, output.Output)
	s.held = held.New(s, output.Warn)
	if arch.Host().ABI != nil {
		s.walker = stacks.NewWalker(s.binaries)
	}
	if config.Wall {
		s.waits = &waits{store: s, event: waiting, open: map[int]*wait{}, pools: map[poolKey]*pool{}}
		s.waits.hasKernelStacks = slices.ContainsFunc(from.Events, (*perfdata.Event).IsContextSwitch)
		s.waits.beginExisting(config.RunningProcesses(), proc.Now())
	}
	if config.IsAccounted() {
		s.ledger, s.followsChildren = s.newLedger(counted), !config.NoInherit
		s.accountForRunning(config.RunningProcesses())
	}
	s.pidsInLogs = map[int]int{}
	if !config.All {
		s.detached = detached{}
	}
	s.notes = perfdata.Notes{IsAccounted: config.IsAccounted(), AsRoot: os.Geteuid() == 0}
	for _, dir := range slices.Concat(output.SourceDirs, []string{"."}) {
		s.noteSourceDir(dir)
	}
	// A command inherits jitconv's time namespace.
	s.notes.ClockOffset = proc.ClockOffsetOf(slices.Concat(config.PIDs, []int{os.Getpid()})[0])
	header.SetNotes(s.notes)
	s.out.NameGaps()
	if err := s.out.KeepWhole(); err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

// Record implements [sampler.Sink].
func (s *store) Record(r *perfdata.Record) error {
	if r.Type == perfdata.RecordSample {
		s.storeSample(r)
		return s.failure
	}
	if s.ledger != nil {
		s.account(r)
	}
	if moved, isSwitch := r.DecodeSwitch(); isSwitch {
		if s.waits != nil {
			s.waits.take(moved)
		}
		s.excuseHeldRead(moved)
		return s.failure
	}
	if procs.Concerns(r.Type) {
		s.follow(r)
	}
	s.write(r.Data)
	return s.failure
}

func (s *store) write(record []byte) {
	s.isInRound, s.failure = true, cmp.Or(s.failure, s.out.Write(record))
}

func (s *store) writeChain(e *perfdata.Event, at perfdata.Origin, period uint64, chain perfdata.Chain) {
	s.isInRound, s.failure = true, cmp.Or(s.failure, s.out.WriteChain(e, at, period, chain))
}

func (s *store) follow(r *perfdata.Record) {
	change, _ := s.processes.Follow(r)
	mapsFile := change.Mapped != nil && !change.Mapped.Anonymous()
	if mapsFile {
		s.keeper.hold(change.Mapped)
	}
	s.notePID(change)
	if s.detached != nil && slices.Contains(taskRecords, r.Type) {
		s.detached.note(r)
	}
	if s.walker != nil && (mapsFile || r.Type == perfdata.RecordExit) {
		s.walker.Forget()
	}
	if s.waits != nil && r.Type == perfdata.RecordExit {
		ended, _ := r.DecodeTask()
		s.waits.forget(ended.TID, r.Time)
	}
}

var taskRecords = []uint32{perfdata.RecordFork, perfdata.RecordComm, perfdata.RecordExit}

// notePID finds out what a process calls itself once it generates code. After its end, nothing would tell.
func (s *store) notePID(change procs.Change) {
	if child := change.Forked; child != nil {
		delete(s.pidsInLogs, child.PID)
	}
	if m := change.Mapped; m != nil && m.Executable && m.Anonymous() && s.pidsInLogs[m.PID] == 0 {
		s.pidsInLogs[m.PID] = proc.PIDInLogs(m.PID)
	}
}

func (s *store) storeSample(r *perfdata.Record) {
	sample := &s.sample
	if !r.DecodeSample(sample) {
		return
	}
	event, at := s.header.EventLike(sample.Event), sample.Origin()
	if s.ledger != nil && event == s.header.Events[0] && at.TID > 0 {
		s.ledger.Sample(at, sample.Period)
	}
	if s.walker == nil {
		s.write(r.Data)
		return
	}
	p := s.sampled(at.PID, at.Time)
	p.ReadHeap = func(*unwind.Cursor) live.Reading { return s.held.ReadingOf(sample) }
	if !event.IsCompleted() {
		s.walker.Observe(sample, p)
		s.announceDump(p, at)
		s.write(r.Data)
		return
	}
	chain := s.walker.ChainOf(sample, p, s.words)
	s.words = chain.Words
	s.announceDump(p, at)
	if s.waits != nil && event == s.waits.event {
		s.waits.beginWith(at, chain, s.walker.LacksHeap())
	} else {
		s.writeChain(event, at, sample.Period, chain)
	}
}

// sampled returns the process that ran in a pid at a time, with its readers.
func (s *store) sampled(pid int, time uint64) stacks.Process {
	p := s.processes.Running(pid)
	return stacks.Process{Process: p, Readers: s.readers.Of(p, time)}
}

// announceDump adds the mapping of a new dump that a runtime would have made. Other tools find the dump by it too.
func (s *store) announceDump(p stacks.Process, at perfdata.Origin) {
	if name := p.Readers.NewDump(); name != "" {
		unusable := interval.Range{Lo: 0x1000, Hi: 0x2000}
		path, _ := filepath.Abs(filepath.Join(s.finalDir, name)) // a dump is also found by its name
		s.out.MapAt(&perfdata.Mapping{Range: unusable, Path: path}, at)
		s.noteSourceDir(proc.DirectoryOf(at.PID))
	}
}

// noteSourceDir keeps a directory in the recording, so that its source is found from any other directory.
func (s *store) noteSourceDir(dir string) {
	const most = 64
	path, err := filepath.Abs(dir)
	if err == nil && len(s.notes.SourceDirs) < most && !slices.Contains(s.notes.SourceDirs, path) {
		s.notes.SourceDirs = append(s.notes.SourceDirs, path)
	}
}

// Round implements [sampler.Sink].
func (s *store) Round(until uint64) error {
	const flushEvery = uint64(250 * time.Millisecond)
	s.until = until
	s.hurry(s.readers.Pause())
	if s.waits != nil {
		s.waits.lookFromOutside(until)
	}
	if s.ledger != nil {
		s.ledger.Period = s.period()
		s.ledger.Round(until)
	}
	if s.isInRound {
		s.write(perfdata.EndOfRound())
		s.isInRound = false
	}
	if err := cmp.Or(s.failure, s.readers.Round()); err != nil || until < s.flushed+flushEvery {
		return err
	}
	s.flushed = until
	return cmp.Or(s.readers.Flush(until), s.out.Flush())
}

// finish ends the recording, and releases all that the store holds.
func (s *store) finish() error {
	err := s.readers.Close()
	if s.waits != nil {
		s.waits.endAll(s.until)
	}
	if s.ledger != nil {
		s.ledger.Finish(s.until)
		s.notes.Starved, s.notes.Unexplained = time.Duration(s.ledger.Starved), time.Duration(s.ledger.Unexplained)
	}
	s.notes.Detached = s.detached.names()
	s.header.SetNotes(s.notes)
	s.binaries.Close()
	table, keepErr := s.keeper.finish()
	return cmp.Or(err, s.failure, s.out.Finish(table), keepErr, s.file.Close())
}
