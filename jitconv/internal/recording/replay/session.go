// Package replay goes through the samples of a recording in time order, and names
// their frames once for every job. It keeps count of what it could not name.
//
// [Open] makes a first pass, which learns the life of each process. [Run] makes
// the second: it follows each process's memory and dumps up to a sample, looks the
// sample's addresses up, and hands it to a [Visitor].
package replay

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Session is a recording, its processes and their symbols.
type Session struct {
	Recording *perfdata.File
	Window    *locate.Window
	Processes *procs.Tracker
	Finder    *locate.Finder
	Binaries  *native.Binaries
	// Machine is nil if it is unknown.
	Machine *arch.Machine
	Kernel  native.Kernel
	// SawKernel is set if any sample was taken there.
	SawKernel bool
	// Only holds the events whose samples are replayed, unless it is nil.
	Only []*perfdata.Event
	// Written holds the paths of the files that a job has made for each process.
	Written map[*procs.Process][]string

	selection Selection
	buildIDs  map[string][]byte
	binaryOf  map[*perfdata.Mapping]*native.Binary
	// generated covers all anonymous code, and all that any source names.
	generated *footprint
	tallies   map[*procs.Process]*tally
	// dumped counts the samples that need unwinding, by pid.
	dumped map[int]int
	// notUnwound counts the replayed samples whose stack dump could not be used.
	notUnwound int
	// cpuTime is the sum of the periods of timeEvent, the first event that counts it.
	cpuTime, waitingTime uint64
	timeEvent            *perfdata.Event
	// gaps holds the CPU time that has no samples, by its cause.
	gaps [perfdata.Gaps]time.Duration
	// gapRecords counts the samples that stand for that time.
	gapRecords int
	ends       endTally
	losses     perfdata.Losses
	// deferred holds the offsets of the records with deferred call chains.
	deferred map[perfdata.Cookie]int
	code     prologue.Cache[*dump.Region]
}

// Options say where symbols and binaries are.
type Options struct {
	locate.Options
	// SymFS stands for the root of the recorded machine, unless it is empty.
	SymFS string
	// ReleaseDumps takes each dump out of resident memory once it has been read. That suits
	// a job which needs little of it, or goes through it in order.
	ReleaseDumps bool
	Selection    Selection
	// Kernels, unless it is nil, shares the kernels' symbols with other sessions.
	Kernels *native.Kernels
}

// Open makes the first pass over a recording, and takes it over.
func Open(ctx context.Context, recording *perfdata.File, options Options) (*Session, error) {
	s := &Session{
		Recording: recording, generated: newFootprint(), selection: options.Selection,
		Machine: recording.Machine(), tallies: map[*procs.Process]*tally{}, dumped: map[int]int{}, deferred: map[perfdata.Cookie]int{},
		binaryOf: map[*perfdata.Mapping]*native.Binary{}, ends: newEndTally(),
	}
	if err := files.Guard(recording.Content.Verify, func() error { return s.survey(ctx) }); err != nil {
		recording.Close()
		return nil, err
	}
	if i := slices.IndexFunc(recording.Events, (*perfdata.Event).CountsTime); i >= 0 {
		s.timeEvent = recording.Events[i]
	}
	s.buildIDs = recording.BuildIDs()
	s.Kernel = native.Kernel{BuildID: s.buildIDs[native.KernelPath], Hostname: recording.Hostname(), Release: recording.OSRelease()}
	s.Binaries = native.NewBinaries(options.SymFS, s.Kernel)
	s.Binaries.Kernels = cmp.Or(options.Kernels, s.Binaries.Kernels)
	s.Binaries.KeptIn = filepath.Join(s.Window.Dir(), native.KeptDir)
	s.Finder = locate.NewFinder(s.Window, s.Processes.All, options.Options)
	s.Finder.OnUse = func(src *locate.Source) {
		for i := range src.Regions {
			s.generated.add(src.Regions[i].Range())
		}
		if options.ReleaseDumps {
			src.Content.Scan(0).Passed(len(src.Content.Data))
		}
	}
	if err := files.Guard(s.Verify, func() error { return s.Finder.TakeHints(ctx) }); err != nil {
		s.Close()
		return nil, s.Finder.Files.ShowError(err)
	}
	return s, nil
}

