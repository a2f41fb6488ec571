package attach

import (
	"os"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestACounterFollowsItsNameAndPadding(t *testing.T) {
	counters := []byte("\x38\x00sun.rt.jvmCapabilitiesToo\x00\x000\x00\x00\x48sun.rt.jvmCapabilities\x00\x00\x001100\x00\x00\x38")
	Equal(t, "one that is there", textCounter(counters, "sun.rt.jvmCapabilities"), "1100")
	Equal(t, "one that is not", textCounter(counters, "sun.rt.other"), "")
}

// This process catches SIGQUIT, and would die of it.
func TestWhatIsNotHotSpotGetsNoSignal(t *testing.T) {
	Fails(t, TargetOf(os.Getpid()).wakeJVM(), "no hsperfdata file")
}
