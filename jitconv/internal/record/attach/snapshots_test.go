package attach

import (
	"testing"
	"time"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestSnapshotsThinOut(t *testing.T) {
	const ms = time.Millisecond
	j := jvm{first: time.Unix(1000, 0)}
	for _, step := range []struct {
		what            string
		age, took, wait time.Duration
	}{
		{"a slow first answer", 0, 30 * ms, 100 * ms},
		{"a young JVM", 100 * ms, ms, 100 * ms},
		{"after 20 s", 20 * time.Second, ms, time.Second},
		{"after an hour", time.Hour, 400 * ms, 10 * time.Second},
		{"a second slow answer", time.Hour, 500 * ms, 20 * time.Second},
	} {
		start := j.first.Add(step.age)
		j.schedule(start, step.took)
		Equal(t, step.what, j.due.Sub(start), step.wait)
	}
}
