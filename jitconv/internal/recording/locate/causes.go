package locate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Cause is why names are uncertain or missing, and what to do.
type Cause struct {
	Text string
	// General names no file, so it holds for all processes with the same trouble.
	General string
	// IsUsual is set if it costs even a good recording a few samples.
	IsUsual bool
	// IsEven is set if it hits all functions alike, so that even a fair share of samples can be spared.
	IsEven bool
}

// plainCause returns a cause that names no file.
func plainCause(text string) Cause { return Cause{Text: text, General: text} }

// readTheJVM says how to have jitconv record read a JVM's memory.
func (s *Symbols) readTheJVM() string {
	if !s.notes.IsPresent {
		return "use jitconv record, with sudo if it may not read the JVM's memory"
	}
	return "if jitconv may not read the JVM's memory, run it " + diag.WithPrivilege(s.notes.AsRoot, "SYS_PTRACE")
}

// cameTooLate is the cause of what is missing from a dump that jitconv has written.
var cameTooLate = usual(plainCause("the runtime freed their code, or ended, before jitconv could look at it; " +
	"a less busy machine makes that rarer"))

// wasNotHeld is the cause of the samples whose interpreted frames are unknown.
func (s *Symbols) wasNotHeld() Cause {
	remedy := "sudo or a less busy machine"
	if s.notes.AsRoot {
		remedy = "a less busy machine"
	}
	cause := usual(plainCause("their thread ran on before jitconv had read its frames; " + remedy + " makes that rarer"))
	cause.IsEven = true
	return cause
}

func usual(c Cause) Cause {
	c.IsUsual = true
	return c
}

// causeOf words a cause for a file, whose path or general description replaces %s.
func causeOf(format, path, general string) Cause {
	return Cause{Text: fmt.Sprintf(format, path), General: fmt.Sprintf(format, general)}
}

// An absence is a file that a process should have, and lacks. The zero value is none.
type absence struct {
	// recorded is the path of a dump that the process mapped.
	recorded string
	// leftover is a file that was found in its place, but is from another run.
	leftover *Source
	// unreadable is why one that was found cannot be used.
	unreadable error
	// rivals are files that all fit.
	rivals []*Source
}

func (a absence) explain(pid int) Cause {
	switch {
	case len(a.rivals) > 0:
		var choices []string
		for _, src := range a.rivals {
			choices = append(choices, fmt.Sprintf("--symbols %d=%s", pid, src.Path))
		}
		return causeOf("several files fit it; choose one with %s", strings.Join(choices, " or "), "--symbols PID=FILE")
	case a.recorded == "":
		return Cause{}
	case a.unreadable != nil:
		return causeOf("its dump cannot be used%s", fmt.Sprintf(" (%v)", a.unreadable), "")
	case a.leftover != nil:
		return causeOf("only %s was found, which is from another run or on another clock; give this run's dump with --symbols", a.leftover.Path, "a dump")
	}
	return causeOf("%s was not found; copy it beside the recording, or give it with --symbols", "its dump "+a.recorded, "the dump of each")
}

// MissingDump says what became of a dump that the process mapped, or of the map of its trampolines,
// unless there is no such file or a warning has told of it.
func (s *Symbols) MissingDump() Cause {
	if len(s.markers) == 0 && s.lacksMapOfTrampolines() {
		const format = "%s was not found, so its functions are missing; " +
			"copy it beside the recording, or give it with --symbols"
		return causeOf(format, fmt.Sprintf("its map /tmp/perf-%d.map", s.Process.PID), "the map of each")
	}
	if len(s.markers) == 0 || s.absent.unreadable != nil {
		return Cause{}
	}
	return s.absent.explain(s.Process.PID)
}

// lacksMapOfTrampolines reports whether a process has made trampolines, and has no file that names them.
// Its samples need not show that, since trampolines are only callers.
func (s *Symbols) lacksMapOfTrampolines() bool {
	for range s.Sources {
		return false
	}
	hasArena := func(p *procs.Process) bool {
		return slices.ContainsFunc(slices.Collect(p.AnonymousCode()), func(r interval.Range) bool {
			return r.Len() >= runtimes.TrampolineArena
		})
	}
	r := s.Process.Runtime()
	return r != nil && r.Trampolines && s.Process.InLineage(hasArena)
}

