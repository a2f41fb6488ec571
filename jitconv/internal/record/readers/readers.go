// Package readers gives each recorded process the readers of the runtimes that it has loaded, and a dump for them.
package readers

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/live/cpython"
	"github.com/jitconv/jitconv/jitconv/internal/live/hotspot"
	"github.com/jitconv/jitconv/jitconv/internal/live/php"
	"github.com/jitconv/jitconv/jitconv/internal/live/ruby"
	v8 "github.com/jitconv/jitconv/jitconv/internal/live/v8"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// known lists the runtimes that can be read from outside.
var known = []*live.Runtime{
	hotspot.Runtime,
	v8.Runtime,
	cpython.Runtime,
	php.Runtime,
	ruby.Runtime,
}

// CanRead reports whether there is a reader for a runtime, which may be nil.
func CanRead(r *runtimes.Runtime) bool { return readerOf(r) != nil }

func readerOf(r *runtimes.Runtime) *live.Runtime {
	for _, reader := range known {
		if r != nil && reader.Engine == r.Engine && !r.IsOpaque {
			return reader
		}
	}
	return nil
}

// An Output takes the dumps, and what is said about them.
type Output struct {
	// Create makes a new file beside the recording.
	Create     func(name string) (*os.File, error)
	Tell, Warn func(format string, args ...any)
}

// A Set holds the readers of all recorded processes. It is not safe for concurrent use.
type Set struct {
	// Watch starts the held reads of a process. It is nil if the way of sampling allows none.
	Watch func(*procs.Process, live.HeapReader)

	output   Output
	binaries *native.Binaries
	// builds holds the runtimes in each binary that has been examined. Most binaries have none.
	builds    map[*native.Binary][]*build
	processes map[*procs.Process]*Process
	// dumps counts those that have been written for each pid.
	dumps map[int]int
	// said holds the remarks and causes that the user has heard.
	said map[string]bool
	pace pace
}

// A build is a runtime in one binary.
type build struct {
	*live.Runtime
	binary  *native.Binary
	symbols live.Symbols
	// layout is nil until it has been learned.
	layout live.Layout
}

// NewSet returns a set without processes.
func NewSet(binaries *native.Binaries, output Output) *Set {
	return &Set{
		output: output, binaries: binaries, builds: map[*native.Binary][]*build{},
		processes: map[*procs.Process]*Process{}, dumps: map[int]int{}, said: map[string]bool{},
	}
}

// Of returns the readers of a process that was sampled at a time. It attaches those that are due.
func (s *Set) Of(process *procs.Process, time uint64) *Process {
	p := s.processes[process]
	if p == nil {
		p = &Process{process: process}
		s.processes[process] = p
		for ancestor := range process.Parent.Lineage {
			s.examine(p, ancestor.Files)
		}
	}
	s.examine(p, process.Files[p.examined:])
	p.examined, p.hasRun = len(process.Files), true
	p.waiting = slices.DeleteFunc(p.waiting, func(a *attempt) bool { return a.isDue(time) && s.try(p, a, time) })
	if len(p.Readers) > 0 {
		s.pace.noteWalk(time)
	}
	return p
}

// examine looks for runtimes among files that a process may have mapped.
func (s *Set) examine(p *Process, files []procs.MappedFile) {
	for _, f := range files {
		p.hasOwnDump = p.hasOwnDump || locate.IsMarker(f)
		if !procs.IsBinary(f.Mapping) || p.process.Memory.At(f.Lo) != f.Mapping || p.hasMet(f.Path) {
			continue
		}
		binary := s.binaries.Open(context.Background(), native.FileOf(f.Mapping), f.PID)
		if reader := readerOf(runtimes.OfPrograms([]string{filepath.Base(f.Path)})); binary.Err != nil && reader != nil {
			s.warn(p, reader, cannotOpen(binary))
		}
		for _, b := range s.buildsIn(binary) {
			if binary.StartsCode(f.Offset) {
				p.met = append(p.met, f.Path)
				p.waiting = append(p.waiting, newAttempt(b, f.Mapping))
			}
		}
	}
}

func (s *Set) buildsIn(binary *native.Binary) []*build {
	builds, isExamined := s.builds[binary]
	if isExamined {
		return builds
	}
	for _, r := range known {
		if len(binary.Exports(r.Signature)) > 0 {
			builds = append(builds, &build{Runtime: r, binary: binary, symbols: binary.Symbols(r.Prefixes...)})
		}
	}
	s.builds[binary] = builds
	return builds
}

// Round does what is due between two rounds of samples.
func (s *Set) Round() (err error) {
	for process, p := range s.processes {
		if len(p.Readers) > 0 {
			s.pace.unread, p.Log.Unread = s.pace.unread+p.Log.Unread, 0
		}
		if hasEnded := process.Exited || process.End != 0; hasEnded {
			delete(s.processes, process)
			err = cmp.Or(err, p.dump.close())
		} else if len(p.scanners) > 0 {
			p.scanIfDue()
		}
	}
	return err
}

// Flush writes out the code that the samples up to a time have run.
func (s *Set) Flush(until uint64) (err error) {
	for _, p := range s.processes {
		err = cmp.Or(err, p.dump.flush(until))
	}
	return err
}

// Pause returns how long samples may wait before they are walked, or 0 if no reader is in a hurry.
func (s *Set) Pause() time.Duration { return s.pace.pause(proc.Now()) }

// Close finishes all dumps.
func (s *Set) Close() (err error) {
	for _, p := range s.processes {
		err = cmp.Or(err, p.dump.close())
	}
	return err
}
