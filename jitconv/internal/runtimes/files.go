package runtimes

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// usualName matches the names that most runtimes give to dumps and maps.
var usualName = re(`^(?:jit-|perf-)?(\d+)(?:[-_]\w*)?(?:\.|$)`)

// IsJitdumpName reports whether a runtime would give this name to its jitdump.
func IsJitdumpName(name string) bool {
	if !strings.HasPrefix(name, "jit-") {
		return false
	}
	return strings.HasSuffix(name, ".dump") || !strings.Contains(name, ".") && pidInUnusualName(name) != 0
}

// SnapshotName returns the name for a copy of a map that was taken at a time on the
// monotonic clock. Unlike a modification time, a name survives copying.
func SnapshotName(pid int, nanoseconds uint64) string {
	return fmt.Sprintf("perf-%d.at-%d.map", pid, nanoseconds)
}

// TimeInName returns the time in a name from [SnapshotName], or 0.
func TimeInName(name string) (nanoseconds uint64) {
	var pid int
	if _, err := fmt.Sscanf(name, "perf-%d.at-%d.map", &pid, &nanoseconds); err != nil {
		return 0
	}
	return nanoseconds
}

// PIDInName returns the pid in the name of a dump or a map, or 0.
func PIDInName(path string) int {
	name := filepath.Base(path)
	return cmp.Or(pidInUnusualName(name), pidIn(name, usualName))
}

func pidInUnusualName(name string) int {
	for _, r := range table {
		if r.dumpName == nil {
			continue
		}
		if pid := pidIn(name, r.dumpName); pid != 0 {
			return pid
		}
	}
	return 0
}

func pidIn(name string, p pattern) int {
	match := p().FindStringSubmatch(name)
	if match == nil {
		return 0
	}
	pid, err := strconv.ParseInt(match[1], 10, 32)
	if err != nil {
		return 0
	}
	return int(pid)
}
