package launch

import (
	"io/fs"
	"os"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// IsNewer reports whether a file was written after a time. File times may run a little behind the clock.
func IsNewer(info fs.FileInfo, than time.Time) bool {
	return info.ModTime().Add(50 * time.Millisecond).After(than)
}

// RemoveIfNewer removes a log if the log was written after a time.
func RemoveIfNewer(path string, than time.Time) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && IsNewer(info, than) {
		_ = files.Remove(path) // litter that cannot be removed harms no result
	}
}