// OpenIfRecording is [Open] for a file of any kind. The session is nil if the file is no recording.
func OpenIfRecording(ctx context.Context, in *files.Content, options Options) (*Session, error) {
	var isRecording bool
	err := files.Guard(in.Verify, func() error {
		isRecording = perfdata.Detect(in.Data)
		return nil
	})
	if err != nil || !isRecording {
		return nil, err
	}
	recording, err := perfdata.Read(ctx, in)
	if err != nil {
		return nil, err
	}
	return Open(ctx, recording, options)
}

// survey learns the span of the samples and the life of each process.
func (s *Session) survey(ctx context.Context) (err error) {
	var sample perfdata.Sample
	hasDumps := s.Recording.HasStackDumps()
	s.Window, s.Processes, err = locate.Survey(ctx, s.Recording, func(r *perfdata.Record) {
		if hasDumps && r.Type == perfdata.RecordSample && r.DecodeSample(&sample) && sample.NeedsUnwinding() {
			s.dumped[sample.PID]++
		}
		if r.Type == perfdata.RecordDeferredChain {
			s.deferred[r.Cookie()] = r.Offset
		} else if r.Type != perfdata.RecordSample {
			s.losses.Note(r)
		} else if r.Mode() == perfdata.ModeKernel {
			s.SawKernel = true
		}
	})
	if err != nil {
		return err
	}
	s.Processes.KeepExited = slices.ContainsFunc(s.Recording.Events, (*perfdata.Event).IsOffCPU)
	for _, p := range s.Processes.All {
		for r := range p.AnonymousCode() {
			s.generated.add(r)
		}
	}
	return nil
}

// BuildID returns the build id of a mapped file, if the recording has one.
func (s *Session) BuildID(m *perfdata.Mapping) []byte {
	if len(m.BuildID) > 0 {
		return m.BuildID
	}
	return s.buildIDs[m.Path]
}

// FileOf returns what is known of the file behind a mapping.
func (s *Session) FileOf(m *perfdata.Mapping) native.File {
	file := native.FileOf(m)
	file.BuildID = string(s.BuildID(m))
	return file
}

// Binary returns the real file behind a mapping.
func (s *Session) Binary(ctx context.Context, m *perfdata.Mapping) *native.Binary {
	if binary := s.binaryOf[m]; binary != nil {
		return binary
	}
	file := s.FileOf(m)
	if m.Path == native.VDSOPath && m.Hi>>32 == 0 && s.Machine != nil && s.Machine.WordSize() == 8 {
		file = native.File{Path: "[vdso32]", BuildID: string(s.buildIDs["[vdso32]"])} // as perf calls it
	}
	s.binaryOf[m] = s.Binaries.Open(ctx, file, m.PID)
	return s.binaryOf[m]
}

// Contents returns the files that have been opened so far.
func (s *Session) Contents() []*files.Content {
	return append([]*files.Content{s.Recording.Content}, s.Finder.Files.Contents()...)
}

// Perm returns the widest permissions for a file made from all that was used.
func (s *Session) Perm() fs.FileMode {
	perm := s.Recording.Content.Perm()
	for _, src := range s.Finder.Files.InUse() {
		perm &= src.Content.Perm()
	}
	return perm | 0o400
}

// Verify returns an error if any input has shrunk. It is for [files.Guard].
func (s *Session) Verify() error { return files.VerifyAll(s.Contents()) }

// Close releases all files.
func (s *Session) Close() error {
	return errors.Join(s.Recording.Close(), s.Finder.Files.Close(), s.Binaries.Close())
}
