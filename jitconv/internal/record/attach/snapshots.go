package attach

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Snapshotter copies the maps of JVMs again and again. A JVM reuses addresses, so a
// name is only certain if the snapshots before and after a sample agree.
type Snapshotter struct {
	dir  string
	jvms map[int]*jvm
}

type jvm struct {
	Target
	first, due time.Time
	// took is how long its last snapshot took.
	took time.Duration
	// failed is set once it cannot be asked any more.
	failed bool
	// digest is that of its last map, and spare the path of that map if the one
	// before it is equal. Only the ends of a run of equal maps tell anything.
	digest uint64
	spare  string
}

// NewSnapshotter returns one that puts its copies in dir.
func NewSnapshotter(dir string) *Snapshotter { return &Snapshotter{dir, map[int]*jvm{}} }

// Add takes the first snapshot of a JVM, which it wakes if need be.
func (s *Snapshotter) Add(t Target) error {
	if err := t.wakeJVM(); err != nil {
		return err
	}
	s.jvms[t.PID] = &jvm{Target: t, first: time.Now()}
	return s.take(s.jvms[t.PID])
}

// TakeDue takes the snapshots whose time has come.
func (s *Snapshotter) TakeDue() {
	for _, j := range s.jvms {
		if !j.failed && !time.Now().Before(j.due) {
			_ = s.take(j) // it may have ended
		}
	}
}

// UntilDue returns the time until the next snapshot, or longest if that is less.
func (s *Snapshotter) UntilDue(longest time.Duration) time.Duration {
	for _, j := range s.jvms {
		if !j.failed {
			longest = min(longest, time.Until(j.due))
		}
	}
	return longest
}

// TakeLast takes one more of each JVM that still runs, and then no others.
func (s *Snapshotter) TakeLast() {
	for _, j := range s.jvms {
		if !j.failed {
			_ = s.take(j)
			j.failed = true
		}
	}
}

func (s *Snapshotter) take(j *jvm) error {
	start, before := time.Now(), proc.Now()
	if err := j.writeJVMMap(); err != nil {
		// A long pause of its collector passes, and so may a stop.
		j.failed = !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, errStopped)
		j.due = time.Now().Add(time.Second)
		return err
	}
	path := filepath.Join(s.dir, runtimes.SnapshotName(j.PID, before+(proc.Now()-before)/2))
	j.schedule(start, time.Since(start))
	if err := files.Copy(context.Background(), j.MapPath(), path); err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	digest := xxh3.Hash(content)
	if digest == j.digest && j.spare != "" {
		err = cmp.Or(err, os.Remove(j.spare))
	}
	j.spare = ""
	if digest == j.digest {
		j.spare = path
	}
	j.digest = digest
	return err
}

// schedule sets when the next snapshot is due, after one that began at start.
func (j *jvm) schedule(start time.Time, took time.Duration) {
	const shortest, longest, shareOfAge, shareOfTime = 100 * time.Millisecond, 10 * time.Second, 20, 50
	// Code changes most at first.
	wait := min(max(shortest, start.Sub(j.first)/shareOfAge), longest)
	// A large JVM is asked less often, so that this takes a fiftieth of its time at most.
	// One slow answer, such as the first, does not yet show that it is large.
	wait = max(wait, shareOfTime*min(took, j.took))
	j.due, j.took = start.Add(wait), took
}
