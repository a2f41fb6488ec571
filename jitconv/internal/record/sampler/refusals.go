package sampler

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// explain turns the kernel's refusal of an event into what to do.
func (c Config) explain(err error) error {
	attr, _ := eventNamed(c.event())
	isUnsupported := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENODEV)
	switch {
	case errors.Is(err, unix.EACCES), errors.Is(err, unix.EPERM):
		return c.explainRefusal(proc.Setting("perf_event_paranoid", 0), os.Geteuid())
	case isUnsupported && attr.Type == hardware:
		const format = "this machine cannot sample %s, as most virtual ones cannot; leave -e out to sample cpu-clock"
		return fmt.Errorf(format, c.event())
	case isUnsupported, errors.Is(err, unix.ENOSYS):
		return errors.New("this kernel or sandbox has no perf events, as is so in gVisor; record outside it")
	case errors.Is(err, unix.ESRCH):
		return errors.New("the process has ended")
	case errors.Is(err, unix.EMFILE):
		return errors.New("jitconv may not open enough descriptors to sample each processor; raise ulimit -n")
	case errors.Is(err, unix.EINVAL) && c.NoInherit:
		return errors.New("--no-inherit needs Linux 5.13 or later")
	case errors.Is(err, errNoMemory):
		return err
	}
	return fmt.Errorf("cannot sample %s: %w", c.event(), err)
}

// explainRefusal names the process or the setting that keeps a user from sampling.
func (c Config) explainRefusal(paranoid, uid int) error {
	const strictestUpstream = 2
	needed := strictestUpstream
	if c.All {
		needed = 0
	} else if strings.HasSuffix(c.event(), "k") && strings.Contains(c.event(), ":") {
		needed = 1
	}
	// The stricter levels are patches by Debian and Ubuntu, which only exempt CAP_SYS_ADMIN.
	capability := "PERFMON"
	if paranoid > strictestUpstream {
		capability = "SYS_ADMIN"
	}
	if i := slices.IndexFunc(c.PIDs, proc.IsPrivate); i >= 0 {
		return explainPrivate(c.PIDs[i], uid)
	}
	if paranoid > needed {
		const format = "the kernel does not let you record; allow it with: sudo sysctl kernel.perf_event_paranoid=%d " +
			"(on the host, if this is a container), or run jitconv %s"
		return fmt.Errorf(format, needed, diag.WithPrivilege(uid == 0, capability))
	}
	return errors.New("perf_event_open is forbidden here, as by a container's seccomp profile; " +
		"start the container with --cap-add PERFMON")
}

// explainPrivate says why a user may not look into a process.
func explainPrivate(pid, uid int) error {
	owner := proc.OwnerOf(pid)
	if uid != 0 && owner != uid {
		return fmt.Errorf("process %d belongs to %s; run jitconv as that user, or with sudo", pid, files.UserName(owner))
	}
	const format = "process %d does not let you look into it, as is usual for one that has changed its user " +
		"or holds secrets; run jitconv %s"
	return fmt.Errorf(format, pid, diag.WithPrivilege(uid == 0, "SYS_PTRACE"))
}
