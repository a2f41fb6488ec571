package perfdata

import (
	"bytes"
	"math"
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
	// IsShared is set for MAP_SHARED, which only an MMAP2 record tells.
	IsShared bool
	// BuildID is only recorded with --buildid-mmap.
	BuildID []byte
	// Inode is 0 where the recording has a build id in its place, or neither.
	Inode uint64
	// Function is set for code that the kernel has generated, such as a BPF program.
	Function string
	// scratch is set for memory that has a path, but is only there to hold data or generated code.
	scratch bool
}

// Anonymous reports whether no file on disk holds the mapping's content.
func (m *Mapping) Anonymous() bool { return m.scratch || IsAnonymous(m.Path) }

// MayHoldJIT also holds for a file that may be a real one, or a JIT's temporary one.
func (m *Mapping) MayHoldJIT() bool {
	return m.Anonymous() || strings.HasSuffix(m.Path, " (deleted)") && !strings.Contains(m.Path, ".so") || strings.HasPrefix(m.Path, sharedMemory)
}

const sharedMemory = "/dev/shm/"

// IsAnonymous is [Mapping.Anonymous] for a mapping's path.
func IsAnonymous(path string) bool {
	for _, prefix := range [...]string{"//anon", "/anon_hugepage", "/dev/hugepages/", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"} {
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
		const protExec, mapShared, mapHugePages = 4, 1, 0x40000
		if identity := c.take(24, 1); !c.short && r.misc()&miscMmapBuildID != 0 {
			m.BuildID = bytes.Clone(identity[4:][:min(identity[0], maxBuildIDSize)])
		} else if !c.short {
			m.Inode = u64(identity, 8)
		}
		m.Executable = c.u32()&protExec != 0 || m.Executable
		flags := c.u32()
		m.IsShared, m.scratch = flags&mapShared != 0, flags&mapHugePages != 0
	}
	m.Path = cString(c.rest)
	// A program could lie in shared memory too, but would be mapped privately and keep its name.
	if strings.HasPrefix(m.Path, sharedMemory) && (m.IsShared || strings.HasSuffix(m.Path, " (deleted)")) {
		m.scratch = true
	}
	return m, !c.short
}

// DecodeKernelSymbol decodes a KSYMBOL record. Code that is unloaded has no Function.
func (r *Record) DecodeKernelSymbol() (m *Mapping, whole bool) {
	const unloaded = 1
	c := r.body()
	m = &Mapping{Path: "[bpf]", Executable: true}
	m.Lo = c.u64()
	m.Hi = m.Lo + min(uint64(c.u32()), ^m.Lo)
	if GapAt(m.Lo) != 0 {
		m.Path = "[no samples]"
	}
	if kind := c.take(2, 2); kind != nil && u16(kind, 2)&unloaded == 0 {
		m.Function = cString(c.rest)
	}
	return m, !c.short
}

// Losses counts what the kernel could not record.
type Losses struct {
	// Throttles counts how often it stopped sampling, because that took too long.
	Throttles int
	// perf may count the same samples both as they are lost, and at the end.
	during, atEnd uint64
}

// Note takes a record into account.
func (l *Losses) Note(r *Record) {
	const filteredOut = 1 << 15
	switch c := r.body(); {
	case r.Type == recordThrottle:
		l.Throttles++
	case r.Type == recordLost:
		c.u64() // id
		l.during += min(c.u64(), math.MaxUint32)
	case r.Type == recordLostSamples && r.misc()&filteredOut == 0:
		l.atEnd += min(c.u64(), math.MaxUint32)
	}
}

// IsLoss reports whether r tells of records that the kernel has dropped, or of samples that it will leave out.
func (r *Record) IsLoss() bool {
	return r.Type == recordLost || r.Type == recordLostSamples || r.Type == recordThrottle
}

// Lost returns the number of records that were dropped.
func (l *Losses) Lost() int { return int(max(l.during, l.atEnd)) }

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
