package sampler

import (
	"fmt"
	"testing"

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
	Fails(t, Config{}.explainRefusal(4, root), "--cap-add PERFMON", "perf_event_paranoid=2")
	Fails(t, Config{}.explainRefusal(2, user), "seccomp")
}

func TestExistingMappingsAreTheExecutableOnes(t *testing.T) {
	mappings := parseMappings(7, `00400000-00452000 r-xp 00001000 08:02 173521      /opt/my app/run (deleted)
00652000-00655000 rw-p 00052000 08:02 173521      /opt/my app/run
7f0000000000-7f0000040000 rwxp 00000000 00:00 0
7ffc00000000-7ffc00002000 r-xp 00000000 00:00 0   [vdso]
`)
	var got []string
	for _, m := range mappings {
		got = append(got, fmt.Sprintf("%x+%x %x %d %s", m.Lo, m.Len(), m.Offset, m.Inode, m.Path))
	}
	Equal(t, "mappings", got, []string{
		"400000+52000 1000 173521 /opt/my app/run (deleted)", "7f0000000000+40000 0 0 //anon", "7ffc00000000+2000 0 0 [vdso]",
	})
}
