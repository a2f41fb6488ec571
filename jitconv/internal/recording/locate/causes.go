package locate

import (
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// An absence is a file that a process should have, and lacks. The zero value is none.
type absence struct {
	// recorded is the path of a dump that the process mapped.
	recorded string
	// leftover is a file that was found in its place, but is from another run.
	leftover *Source
	// rivals are files that all fit.
	rivals []*Source
}

func (a absence) explain(pid int) string {
	switch {
	case len(a.rivals) > 0:
		var choices []string
		for _, src := range a.rivals {
			choices = append(choices, fmt.Sprintf("--symbols %d=%s", pid, src.Path))
		}
		return "several files fit it; choose one with " + strings.Join(choices, " or ")
	case a.recorded == "":
		return ""
	case a.leftover != nil:
		return fmt.Sprintf("only %s was found, which is from another run; give this run's dump with --symbols", a.leftover.Path)
	}
	return fmt.Sprintf("its dump %s was not found; copy it beside the recording, or give it with --symbols", a.recorded)
}

// MissingDump says what became of a dump that the process mapped, or is "".
func (s *Symbols) MissingDump() string {
	if len(s.markers) == 0 {
		return ""
	}
	return s.absent.explain(s.Process.PID)
}

const fixCutShort = "wait until the process has flushed it, or let it exit by itself and not by a signal, and run again"

// WhyUncertain gives the cause of [Source.Uncertain], and its fix.
func (src *Source) WhyUncertain() string {
	switch {
	case src.cursor != nil:
		return fmt.Sprintf("they come after the last whole record of %s, which is cut short, so newer code may have replaced what it names; %s",
			src.Path, fixCutShort)
	case src.untimed != nil:
		return "their addresses were reused, and " + src.untimed.Error()
	case src.ELF != nil:
		return fmt.Sprintf("their addresses were reused, and %s has one name for each; give the dump instead", src.Path)
	}
	return fmt.Sprintf("their addresses were reused, and %s has no times; have the runtime write a jitdump if it can", src.Path)
}

// WhyUnnamed says why some of the process's JIT code has no name, and what to do.
func (s *Symbols) WhyUnnamed() string {
	if why := s.absent.explain(s.Process.PID); why != "" {
		return why
	}
	var paths []string
	for src := range s.Sources {
		if src.CutShort {
			return fmt.Sprintf("%s is cut short; %s", src.Path, fixCutShort)
		}
		if src.Format == dump.Jitdump && src.untimed != nil && src.table.Stats.Excluded > src.Unusable {
			return "their code lies outside --start and --end"
		}
		paths = append(paths, src.Path)
	}
	if len(paths) > 0 {
		return fmt.Sprintf("their code is not in %s; the runtime did not log it, or the file was taken too early", strings.Join(paths, " or "))
	}
	logging := "turn on the runtime's jitdump or perf map"
	if r := runtimes.OfPrograms(s.Process.Programs()); r != nil {
		logging = r.Logging
	}
	return fmt.Sprintf("no dump or map was found; %s (a file that exists under another name goes with --symbols PID=FILE)", logging)
}