func (s *Symbols) fixCutShort() string {
	if s.running && s.notes.IsPresent { // the copy beside the recording will not grow
		return "wait until the process has flushed its own dump, and give that to jitconv view with --symbols"
	}
	if s.running {
		return "wait until the process has flushed it, and run jitconv again"
	}
	fix := "let the process exit by itself and not by a signal"
	// Under jitconv record, the switches that a runtime's own advice speaks of may not be the user's.
	hasLog := slices.ContainsFunc(s.dumps, func(src *Source) bool { return len(src.Logs) > 0 })
	if r := s.Process.Runtime(); r != nil && r.Flushing != "" && !s.notes.IsPresent && !hasLog {
		fix = r.Flushing
	}
	return "next time, " + fix
}

// WhyUncertain says why some names from a source are doubtful.
func (s *Symbols) WhyUncertain(src *Source) Cause {
	const reused = "their addresses were reused, and "
	switch {
	case src.cursor != nil && src.CutShort:
		return causeOf("%s is cut short, so newer code may have replaced what it names; "+s.fixCutShort(), src.Path, "each dump")
	case src.cursor != nil && src.IsObserved:
		return cameTooLate
	case src.cursor != nil:
		return plainCause(reused + "off-CPU samples have no times")
	case src.untimed != nil:
		return plainCause(reused + src.untimed.Error())
	case src.isSnapshot() && s.maps != nil && len(s.maps.all) > 1:
		return plainCause("the JVM compiled or freed their code between two snapshots of its map; " + s.readTheJVM())
	case src.isSnapshot():
		return causeOf("%s is a snapshot of one moment, and the JVM reuses addresses; "+s.readTheJVM()+
			", or take snapshots before and after with jcmd", src.Path, "each map")
	case src.ELF != nil:
		return causeOf(reused+"%s has one name for each; give the dump instead", src.Path, "a converted file")
	}
	return causeOf(reused+"%s has no times; have the runtime write a jitdump if it can", src.Path, "a map")
}

// WhyInterpreted says why samples in a JVM's interpreter have no method.
func (s *Symbols) WhyInterpreted() Cause {
	const onlyInterpreter = "they only show the JVM's interpreter"
	cause := plainCause(onlyInterpreter + "; " + s.readTheJVM())
	for src := range s.Sources {
		if src.IsObserved {
			cause = usual(plainCause(onlyInterpreter + ", as they do with --call-graph, and just before the JVM ends"))
		}
	}
	return cause
}

// WhyUnnamed says why some of the process's JIT code has no name.
func (f *Finder) WhyUnnamed(s *Symbols) Cause {
	if why := s.absent.explain(s.Process.PID); why.Text != "" {
		return why
	}
	var paths []string
	reason := "the runtime did not log it"
	for src := range s.Sources {
		switch {
		case src.CutShort && s.maps == nil:
			return causeOf("%s is cut short; "+s.fixCutShort(), src.Path, "each dump")
		case src.Format == dump.Jitdump && src.untimed != nil && src.table.Stats.Excluded > src.Unusable:
			return plainCause("their code lies outside --start and --end")
		case src.HasHeapFrames():
			return s.wasNotHeld()
		case src.IsObserved:
			return cameTooLate
		case src.cursor != nil && src.First > f.window.end:
			return causeOf("the times in %s all lie after the recording, so it is from another run or on another clock", src.Path, "each dump")
		case src.isSnapshot():
			reason = "a JVM's map lacks what was freed before it was written or compiled after; " + s.readTheJVM()
		case src.isMap() && src.taken < f.window.Last && s.Process.End == 0:
			reason = "the runtime did not log it, or the map was copied before the recording ended"
		}
		paths = append(paths, src.Path)
	}
	if len(paths) > 0 { // few runtimes log every stub
		return usual(causeOf("their code is not in %s; "+reason, diag.List(paths), "the dumps or maps"))
	}
	logging := "if the runtime can write a jitdump or a perf map, turn that on"
	if r := s.Process.Runtime(); r != nil {
		logging = cmp.Or(r.Logging, logging)
		if r.Engine == runtimes.JVM {
			logging = s.readTheJVM() + ", or " + logging
		} else if isRead := r.Switch != nil && !r.Switch.IsHarmless(); isRead && !s.notes.IsPresent {
			logging = "use jitconv record, or " + logging
		}
	}
	return plainCause("no dump or map was found; " + logging + " (a file that exists under another name goes with --symbols PID=FILE)")
}
