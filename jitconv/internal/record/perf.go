package record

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
)

// PerfCommand returns perf's command line. target is the running process to record, or the
// thread that will become the command.
func (p *Plan) PerfCommand(dir, target string) []string {
	const usualRate, rateWithDumps, usualDump = 999, 499, 16384
	callGraph := cmp.Or(p.CallGraph, "fp")
	if p.CallGraph == "dwarf" || p.CallGraph == "" && p.stackDump > 0 {
		callGraph = fmt.Sprint("dwarf,", cmp.Or(p.stackDump, usualDump))
	}
	// -N leaves perf's cache alone. --control tells when perf is ready.
	args := []string{p.Perf, "record", "-o", filepath.Join(dir, Recording), "-k", "mono", "-N", "--buildid-all", "--control", "fd:3,4"}
	rate := usualRate
	if strings.HasPrefix(callGraph, "dwarf") {
		rate, args = rateWithDumps, append(args, "-m", strconv.Itoa(bufferPages()))
	}
	args = append(args, "-e", cmp.Or(p.Event, "cpu-clock"), "-F", strconv.Itoa(cmp.Or(p.Frequency, rate)), "--call-graph", callGraph)
	if p.userOnly {
		args = append(args, "--user-callchains")
	}
	if p.All {
		return append(args, "-a")
	}
	args = append(args, "--no-bpf-event") // watching for those delays perf's end by a second
	if len(p.Command) == 0 {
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

// A recorder is a perf that is running.
type recorder struct {
	cmd      *exec.Cmd
	messages bytes.Buffer
	control  *os.File
	// ended is closed once it has.
	ended chan struct{}
}

var errNoPerf = errors.New("perf was not found; install it (linux-perf on Debian, linux-tools-generic on Ubuntu, perf elsewhere), or give its path with --perf")

// startPerf returns once perf is recording.
func (p *Plan) startPerf(ctx context.Context, dir string, target int) (*recorder, error) {
	commands, control, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answers, acknowledge, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer answers.Close()
	args := p.PerfCommand(dir, strconv.Itoa(target))
	r := &recorder{cmd: exec.Command(args[0], args[1:]...), control: control, ended: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr, r.cmd.ExtraFiles = &r.messages, &r.messages, []*os.File{commands, acknowledge}
	r.cmd.Env, r.cmd.SysProcAttr = append(os.Environ(), "DEBUGINFOD_URLS="), ownProcessGroup()
	_, err = control.WriteString("enable\n")
	err = cmp.Or(err, r.cmd.Start())
	commands.Close()
	acknowledge.Close()
	if err != nil {
		control.Close()
		return nil, err
	}
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // it ends by the signal that stops it; its file tells how it went
	}()
	defer context.AfterFunc(ctx, func() { answers.Close() })()
	if _, err := answers.Read(make([]byte, len("ack\n"))); err != nil {
		r.stop()
		// perf leaves the kernel's samples out for a user who may not see it, but not its frames.
		if !p.userOnly && isRefusal(r.messages.String()) && ctx.Err() == nil {
			p.userOnly = true
			return p.startPerf(ctx, dir, target)
		}
		return nil, cmp.Or(ctx.Err(), p.explainFailure(r.messages.String()))
	}
	return r, nil
}

// stop ends the recording, and waits until it is written.
func (r *recorder) stop() {
	_ = r.cmd.Process.Signal(os.Interrupt) // it may have ended by itself
	<-r.ended
	r.control.Close()
}

func mentions(said string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(said, part) })
}

func isRefusal(said string) bool {
	return mentions(said, "perf_event_paranoid", "No permission", "not permitted", "Permission denied")
}

// explainFailure turns what perf has said into what to do.
func (p *Plan) explainFailure(said string) error {
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	paranoid, _ := strconv.Atoi(strings.TrimSpace(string(setting))) // 0 where the kernel has no such thing
	needed := 2
	if p.All {
		needed = 0
	}
	switch refused := isRefusal(said); {
	case refused && os.Geteuid() != 0 && p.PID != 0 && ownerOf(p.PID) != os.Geteuid():
		return fmt.Errorf("process %d belongs to %s; run jitconv as that user, or with sudo", p.PID, files.UserName(ownerOf(p.PID)))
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
