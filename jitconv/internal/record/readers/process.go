package readers

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// A Process is the readers of one process. Most processes have none.
type Process struct {
	Readers []live.StackReader
	// Heap is nil unless the process has an interpreter whose frames lie on the heap.
	Heap *live.Heap
	// Log and dump are nil until a runtime has been found.
	Log  *live.Log
	dump *dumpFile

	process *procs.Process
	// examined counts the process's files that have been looked at, and met lists those with a runtime.
	examined int
	met      []string
	waiting  []*attempt
	// hasOwnDump is set if the runtime writes a dump itself.
	hasOwnDump bool

	scanners []live.Scanner
	// hasRun is set if the process has been sampled since the last scan. The next is not due before nextScan.
	hasRun   bool
	nextScan uint64
}

func (p *Process) hasMet(path string) bool { return slices.Contains(p.met, path) }

// HasAny reports whether the process has a reader of either kind.
func (p *Process) HasAny() bool { return len(p.Readers) > 0 || p.Heap != nil }

// HasDump reports whether the readers have logged anything. A mark should wait for that: a runtime
// that is starting may be about to open a dump of its own, which needs the same name.
func (p *Process) HasDump() bool { return p.dump != nil && p.dump.writer != nil }

func (p *Process) add(r live.StackReader) {
	const timeToSettle = dump.Second / 10 // a runtime that has just started is still writing its stubs
	p.Readers = append(p.Readers, r)
	if scanner, canScan := r.(live.Scanner); canScan {
		p.scanners, p.nextScan = append(p.scanners, scanner), proc.Now()+timeToSettle
	}
}

// Owner returns the reader that walks the frame at an address, or nil.
func (p *Process) Owner(pc uint64) live.StackReader {
	for _, r := range p.Readers {
		if r.Owns(pc) {
			return r
		}
	}
	return nil
}

// locate says where an address lies, for the runtime that an attempt has attached to.
func (p *Process) locate(a *attempt, addr uint64) live.Place {
	switch m := p.process.Memory.At(addr); {
	case m == nil:
	case m.Path == a.path:
		return live.Place{InBinary: a.binary.AddressIn(m.Lo, m.Offset, addr, false)}
	case m.Anonymous():
		return live.Place{IsGenerated: true, IsShared: m.IsShared, IsLogged: p.hasOwnDump}
	}
	return live.Place{}
}

// NewDump returns the name of the process's dump once, when that file has been made. Otherwise it returns "".
func (p *Process) NewDump() (name string) {
	if p.dump != nil {
		name, p.dump.unannounced = p.dump.unannounced, ""
	}
	return name
}

// scanIfDue takes a hundredth of the time at most.
func (p *Process) scanIfDue() {
	const shortestPause, pausesForOneScan = dump.Second / 10, 100
	start := proc.Now()
	if !p.hasRun || start < p.nextScan {
		return
	}
	for _, scanner := range p.scanners {
		scanner.Scan()
	}
	took := proc.Now() - start
	p.hasRun, p.nextScan = false, start+max(shortestPause, pausesForOneScan*took)
}
