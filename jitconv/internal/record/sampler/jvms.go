package sampler

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/hotspot"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// jvms reads the JVMs among the recorded processes, and writes a dump for each.
type jvms struct {
	output Output
	keeper *keeper
	all    map[*procs.Process]*jvm
	// unread takes those that cannot be read.
	unread chan<- UnreadJVM
	// toldOfInlining is set once the user has heard of a JVM whose inlining is coarse.
	toldOfInlining bool
}

// An UnreadJVM is one whose memory is of no use, and why.
type UnreadJVM struct {
	PID int
	Err error
}

type jvm struct {
	// VM is nil until it has started.
	*hotspot.VM
	process *procs.Process
	library *perfdata.Mapping
	// noticed is when its library was, and tried when it was last found not to have started.
	noticed, tried uint64

	file *os.File
	dump *jitdump.Writer
	// isAnnounced is set once the recording tells of that dump.
	isAnnounced bool
	// hasRun is set if it has been sampled since the last scan. The next is not due before nextScan.
	hasRun   bool
	nextScan uint64
}

// noteMapping takes one of a file.
func (all *jvms) noteMapping(p *procs.Process, m *perfdata.Mapping) {
	isJVM := m.Executable && filepath.Base(strings.TrimSuffix(m.Path, " (deleted)")) == "libjvm.so"
	if isJVM && all.all[p] == nil {
		all.all[p] = &jvm{process: p, library: m, noticed: proc.Now()}
	}
}

// of returns the JVM in a process that has been sampled at a time, or nil.
func (all *jvms) of(p *procs.Process, time uint64) *jvm {
	j := all.all[p]
	if j == nil {
		return nil
	}
	if j.VM == nil && time > j.tried+(max(j.tried, j.noticed)-j.noticed)/8 { // a program may load the library long before it needs it
		all.tryToOpen(j, time)
	}
	if j.VM == nil {
		return nil
	}
	j.hasRun = true
	return j
}

func (all *jvms) tryToOpen(j *jvm, time uint64) {
	const timeToLink = 2 * dump.Second // its tables make no sense until the library has been linked
	j.tried = proc.Now()
	err := all.open(j, time)
	isEarly := errors.Is(err, hotspot.ErrUnknownTables) && j.tried < j.noticed+timeToLink
	if err == nil || isEarly || errors.Is(err, hotspot.ErrStarting) {
		return
	}
	delete(all.all, j.process)
	if errors.Is(err, unix.ESRCH) || proc.HasEnded(j.process.PID) {
		return
	}
	select {
	case all.unread <- UnreadJVM{j.process.PID, err}:
	default: // the summary tells of samples that lack names
	}
}

func (all *jvms) open(j *jvm, time uint64) error {
	const timeToSettle = dump.Second / 10 // a JVM that has just started is still writing its stubs
	machine, memory := arch.Host(), proc.Memory(j.process.PID)
	if !hotspot.Supports(machine) {
		return fmt.Errorf("jitconv does not know its frames on %s", machine.Name)
	}
	if _, err := memory.ReadAt(make([]byte, 1), int64(j.library.Lo)); err != nil {
		return err
	}
	exports, err := exportsOf(all.keeper.held[native.FileOf(j.library)], j.library)
	if err != nil {
		return err
	}
	vm, err := hotspot.Open(hotspot.Process{Memory: memory, Machine: machine, Exports: exports, Now: proc.Now, Start: time})
	if err != nil {
		return err
	}
	if j.file, err = all.output.Create(dumpName(j.process)); err != nil {
		return err
	}
	j.dump = jitdump.NewWriter(j.file, machine.Target.Machine, j.process.PID, time)
	j.VM, j.nextScan, vm.Log = vm, j.tried+timeToSettle, j.dump
	if !all.toldOfInlining && !vm.HasExactInlining() {
		all.toldOfInlining = true
		all.output.Tell("the JVM in process %d runs without %s, so time in inlined methods may go to their neighbours and callers",
			j.process.PID, runtimes.JVMExactInlining)
	}
	return nil
}

func dumpName(p *procs.Process) string { return fmt.Sprintf("jit-%d.dump", p.PID) }

// exportsOf returns the addresses of the variables in a mapped library that lead to HotSpot's tables.
func exportsOf(library *os.File, m *perfdata.Mapping) (exports map[string]uint64, err error) {
	if library == nil {
		return nil, fmt.Errorf("%s is no longer the file that it has loaded", m.Path)
	}
	exports = map[string]uint64{}
	return exports, elfread.Contain(func() error {
		f, err := elfread.Open(library)
		if err != nil {
			return err
		}
		var bias uint64
		for _, p := range f.Progs {
			if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
				bias = m.Lo - m.Offset - (p.Vaddr - p.Off)
			}
		}
		symbols, err := f.DynamicSymbols()
		for _, s := range symbols {
			if strings.HasPrefix(s.Name, hotspot.ExportPrefix) {
				exports[s.Name] = s.Value + bias
			}
		}
		if err == nil && len(exports) == 0 {
			err = errors.New("it is not HotSpot")
		}
		return err
	})
}

// announce adds the mapping of its dump that a runtime would have made. By that, other tools find the dump too.
func (all *jvms) announce(j *jvm, out *perfdata.Writer, s *perfdata.Sample) {
	if !j.isAnnounced {
		j.isAnnounced = true
		unusable := interval.Range{Lo: 0x1000, Hi: 0x2000}
		path, _ := filepath.Abs(filepath.Join(all.output.FinalDir, dumpName(j.process))) // a dump is also found by its name
		out.Map(&perfdata.Mapping{Range: unusable, Path: path}, s, s.Time)
	}
}

// round does what is due, once all samples up to a time have been taken.
func (all *jvms) round(until uint64) (err error) {
	for p, j := range all.all {
		if hasEnded := p.Exited || p.End != 0; hasEnded {
			err = cmp.Or(err, all.end(p))
		} else if j.VM != nil {
			j.followCache()
			err = cmp.Or(err, j.dump.Flush(min(until, j.LoggedUntil())))
		}
	}
	return err
}

// followCache takes a small share of the time, and never so long that samples pile up.
func (j *jvm) followCache() {
	const shortestPause, shareOfTime, longestTurn = dump.Second / 10, 100, dump.Second / 200
	start := proc.Now()
	if j.hasRun && start >= j.nextScan {
		j.Scan()
		j.hasRun, j.nextScan = false, start+max(shortestPause, shareOfTime*(proc.Now()-start))
	}
	for proc.Now() < start+longestTurn && j.LogNext() {
	}
}

// end finishes the dump of a process, if it has one.
func (all *jvms) end(p *procs.Process) error {
	j := all.all[p]
	delete(all.all, p)
	if j == nil || j.VM == nil {
		return nil
	}
	j.Scan()
	for !j.HasEnded() && j.LogNext() {
	}
	return cmp.Or(j.dump.Flush(math.MaxUint64), j.file.Close())
}

func (all *jvms) endAll() (err error) {
	for p := range all.all {
		err = cmp.Or(err, all.end(p))
	}
	return err
}
