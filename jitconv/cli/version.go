package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// version is that of the newest entry in CHANGELOG.md.
const version = "0.4.0"

// versionLine also names the exact source, as far as the build recorded it.
func versionLine() string {
	source := "unknown commit"
	if build, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(build.Main.Version, "v") {
		source = "built from " + build.Main.Version
	}
	return fmt.Sprintf("jitconv %s (%s, %s %s/%s)", version, source, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
