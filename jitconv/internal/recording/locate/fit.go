package locate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// align puts a dump on the recording's clock, or returns why it cannot.
func (f *Finder) align(src *Source, s *Symbols) error {
	if src.aligned || src.inUse() {
		return src.untimed
	}
	likely := f.window.First
	if len(s.markers) > 0 && s.markers[0].Time != 0 {
		likely = s.markers[0].Time
	}
	var clock dump.Clock
	clock, src.untimed = f.window.clockFor(src.Dump, s.Process.Start, likely)
	src.Dump = src.Dump.On(clock)
	// Cycles that make no sense for this process may do so for another.
	src.aligned = !errors.Is(src.untimed, errCycles)
	return src.untimed
}

// checkFit returns why a file cannot be a process's, or nil.
//
// Other checks suggest themselves, and all reject good dumps: the pid or time in
// the header, the inode, the modification time, and whether most of the code is
// mapped.
func (f *Finder) checkFit(src *Source, s *Symbols) error {
	p := s.Process
	if src.Format == dump.Jitdump && len(src.Regions) > 0 && f.align(src, s) == nil {
		if err := checkTimes(src, p); err != nil {
			return err
		}
	}
	// V8 logs its builtins, which are in a real file and so tell nothing.
	outsideFiles := func(r dump.Region) bool { return !p.EverFiled(r.Addr) }
	if !holdsCodeOf(p, src) && slices.ContainsFunc(src.Regions, outsideFiles) {
		return fmt.Errorf("none of its code lies in memory that process %d mapped", p.PID)
	}
	return nil
}

// checkTimes returns why an aligned dump cannot be from p's life, or nil.
func checkTimes(src *Source, p *procs.Process) error {
	// A child may start its dump as a copy of its parent's.
	mayBeCopy := p.Parent != nil && src.Opened+timeline.Grace >= p.Birth() && (src.Last+timeline.Grace >= p.Start || src.PID == p.Parent.PID)
	switch {
	case src.Opened+timeline.Grace < p.Start && !mayBeCopy:
		return fmt.Errorf("it begins %s before process %d did", seconds(p.Start-src.Opened), p.PID)
	case p.End != 0 && src.Opened > p.LastExit: // a daemon's code is only logged once its parent is gone
		return fmt.Errorf("it begins %s after process %d ended", seconds(src.Opened-p.End), p.PID)
	}
	return nil
}

// holdsCodeOf reports whether some of a file's code starts in p's anonymous memory.
func holdsCodeOf(p *procs.Process, src *Source) bool {
	return slices.ContainsFunc(src.Regions, func(r dump.Region) bool { return p.EverAnonymous(r.Addr) })
}

func seconds(nanoseconds uint64) string {
	return strconv.FormatFloat(float64(nanoseconds)/dump.Second, 'f', 2, 64) + " s"
}
