package attribute

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
)

// align puts a dump on the recording's clock, or returns why it cannot.
func (f *finder) align(c *candidate, p *Process) error {
	if !c.aligned {
		likely := f.session.First
		if len(p.markers) > 0 && p.markers[0].time != 0 {
			likely = p.markers[0].time
		}
		c.untimed = f.session.align(c.Dump, p.start, likely)
		// Cycles that make no sense for this process may do so for another.
		c.aligned = !errors.Is(c.untimed, errCycles)
	}
	return c.untimed
}

// checkFit returns why a file cannot be p's, or nil.
//
// Other checks suggest themselves, and all reject good dumps: the pid or time in
// the header, the inode, the modification time, and whether most of the code is
// mapped.
func (f *finder) checkFit(c *candidate, p *Process) error {
	if c.Format == dump.Jitdump && len(c.Regions) > 0 && f.align(c, p) == nil {
		if first := c.Opened; first+timeline.Grace < p.start {
			return fmt.Errorf("it begins %s before process %d did", seconds(p.start-first), p.PID)
		} else if p.end != 0 && first > p.end && first > f.lastExit(p) {
			return fmt.Errorf("it begins %s after process %d ended", seconds(first-p.end), p.PID)
		}
	}

	// V8 logs its builtins, which are in a real file and so tell nothing.
	outsideFiles := func(r dump.Region) bool {
		return !p.inLineage(func(q *Process) bool { return q.realFiles.Contains(r.Addr) })
	}
	if !p.holdsCodeOf(c) && slices.ContainsFunc(c.Regions, outsideFiles) {
		return fmt.Errorf("none of its code lies in memory that process %d mapped", p.PID)
	}
	return nil
}

// holdsCodeOf reports whether some of a file's code starts in p's anonymous memory.
func (p *Process) holdsCodeOf(c *candidate) bool {
	return slices.ContainsFunc(c.Regions, func(r dump.Region) bool {
		return p.inLineage(func(q *Process) bool { return q.anonymous.Contains(r.Addr) })
	})
}

// lastExit returns when p and all that share its dump had ended: a daemon's code
// is only logged once its parent is gone.
func (f *finder) lastExit(p *Process) (last uint64) {
	for _, q := range f.session.all {
		if q.inLineage(func(ancestor *Process) bool { return ancestor == p }) {
			last = max(last, cmp.Or(q.end, math.MaxUint64))
		}
	}
	return last
}

func seconds(nanoseconds uint64) string {
	return strconv.FormatFloat(float64(nanoseconds)/dump.Second, 'f', 2, 64) + " s"
}

// stillRunning reports whether p's pid on this machine is still p, and returns
// its pid in its own namespace. The proof is a file where p had mapped it.
func (p *Process) stillRunning() (innerPID int, alive bool) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.PID))
	if err != nil || p.end != 0 {
		return 0, false
	}
	mapped := map[string]bool{}
	for line := range bytes.Lines(maps) {
		if start, _, found := bytes.Cut(line, []byte("-")); found && bytes.IndexByte(line, '/') >= 0 {
			mapped[strings.TrimLeft(string(start), "0")+" "+string(bytes.TrimSpace(line[bytes.IndexByte(line, '/'):]))] = true
		}
	}
	for q := range p.lineage {
		for _, m := range q.programs {
			// Low addresses are the same in every run.
			alive = alive || m.Lo>>32 != 0 && mapped[fmt.Sprintf("%x %s", m.Lo, m.Path)]
		}
		for _, m := range q.markers {
			alive = alive || mapped[fmt.Sprintf("%x %s", m.Lo, m.Path)]
		}
	}

	innerPID = p.PID
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID)) // without it, assume no namespace
	for line := range strings.Lines(string(status)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "NSpid:" {
			innerPID, _ = strconv.Atoi(fields[len(fields)-1])
		}
	}
	return innerPID, alive
}
