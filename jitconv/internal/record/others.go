package record

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// This file warns of processes that the recording has not covered from start to end.

// A runningDaemon is a daemon that was started before the command.
type runningDaemon struct {
	*runtimes.Daemon
	pids []int
	// hasClient is set if the command has run the daemon's client.
	hasClient bool
	// isReplaced is set if the command has started another daemon of this kind.
	isReplaced bool
}

// findDaemons returns this user's running daemons.
func findDaemons() (found []*runningDaemon) {
	pids := map[*runtimes.Daemon][]int{}
	for _, pid := range proc.All() {
		if proc.OwnerOf(pid) != os.Geteuid() {
			continue
		}
		commandLine := proc.CommandLineOf(pid)
		for _, d := range runtimes.Daemons {
			if d.IsServer(commandLine) {
				pids[d] = append(pids[d], pid)
			}
		}
	}
	for _, d := range runtimes.Daemons {
		if pids[d] != nil {
			found = append(found, &runningDaemon{Daemon: d, pids: pids[d]})
		}
	}
	return found
}

// lookForClients notes which daemons the program's processes speak to.
func (s *Session) lookForClients(program *launch.Program) {
	for _, d := range s.daemons {
		for pid := range program.Members {
			commandLine := proc.CommandLineOf(pid)
			d.hasClient = d.hasClient || d.IsClient(commandLine)
			d.isReplaced = d.isReplaced || d.IsServer(commandLine)
		}
	}
}

func (s *Session) warnOfDaemons() {
	const format = "%s may have handed its work to a daemon that was already running, and is not in the recording; " +
		"record that with jitconv record -p %d, or %s; what it has started meanwhile may go on logging"
	for _, d := range s.daemons {
		if d.hasClient && !d.isReplaced {
			s.plan.warn(format, d.Name, d.pids[len(d.pids)-1], d.Without)
		}
	}
}

// warnOfSurvivors names the logs that processes go on writing because of the session's switches.
func (s *Session) warnOfSurvivors() {
	const format = "process %d (%s) is still running, and goes on writing %s; " +
		"restart it to end that, and then remove what it has written"
	for _, pid := range slices.Sorted(maps.Keys(s.growing)) {
		name := diag.Escape(strings.TrimSpace(proc.File(pid, "comm")))
		s.plan.warn(format, pid, name, strings.Join(s.growing[pid], ", "))
	}
}
