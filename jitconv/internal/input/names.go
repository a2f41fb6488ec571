package input

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// MapSuffix ends the name of a map that jitconv wrote.
const MapSuffix = ".resolved.map"

// PlainName returns the base name of path, without a compressor's suffix.
func PlainName(path string) string { return files.TrimCompression(filepath.Base(path)) }

// LooksLikeInput reports whether a search of a directory should pick up a file
// with this name.
func LooksLikeInput(name string) bool {
	name = PlainName(name)
	return strings.HasSuffix(name, ".dump") || IsJitdumpName(name) ||
		strings.HasPrefix(name, "perf-") && strings.HasSuffix(name, ".map") && !strings.HasSuffix(name, MapSuffix)
}

// IsJitdumpName reports whether a runtime would give this name to its jitdump.
func IsJitdumpName(name string) bool {
	if !strings.HasPrefix(name, "jit-") {
		return false
	}
	const bunDashes = 3
	return strings.HasSuffix(name, ".dump") || strings.Count(name, "-") == bunDashes && !strings.Contains(name, ".") && PIDInName(name) != 0
}

// Stem returns the base name of path without the suffixes that tell its format.
func Stem(path string) string {
	name := PlainName(path)
	for _, suffix := range []string{".dump", ".map"} {
		if stem, found := strings.CutSuffix(name, suffix); found && stem != "" {
			return stem
		}
	}
	return name
}

// Bun names its dumps jit-TID-PID-RANDOM, some versions with ".dump" and some without.
var pidPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:jit-\d+-(\d+)-\w+|(?:jit-|perf-)?(\d+)(?:[-_]\w*)?)(?:\.|$)`)
})

// PIDInName returns the pid in the name of a dump or a map, or 0.
func PIDInName(path string) int {
	match := pidPattern().FindStringSubmatch(filepath.Base(path))
	if match == nil {
		return 0
	}
	pid, err := strconv.ParseInt(match[1]+match[2], 10, 32)
	if err != nil {
		return 0
	}
	return int(pid)
}
