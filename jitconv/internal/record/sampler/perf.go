package sampler

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// PerfCommand returns perf's command line. thread is the one that will become the command, if there is one.
func (c Config) PerfCommand(thread string, seesKernel bool) []string {
	callGraph := "fp"
	if size := c.stackBytes(); size > 0 {
		callGraph = fmt.Sprint("dwarf,", size)
	}
	// -N leaves perf's cache alone. --control tells when perf is ready.
	args := []string{cmp.Or(c.Perf, "perf"), "record", "-o", "-", "-k", "mono", "-N", "--control", "fd:3,4"}
	args = append(args, "-e", c.event(), "-F", strconv.Itoa(c.frequency()), "--call-graph", callGraph)
	// This finds how much memory perf may lock.
	if buffers, err := newBuffers(c.stackBytes(), processors{all: proc.OnlineCPUs()}); err == nil {
		buffers.close()
		args = append(args, "-m", strconv.Itoa(buffers.size/os.Getpagesize()))
	}
	if c.needsSwitches() {
		args = append(args, "--switch-events")
	}
	if !seesKernel {
		args = append(args, "--user-callchains")
	} else if c.Wall {
		args = append(args, "-e", "context-switches/period=1/")
	}
	if c.All {
		return append(args, "-a")
	}
	args = append(args, "--no-bpf-event") // watching BPF programs delays perf's end by a second
	inheritance := "--inherit"
	if c.NoInherit {
		inheritance = "--no-inherit"
	}
	if len(c.PIDs) > 0 {
		return append(args, inheritance, "-p", JoinPIDs(c.RunningProcesses(), ","))
	}
	// The gate's other threads end as the command starts. If perf watched them too,
	// it would from then on poll them without pause, and take a whole processor.
	return append(args, inheritance, "-t", thread)
}

// JoinPIDs returns pids as text, with a separator between them.
func JoinPIDs(pids []int, separator string) string {
	var words []string
	for _, pid := range pids {
		words = append(words, strconv.Itoa(pid))
	}
	return strings.Join(words, separator)
}

// MaySeeKernel reports whether the kernel lets this user sample its own code.
func MaySeeKernel() bool {
	descriptor, err := openEvent(perfdata.Attr{Type: software, Config: dummy, IsCounter: true}, os.Getpid(), -1)
	return err == nil && unix.Close(descriptor) == nil
}

// A perfSource reads the records that perf writes to a pipe.
type perfSource struct {
	cmd      *exec.Cmd
	messages bytes.Buffer
	control  *os.File
	stream   *perfdata.Stream
	// ended waits for perf to end.
	ended      func() error
	isStopping atomic.Bool
}

var errNoPerf = errors.New("perf was not found; install it (linux-perf on Debian, linux-tools-generic on Ubuntu, " +
	"perf elsewhere), or give its path with --perf")

// startPerf returns once perf is recording.
func startPerf(ctx context.Context, config Config, thread int) (*perfSource, error) {
	args := config.PerfCommand(strconv.Itoa(thread), MaySeeKernel())
	if _, err := exec.LookPath(args[0]); err != nil {
		return nil, fmt.Errorf("%s needs perf, but %w", config.event(), errNoPerf)
	}
	s := &perfSource{cmd: exec.Command(args[0], args[1:]...)}
	records, answers, err := s.start()
	if err != nil {
		return nil, err
	}
	defer answers.Close()
	defer context.AfterFunc(ctx, s.Stop)()
	// perf writes what is there already before it answers, which may be more than a pipe holds.
	s.stream, err = perfdata.NewStream("perf's output", readAhead(records))
	if err == nil {
		_, err = answers.Read(make([]byte, len("ack\n")))
	}
	if err != nil {
		s.Stop()
		s.Close()
		return nil, cmp.Or(ctx.Err(), config.explainPerf(s.messages.String()))
	}
	return s, nil
}

