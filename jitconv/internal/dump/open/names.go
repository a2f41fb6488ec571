package open

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// MapSuffix ends the name of a map that jitconv wrote.
const MapSuffix = ".resolved.map"

// PlainName returns the base name of path, without a compressor's suffix.
func PlainName(path string) string { return files.TrimCompression(filepath.Base(path)) }

// LooksLikeInput reports whether a search of a directory should pick up a file
// with this name.
func LooksLikeInput(name string) bool {
	name = PlainName(name)
	return strings.HasSuffix(name, ".dump") || runtimes.IsJitdumpName(name) ||
		strings.HasPrefix(name, "perf-") && strings.HasSuffix(name, ".map") && !strings.HasSuffix(name, MapSuffix)
}

// Stem returns the base name of path without the suffixes that tell its format.
func Stem(path string) string {
	name := PlainName(path)
	if suffix := filepath.Ext(name); suffix != name && slices.Contains([]string{".dump", ".map", ".log"}, suffix) {
		return strings.TrimSuffix(name, suffix)
	}
	return name
}
