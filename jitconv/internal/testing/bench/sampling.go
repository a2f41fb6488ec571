package main

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
)

// A samplingCost is what a recorder took while a program ran under it.
type samplingCost struct {
	// elapsed is the program's time, which includes the kernel's work for each sample.
	elapsed time.Duration
	// recorder is the recorder's own processor time meanwhile.
	recorder time.Duration
}

// samplingRows prints a table of its own, since the recorder's start and end are no part of its figures.
func samplingRows(b bench) ([]row, error) {
	const format = "%-16s %22s %18s %28s\n"
	fmt.Printf(format, "program", "jitconv, % of a core", "perf, the same", "program's time, to perf's")
	for _, c := range []struct{ label, runtime, perfOptions, program string }{
		{"busy Node", "none", "-F 999 -g", `node -e 'let x = 0; for (let i = 0; i < 5e8; i++) x = (x * 31 + i) % 1009'`},
		{"busy Python", "none", "-F 249 --call-graph dwarf,40960", `${JITCONV_PYTHON:-python3} -c 'sum(i * i for i in range(40000000))'`},
		{"idle", "none", "-F 999 -g", "sleep 5"},
	} {
		script := "echo; " + c.program + "; echo"
		ours := b.own("", "record --runtime "+c.runtime+" -- sh -c").with(script)
		peer := command("", "perf record -N -k mono -o perf.data -e cpu-clock "+c.perfOptions+" -- sh -c").with(script)
		var own, theirs samplingCost
		for range b.runs {
			if err := errors.Join(b.addSamplingCost(&own, ours), b.addSamplingCost(&theirs, peer)); err != nil {
				return nil, err
			}
		}
		fmt.Printf(format, c.label, own.percent(), theirs.percent(), ratio(own.elapsed, theirs.elapsed))
	}
	return nil, nil
}

func (c samplingCost) percent() string {
	return fmt.Sprintf("%.1f", 100*c.recorder.Seconds()/c.elapsed.Seconds())
}

// addSamplingCost runs a recorder whose program prints a line as it starts, and one as it ends.
func (b bench) addSamplingCost(total *samplingCost, j job) error {
	cmd := exec.CommandContext(b.ctx, j.commands[0][0], j.commands[0][1:]...)
	cmd.Dir = b.dir
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	lines := bufio.NewScanner(output)
	lines.Scan()
	start, usedBefore := time.Now(), processorTime(cmd.Process.Pid)
	lines.Scan()
	total.elapsed += time.Since(start)
	total.recorder += processorTime(cmd.Process.Pid) - usedBefore
	return cmd.Wait()
}

// processorTime returns that of a process's own threads.
func processorTime(pid int) (total time.Duration) {
	for _, tid := range proc.ThreadsOf(pid) {
		var ran time.Duration
		_, _ = fmt.Sscan(proc.File(tid, "schedstat"), &ran) // a thread may just have ended
		total += ran
	}
	return total
}
