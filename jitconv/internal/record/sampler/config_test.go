package sampler

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestWhichEventsNeedPerf(t *testing.T) {
	for name, needs := range map[string]bool{
		"": false, "cpu-clock": false, "faults:u": false, "sched:sched_switch": true, "cpu-clock,faults": true, "r01c2": true,
	} {
		Equal(t, name, Config{Event: name}.UsesPerf(), needs)
	}
	attr, _ := eventNamed("major-faults:k")
	Equal(t, "major-faults:k", attr, perfdata.Attr{Type: 1, Config: 6, ExcludeUser: true}) // from linux/perf_event.h
}

func TestARefusalNamesItsSetting(t *testing.T) {
	const user, root = 1000, 0
	Fails(t, Config{}.explainRefusal(3, user), "sysctl kernel.perf_event_paranoid=2")
	Fails(t, Config{Event: "cpu-clock:k"}.explainRefusal(2, user), "perf_event_paranoid=1")
	Fails(t, Config{All: true}.explainRefusal(2, user), "perf_event_paranoid=0")
	Fails(t, Config{}.explainRefusal(4, root), "perf_event_paranoid=2", "--cap-add SYS_ADMIN")
	Fails(t, Config{All: true}.explainRefusal(2, root), "perf_event_paranoid=0", "--cap-add PERFMON")
	Fails(t, Config{}.explainRefusal(2, user), "seccomp")
}

func TestOnlyAHardwareEventIsBlamedOnTheMachine(t *testing.T) {
	for _, refusal := range []error{unix.ENODEV, unix.ENOENT, unix.ENOSYS} {
		Fails(t, Config{}.explain(refusal), "has no perf events")
	}
	Fails(t, Config{Event: "cycles"}.explain(unix.ENOENT), "leave -e out")
}
