package sampler

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// The kinds of event, and the software events that have a use of their own here.
const (
	hardware, software = 0, 1

	cpuClock, contextSwitches, dummy = 0, 3, 9
)

// eventNames holds the names of each kind of event, at the kernel's number for it.
var eventNames = [...][]string{
	hardware: {
		"cycles cpu-cycles", "instructions", "cache-references", "cache-misses", "branches branch-instructions",
		"branch-misses", "bus-cycles", "stalled-cycles-frontend idle-cycles-frontend",
		"stalled-cycles-backend idle-cycles-backend", "ref-cycles",
	},
	software: {
		"cpu-clock", "task-clock", "page-faults faults", "context-switches cs", "cpu-migrations migrations",
		"minor-faults", "major-faults", "alignment-faults", "emulation-faults",
	},
}

// eventNamed returns the event that perf knows by a name, which may end in :u or :k.
func eventNamed(name string) (attr perfdata.Attr, isKnown bool) {
	name, modifier, _ := strings.Cut(name, ":")
	if !slices.Contains([]string{"", "u", "k", "uk", "ku"}, modifier) {
		return attr, false
	}
	for kind, events := range eventNames {
		for number, aliases := range events {
			if slices.Contains(strings.Fields(aliases), name) {
				attr = perfdata.Attr{Type: uint32(kind), Config: uint64(number)}
				attr.ExcludeKernel, attr.ExcludeUser = modifier == "u", modifier == "k"
				return attr, kind == software || !hasSeveralKindsOfCore()
			}
		}
	}
	return attr, false
}

// hasSeveralKindsOfCore reports whether a hardware event must be opened for each kind of core, which only perf does.
func hasSeveralKindsOfCore() bool {
	units, _ := filepath.Glob("/sys/bus/event_source/devices/*/cpus") // the pattern is well formed
	return len(units) > 1
}

// registerMask returns the user registers that unwinding needs.
func registerMask(abi *arch.ABI) (mask uint64) {
	for number, register := range abi.Sampled {
		if register != arch.NoRegister {
			mask |= 1 << number
		}
	}
	return mask
}
