package locate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// clockOf returns how a dump's times become the recording's, if it is a process's dump.
func (f *Finder) clockOf(src *Source, s *Symbols) (conversion, error) {
	if src.inUse() { // which has converted them already, if that can be done
		return conversion{}, src.untimed
	}
	likely := f.window.First
	if len(s.markers) > 0 && s.markers[0].Time != 0 {
		likely = s.markers[0].Time
	}
	c, err := f.window.clockFor(src.Dump, s.Process.Start, likely)
	if err == nil && c.clock == nil && src.Format == dump.Jitdump && f.isOnOtherClock(src, s) {
		return conversion{}, errOtherClock
	}
	return c, err
}

// isOnOtherClock reports whether a dump that should have the recording's times is this run's, and has others.
// One that is only some way off is taken for another run's.
func (f *Finder) isOnOtherClock(src *Source, s *Symbols) bool {
	const far = 24 * 60 * 60 * dump.Second
	w, p := f.window, s.Process
	isLater, isEarlier := src.Opened > w.end+timeline.Grace, src.Last+timeline.Grace < p.Birth
	if !isLater && !isEarlier || len(s.markers) == 0 || !holdsCodeOf(p, src) {
		return false
	}
	if src.Opened > w.end+far || src.Last+far < p.Birth {
		return true
	}
	begin, hasWallTime := w.recording.WallTime(w.begin)
	if !hasWallTime {
		return false
	}
	isDuring := func(wall uint64) bool {
		return wall+dump.Second >= begin && wall <= begin+uint64(w.Elapsed())+dump.Second
	}
	// Wall time in milliseconds or in seconds looks like some minutes of nanoseconds.
	isWallTime := isDuring(src.Opened*1e6) || isDuring(src.Opened*1e9)
	wasWrittenDuring := src.Content.Info != nil && isDuring(uint64(src.Content.Info.ModTime().UnixNano()))
	return isWallTime || wasWrittenDuring
}

// align puts a dump on the recording's clock, or notes why it cannot.
func (f *Finder) align(src *Source, s *Symbols) {
	c, err := f.clockOf(src, s)
	if err != nil {
		src.untimed = err
		return
	}
	c.report(src.Dump)
	isLater := c.clock.Time(src.First) > f.window.end
	if isLater && checkTimes(src, c.clock, s.Process) != nil {
		src.untimed = errLater // the user has asked for it, and by its times it would name nothing
	}
	src.Dump = src.Dump.On(c.clock)
}

// checkFit returns why a file cannot be a process's, or nil.
//
// Other checks suggest themselves, and all reject good dumps: the pid or time in
// the header, the inode, the modification time, and whether most of the code is
// mapped.
func (f *Finder) checkFit(src *Source, s *Symbols) error {
	p := s.Process
	c, untimed := f.clockOf(src, s)
	if src.Format == dump.Jitdump && len(src.Regions) > 0 && untimed == nil {
		if err := checkTimes(src, c.clock, p); err != nil {
			return err
		}
	}
	if src.IsObserved && untimed == nil { // its times are exact, and it may have nothing but bytecode
		return nil
	}
	// V8 logs its builtins, which are in a real file and so tell nothing.
	outsideFiles := func(r dump.Region) bool { return !p.EverFiled(r.Addr) }
	if !holdsCodeOf(p, src) && slices.ContainsFunc(src.Regions, outsideFiles) {
		return fmt.Errorf("none of its code lies in memory that process %d mapped", p.PID)
	}
	return nil
}

// checkTimes returns why a dump cannot be from p's life, or nil.
func checkTimes(src *Source, clock dump.Clock, p *procs.Process) error {
	opened, last := clock.Time(src.Opened), clock.Time(src.Last)
	// A child may start its dump as a copy of its parent's.
	mayBeCopy := false
	if p.Parent != nil && opened+timeline.Grace >= p.Birth {
		mayBeCopy = last+timeline.Grace >= p.Start || src.PID == p.Parent.PID
	}
	switch {
	case opened+timeline.Grace < p.Start && !mayBeCopy:
		return fmt.Errorf("it begins %s before process %d did", seconds(p.Start-opened), p.PID)
	case p.End != 0 && opened > p.LastExit: // a daemon's code is only logged once its parent is gone
		return fmt.Errorf("it begins %s after process %d ended", seconds(opened-p.End), p.PID)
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
