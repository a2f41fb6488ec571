package calls

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A script called python3 may run a launcher, which runs the real python3.
func TestATrackHasTheNameThatItsThreadWentBackTo(t *testing.T) {
	p := dumptest.Profile("c:a", "c:b", "c:c")
	p.Threads = []profile.Thread{profile.NewThread(7, 7, "python3"), profile.NewThread(7, 7, "launcher")}
	p.Samples.List[1].Thread = 1
	testenv.Equal(t, "the name", New(p).Tracks[0].Name, "python3")
}
