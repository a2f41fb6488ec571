package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// pingPong hands a byte back and forth between two processes on one processor. Its arguments are the
// number of context switches, and how long to count before each.
const pingPong = `
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **args) {
	int there[2], back[2], turns = atoi(args[1]) / 2, work = atoi(args[2]);
	cpu_set_t one = {0};
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof one, &one) || pipe(there) || pipe(back)) return 1;
	char byte = 0, isParent = fork() != 0;
	if (isParent) write(back[1], &byte, 1);
	while (turns--) {
		read(isParent ? back[0] : there[0], &byte, 1);
		for (volatile int i = 0; i < work; i++);
		write(isParent ? there[1] : back[1], &byte, 1);
	}
	wait(0);
}`

const (
	switchesInARun  = 100_000
	betweenSwitches = 10 * time.Microsecond
)

func pingPongScript(work int) string {
	return fmt.Sprintf("echo; ./pingpong %d %d; echo", switchesInARun, work)
}

// switchingRows prints what recording costs a program that switches 100,000 times a second.
func switchingRows(b bench) ([]row, error) {
	build := command("", "gcc -O1 -w -o pingpong pingpong.c")
	if err := errors.Join(b.write("pingpong.c", []byte(pingPong)), b.runOnce(build)); err != nil {
		return nil, err
	}
	work, err := b.workBetweenSwitches()
	if err != nil {
		return nil, err
	}
	const record = "record -q -o out --runtime none"
	const perf = "perf record -q -N --no-bpf-event -e cpu-clock -F 999 -g -o out/perf.data"
	jobs := []job{
		command("alone", "sh -c"),
		b.own("jitconv record", record+" -- sh -c"),
		b.own("jitconv record --wall", record+" --wall -- sh -c"),
		command("perf record -g", perf+" -- sh -c"),
		command("perf, --switch-events", perf+" --switch-events -- sh -c"),
	}
	times, sizes := make([][]time.Duration, len(jobs)), make([]int64, len(jobs))
	for range b.runs {
		for i, j := range jobs {
			cost, size, err := b.recordOnce(j.with(pingPongScript(work)))
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], cost.elapsed)
			sizes[i] = max(sizes[i], int64(float64(size)/cost.elapsed.Minutes()))
		}
	}
	median := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all))[len(all)/2] }
	const format = "%-24s %18v %26v %24v\n"
	fmt.Printf(format, "program", "switches a second", "program's time, to alone", "perf.data, MB a minute")
	for i, j := range jobs {
		took := median(times[i])
		fmt.Printf(format, j.label, int(switchesInARun/took.Seconds()), ratio(took, median(times[0])), sizes[i]/1e6)
	}
	return nil, nil
}

// workBetweenSwitches returns how far the program must count on this machine to switch at the wanted rate.
func (b bench) workBetweenSwitches() (int, error) {
	const trial = 5000
	idle, _, idleErr := b.recordOnce(command("", "sh -c").with(pingPongScript(0)))
	busy, _, busyErr := b.recordOnce(command("", "sh -c").with(pingPongScript(trial)))
	spare, counting := switchesInARun*betweenSwitches-idle.elapsed, max(busy.elapsed-idle.elapsed, 1)
	return max(int(trial*spare/counting), 0), errors.Join(idleErr, busyErr)
}

// recordOnce returns the cost of a job's program, and the size of any recording that the job has left in out.
func (b bench) recordOnce(j job) (cost samplingCost, size int64, err error) {
	out := filepath.Join(b.dir, "out")
	err = errors.Join(os.RemoveAll(out), os.Mkdir(out, 0o700), b.addSamplingCost(&cost, j))
	if info, err := os.Stat(filepath.Join(out, "perf.data")); err == nil {
		size = info.Size()
	}
	return cost, size, err
}
