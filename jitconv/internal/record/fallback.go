package record

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/attach"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
)

// An unreadJVM is one whose memory cannot be read, and which is to be asked for snapshots of its map.
type unreadJVM struct {
	sampler.UnreadJVM
	since time.Time
}

func (s *Session) fallBack(jvm sampler.UnreadJVM) {
	s.unread = append(s.unread, unreadJVM{jvm, time.Now()})
}

// takeSnapshots takes those that are due. With isLast, no more will be taken.
func (s *Session) takeSnapshots(isLast bool) {
	const timeToStart = 3 * time.Second
	s.unread = slices.DeleteFunc(s.unread, func(jvm unreadJVM) bool {
		err := s.startSnapshots(jvm.PID)
		mayBeStarting := errors.Is(err, attach.ErrNotAsked) && time.Since(jvm.since) < timeToStart
		if mayBeStarting && !isLast {
			return false
		}
		s.warnOfUnread(jvm, err)
		return true
	})
	if isLast {
		s.snapshots.TakeLast()
	} else {
		s.snapshots.TakeDue()
	}
}

func (s *Session) startSnapshots(pid int) error {
	if s.plan.noSwitches || s.plan.Sampling.All {
		return errors.New("it is not asked for its map")
	}
	target := attach.TargetOf(pid)
	hadMap := target.HasMap()
	err := s.snapshots.Add(target)
	s.turnedOn[pid] = err == nil && !hadMap
	return err
}

func (s *Session) warnOfUnread(jvm unreadJVM, snapshotError error) {
	outcome := "its names come from snapshots of its map, without lines, inlined or interpreted methods"
	if snapshotError != nil {
		outcome = fmt.Sprintf("its methods may have no names, since %v", snapshotError)
	}
	var advice string
	if errors.Is(jvm.Err, fs.ErrPermission) {
		advice = "; to allow that, run jitconv as root or with CAP_SYS_PTRACE"
	}
	if advice != "" && !s.plan.hasCommand() {
		advice += ", or start the program with jitconv record -- COMMAND"
	}
	s.plan.warn("the memory of the JVM in process %d cannot be read (%v), so %s%s", jvm.PID, jvm.Err, outcome, advice)
}
