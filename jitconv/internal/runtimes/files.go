package runtimes

import (
	"cmp"
	"fmt"
	"net/url"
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

// DumpName returns the name for the nth dump of a pid, counting from 1. A pid may run several programs.
func DumpName(pid, nth int) string {
	if nth > 1 {
		return fmt.Sprintf("jit-%d_%d.dump", pid, nth)
	}
	return fmt.Sprintf("jit-%d.dump", pid)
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
	stem, _, _ := strings.Cut(name, ".") // a compressor may have added a suffix
	inLogName, _ := V8LogPID(stem + ".log")
	return cmp.Or(inLogName, pidInUnusualName(name), pidIn(name, usualName))
}

func pidInUnusualName(name string) int {
	for _, r := range table {
		if pid := pidIn(name, r.dumpName); pid != 0 {
			return pid
		}
	}
	return 0
}

func pidIn(name string, p pattern) int {
	if !p.matches(name) {
		return 0
	}
	pid, err := strconv.ParseInt(p().FindStringSubmatch(name)[1], 10, 32)
	if err != nil {
		return 0
	}
	return int(pid)
}

// v8LogName matches the name that V8 gives to the log of an isolate. Old versions leave the pid out.
var v8LogName = re(`^(?:isolate-0x[0-9a-f]+-(?:(\d+)-)?)?v8\.log$`)

// V8LogPID reports whether V8 would give this name to a log, and returns the pid in it or 0.
func V8LogPID(name string) (pid int, isLog bool) {
	if !strings.HasSuffix(name, "v8.log") || !v8LogName.matches(name) {
		return 0, false
	}
	return pidIn(name, v8LogName), true
}

// LocalPath returns the path in a file URL, and any other location as it is.
func LocalPath(location string) string {
	if !strings.HasPrefix(location, "file:") {
		return location
	}
	if u, err := url.Parse(location); err == nil && (u.Host == "" || u.Host == "localhost") && u.Path != "" {
		return u.Path
	}
	return location
}
