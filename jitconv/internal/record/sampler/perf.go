// Package sampler takes the samples of a recording.
package sampler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A Config says what to sample, and how.
type Config struct {
	// PID is a process that is already running, unless it is 0. All samples every process.
	PID int
	All bool
	// Perf is the path or name of that program.
	Perf, Event string
	// Frequency and CallGraph are chosen for the runtime if they are zero.
	Frequency int
	CallGraph string
	// StackDump is how many bytes of stack the runtime's samples need, if frame pointers will not do.
	StackDump int

	// userOnly is set once the kernel has refused to show its own frames.
	userOnly bool
}

// Command returns perf's command line. target is the running process to record, or the
// thread that will become the command.
func (c Config) Command(output, target string) []string {
	const usualRate, rateWithDumps, usualDump = 999, 499, 16384
	callGraph := cmp.Or(c.CallGraph, "fp")
	if c.CallGraph == "dwarf" || c.CallGraph == "" && c.StackDump > 0 {
		callGraph = fmt.Sprint("dwarf,", cmp.Or(c.StackDump, usualDump))
	}
	// -N leaves perf's cache alone. --control tells when perf is ready.
	args := []string{c.Perf, "record", "-o", output, "-k", "mono", "-N", "--buildid-all", "--control", "fd:3,4"}
	rate := usualRate
	if strings.HasPrefix(callGraph, "dwarf") {
		rate, args = rateWithDumps, append(args, "-m", strconv.Itoa(bufferPages()))
	}
	args = append(args, "-e", cmp.Or(c.Event, "cpu-clock"), "-F", strconv.Itoa(cmp.Or(c.Frequency, rate)), "--call-graph", callGraph)
	if c.userOnly {
		args = append(args, "--user-callchains")
	}
	if c.All {
		return append(args, "-a")
	}
	args = append(args, "--no-bpf-event") // watching for those delays perf's end by a second
	if c.PID != 0 {
		return append(args, "-p", target)
	}
	// The gate's other threads end as the command starts. If perf watched them too,
	// it would from then on poll them without pause, and take a whole processor.
	return append(args, "--inherit", "-t", target)
}

// bufferPages returns the largest buffer for each processor, up to 4 MiB, that this user may
// lock in memory. The usual one holds only 16 samples with stack dumps.
func bufferPages() int {
	const usual, wanted = 512 << 10, 4 << 20
	size, limit := uint64(wanted), unix.Rlimit{}
	if os.Geteuid() != 0 {
		_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) // without it, the usual size fits
		// The machine may have more processors than this process can use.
		processors, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*")
		for size > usual && size > limit.Cur/uint64(2*max(len(processors), 1)) {
			size /= 2
		}
	}
	return int(size) / os.Getpagesize()
}

// A Recorder is a perf that is running.
type Recorder struct {
	cmd      *exec.Cmd
	messages bytes.Buffer
	control  *os.File
	// Ended is closed once it has.
	Ended chan struct{}
}

var errNoPerf = errors.New("perf was not found; install it (linux-perf on Debian, linux-tools-generic on Ubuntu, perf elsewhere), or give its path with --perf")

// Start returns once perf is recording.
func (c Config) Start(ctx context.Context, output string, target int) (*Recorder, error) {
	if _, err := exec.LookPath(c.Perf); err != nil {
		return nil, errNoPerf
	}
	commands, control, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answers, acknowledge, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer answers.Close()
	args := c.Command(output, strconv.Itoa(target))
	r := &Recorder{cmd: exec.Command(args[0], args[1:]...), control: control, Ended: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr, r.cmd.ExtraFiles = &r.messages, &r.messages, []*os.File{commands, acknowledge}
	r.cmd.Env, r.cmd.SysProcAttr = append(os.Environ(), "DEBUGINFOD_URLS="), proc.OwnGroup()
	_, err = control.WriteString("enable\n")
	err = cmp.Or(err, r.cmd.Start())
	commands.Close()
	acknowledge.Close()
	if err != nil {
		control.Close()
		return nil, err
	}
	go func() {
		defer close(r.Ended)
		_ = r.cmd.Wait() // it ends by the signal that stops it; its file tells how it went
	}()
	defer context.AfterFunc(ctx, func() { answers.Close() })()
	if _, err := answers.Read(make([]byte, len("ack\n"))); err != nil {
		r.Stop()
		// perf leaves the kernel's samples out for a user who may not see it, but not its frames.
		if !c.userOnly && isRefusal(r.messages.String()) && ctx.Err() == nil {
			c.userOnly = true
			return c.Start(ctx, output, target)
		}
		return nil, cmp.Or(ctx.Err(), c.explainFailure(r.messages.String()))
	}
	return r, nil
}

// Stop ends the recording, and waits until it is written.
func (r *Recorder) Stop() {
	_ = r.cmd.Process.Signal(os.Interrupt) // it may have ended by itself
	<-r.Ended
	r.control.Close()
}

// PID returns that of perf.
func (r *Recorder) PID() int { return r.cmd.Process.Pid }

// Said returns what perf has printed, once it has ended.
func (r *Recorder) Said() string { return summaryOf(r.messages.String()) }

func mentions(said string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(said, part) })
}

func isRefusal(said string) bool {
	return mentions(said, "perf_event_paranoid", "No permission", "not permitted", "Permission denied")
}

// explainFailure turns what perf has said into what to do.
func (c Config) explainFailure(said string) error {
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	paranoid, _ := strconv.Atoi(strings.TrimSpace(string(setting))) // 0 where the kernel has no such thing
	needed := 2
	if c.All {
		needed = 0
	}
	switch refused := isRefusal(said); {
	case refused && os.Geteuid() != 0 && c.PID != 0 && proc.OwnerOf(c.PID) != os.Geteuid():
		return fmt.Errorf("process %d belongs to %s; run jitconv as that user, or with sudo", c.PID, files.UserName(proc.OwnerOf(c.PID)))
	case refused && (os.Geteuid() != 0 && paranoid > needed || mentions(said, "perf_event_paranoid setting is 3", "perf_event_paranoid setting is 4")):
		return fmt.Errorf("the kernel does not let you record; allow it with: sudo sysctl kernel.perf_event_paranoid=%d", needed)
	case refused:
		return fmt.Errorf("the kernel refuses perf; start a container with --cap-add PERFMON, or allow it with: sudo sysctl kernel.perf_event_paranoid=%d", max(min(needed, paranoid-1), -1))
	case mentions(said, "unknown option `control", "unknown option `no-bpf-event"):
		return errors.New("this perf is too old; jitconv record needs perf 5.10 or later")
	}
	return fmt.Errorf("perf cannot record: %s", summaryOf(said))
}

// summaryOf returns perf's message on one line, without the usage that follows it.
func summaryOf(said string) string {
	const longest = 400
	said, _, _ = strings.Cut(said, " Usage: ")
	return diag.Shorten(strings.Join(strings.Fields(said), " "), longest)
}
