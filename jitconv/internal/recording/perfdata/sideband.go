package perfdata

import (
	"bytes"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// Bits of a record's misc field.
const (
	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscForkExec    = 1 << 13
	miscMmapBuildID = 1 << 14
)

// A Mapping is a range of a process's memory, and what is behind it.
type Mapping struct {
	interval.Range
	PID int
	// Offset is where Lo lies in the file.
	Offset     uint64
	Path       string
	Executable bool
	// BuildID is only recorded with --buildid-mmap.
	BuildID []byte
	// Inode is 0 where the recording has a build id in its place, or neither.
	Inode uint64
}

// Anonymous reports whether no file on disk holds the mapping's content.
func (m *Mapping) Anonymous() bool { return IsAnonymous(m.Path) }

// IsAnonymous is [Mapping.Anonymous] for a mapping's path.
func IsAnonymous(path string) bool {
	for _, prefix := range [...]string{"//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"} {
		if strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return path == ""
}

// DecodeMapping decodes an MMAP or MMAP2 record.
func (r *Record) DecodeMapping() (m *Mapping, whole bool) {
	c := r.body()
	m = &Mapping{PID: int(int32(c.u32())), Executable: r.misc()&miscMmapData == 0}
	c.u32() // tid
	m.Lo = c.u64()
	m.Hi = m.Lo + min(c.u64(), ^m.Lo)
	m.Offset = c.u64()
	if r.Type == RecordMmap2 {
		const protExec = 4
		if identity := c.take(24, 1); !c.short && r.misc()&miscMmapBuildID != 0 {
			m.BuildID = bytes.Clone(identity[4:][:min(identity[0], maxBuildIDSize)])
		} else if !c.short {
			m.Inode = u64(identity, 8)
		}
		m.Executable = c.u32()&protExec != 0 || m.Executable
		c.u32() // flags
	}
	m.Path = cString(c.rest)
	return m, !c.short
}

// A Task is a thread that starts, ends or gets a name.
type Task struct {
	PID, TID             int
	ParentPID, ParentTID int
	Comm                 string
	// Fresh is set if the thread has memory that owes nothing to what went
	// before: after an exec, or because it ran before the recording began.
	Fresh bool
}

// DecodeTask decodes a FORK, EXIT or COMM record.
func (r *Record) DecodeTask() (t Task, whole bool) {
	c := r.body()
	id := func() int { return int(int32(c.u32())) }
	if r.Type == RecordComm {
		t.PID, t.TID = id(), id()
		t.Comm, t.Fresh = cString(c.rest), r.misc()&miscCommExec != 0
	} else {
		t.PID, t.ParentPID, t.TID, t.ParentTID = id(), id(), id(), id()
		t.Fresh = r.misc()&miscForkExec != 0
	}
	return t, !c.short
}

// A CycleClock converts the processor's cycle counter to perf's default clock.
type CycleClock struct {
	shift, multiplier, zero uint64
	// Where the counter is narrower than 64 bits, mask is not 0.
	base, mask uint64
}

// DecodeCycleClock decodes a TIME_CONV record, and reports whether it is usable.
func (r *Record) DecodeCycleClock() (clock CycleClock, usable bool) {
	c := r.body()
	clock.shift, clock.multiplier, clock.zero = c.u64(), c.u64(), c.u64()
	usable = !c.short && clock.multiplier != 0 && clock.shift < 64
	base, mask := c.u64(), c.u64()
	if flags := c.take(2, 1); flags != nil {
		hasZero, short := flags[0] != 0, flags[1] != 0
		usable = usable && hasZero
		if short {
			clock.base, clock.mask = base, mask
		}
	}
	return clock, usable
}

// Time converts a cycle count.
func (c CycleClock) Time(cycles uint64) uint64 {
	if c.mask != 0 {
		cycles = c.base + (cycles-c.base)&c.mask
	}
	return c.zero + cycles>>c.shift*c.multiplier + cycles&(1<<c.shift-1)*c.multiplier>>c.shift
}