func (s *perfSource) start() (records, answers *os.File, err error) {
	var pipes [3]struct{ read, write *os.File }
	for i := range pipes {
		if pipes[i].read, pipes[i].write, err = os.Pipe(); err != nil {
			return nil, nil, err
		}
	}
	output, commands, acknowledged := pipes[0], pipes[1], pipes[2]
	defer output.write.Close()
	defer commands.read.Close()
	defer acknowledged.write.Close()
	s.control, s.ended = commands.write, sync.OnceValue(s.cmd.Wait)
	s.cmd.Stdout, s.cmd.Stderr, s.cmd.ExtraFiles = output.write, &s.messages, []*os.File{commands.read, acknowledged.write}
	s.cmd.Env, s.cmd.SysProcAttr = append(os.Environ(), "DEBUGINFOD_URLS="), proc.OwnGroup()
	_, err = s.control.WriteString("enable\n")
	return output.read, acknowledged.read, cmp.Or(err, s.cmd.Start())
}

// readAhead returns a reader with the content of a pipe, which it empties while nobody reads.
func readAhead(pipe *os.File) io.Reader {
	const chunkSize, chunks = 64 << 10, 1024
	read := make(chan []byte, chunks)
	go func() {
		defer close(read)
		defer pipe.Close()
		chunk := make([]byte, chunkSize)
		for n, err := pipe.Read(chunk); err == nil; n, err = pipe.Read(chunk) {
			read <- bytes.Clone(chunk[:n])
		}
	}()
	reader, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for chunk := range read {
			_, _ = writer.Write(chunk) // the reader is never closed
		}
	}()
	return reader
}

// Header implements [source].
func (s *perfSource) Header() *perfdata.Header { return s.stream.Header }

// run sorts perf's records. perf empties one processor's buffer after another, so a record
// is only known to be in order once a further round has ended.
func (s *perfSource) run(to Sink, _ func() time.Duration) error {
	var waiting []perfdata.Record
	var newest, settled uint64
	release := func(until uint64) error {
		slices.SortStableFunc(waiting, func(a, b perfdata.Record) int { return cmp.Compare(a.Time, b.Time) })
		for len(waiting) > 0 && waiting[0].Time <= until {
			if err := to.Record(&waiting[0]); err != nil {
				return err
			}
			waiting = waiting[1:]
		}
		return to.Round(until)
	}
	var r perfdata.Record
	var err error
	for err == nil && s.stream.Next(&r) == nil {
		if r.IsEndOfRound() {
			err, settled = release(settled), newest
		} else if r.IsFromKernel() {
			r.Data = bytes.Clone(r.Data)
			waiting, newest = append(waiting, r), max(newest, r.Time)
		}
	}
	if err != nil {
		s.Stop()
		for s.stream.Next(&r) == nil { // perf cannot end while its pipe is full
		}
		return err
	}
	err = release(max(newest, proc.Now()))
	if failure := s.ended(); failure != nil && !s.isStopping.Load() {
		return fmt.Errorf("perf has ended (%w) %s", failure, summaryOf(s.messages.String()))
	}
	return err
}

// Stop implements [source].
func (s *perfSource) Stop() {
	s.isStopping.Store(true)
	_ = s.cmd.Process.Signal(os.Interrupt) // perf may have ended by itself
}

// Close implements [source].
func (s *perfSource) Close() {
	_ = s.ended() // perf reports the signal that stopped it as an error
	s.control.Close()
}

// explainPerf turns what perf has said into what to do.
func (c Config) explainPerf(said string) error {
	mentions := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(said, part) })
	}
	switch {
	case mentions("perf_event_paranoid", "No permission", "not permitted", "Permission denied"):
		paranoid := proc.Setting("perf_event_paranoid", 0)
		if _, setting, isTold := strings.Cut(said, "perf_event_paranoid setting is "); isTold {
			_, _ = fmt.Sscanf(setting, "%d", &paranoid) // otherwise the value from /proc stands
		}
		return c.explainRefusal(paranoid, os.Geteuid())
	case mentions("unknown option `control", "unknown option `no-bpf-event"):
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
