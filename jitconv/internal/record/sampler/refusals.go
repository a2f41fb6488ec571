package sampler

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// explain turns the kernel's refusal into what to do.
func (c Config) explain(err error) error {
	switch {
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM), errors.Is(err, unix.ENOSYS):
		return c.explainRefusal(proc.Setting("perf_event_paranoid", 0), os.Geteuid())
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.ENODEV):
		return fmt.Errorf("this machine cannot sample %s, as most virtual ones cannot; leave -e out to sample cpu-clock", c.event())
	case errors.Is(err, unix.ESRCH):
		return fmt.Errorf("there is no process %d", c.PID)
	case errors.Is(err, unix.EMFILE):
		return errors.New("each thread needs a descriptor for each processor, which is more than you may open; raise ulimit -n")
	case errors.Is(err, errNoMemory):
		return err
	}
	return fmt.Errorf("cannot sample %s: %w", c.event(), err)
}

// explainRefusal names the setting that keeps a user from sampling.
func (c Config) explainRefusal(paranoid, uid int) error {
	needed := 2
	if c.All {
		needed = 0
	} else if strings.HasSuffix(c.event(), "k") && strings.Contains(c.event(), ":") {
		needed = 1
	}
	const allow = "sudo sysctl kernel.perf_event_paranoid="
	switch owner := proc.OwnerOf(c.PID); {
	case uid != 0 && c.PID != 0 && owner != uid:
		return fmt.Errorf("process %d belongs to %s; run jitconv as that user, or with sudo", c.PID, files.UserName(owner))
	case paranoid > needed && uid != 0:
		return fmt.Errorf("the kernel does not let you record; allow it with: %s%d", allow, needed)
	case paranoid > needed: // root in a container lacks the capability
		return fmt.Errorf("the kernel does not let you record; start the container with --cap-add PERFMON, or allow it with: %s%d", allow, needed)
	}
	return errors.New("perf_event_open is forbidden here, as by a container's seccomp profile; start the container with --cap-add PERFMON")
}
