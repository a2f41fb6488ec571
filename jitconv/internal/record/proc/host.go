package proc

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// Host describes this machine, at this moment.
func Host() perfdata.Host {
	var names unix.Utsname
	_ = unix.Uname(&names) // uname cannot fail
	return perfdata.Host{
		Name: unix.ByteSliceToString(names.Nodename[:]), Release: unix.ByteSliceToString(names.Release[:]),
		Arch: unix.ByteSliceToString(names.Machine[:]), CPUs: slices.Max(OnlineCPUs()) + 1,
		Wall: uint64(time.Now().UnixNano()), Monotonic: Now(),
	}
}

// OnlineCPUs returns the numbers of all processors, even if this process may not use them all.
func OnlineCPUs() []int { return Union(listedCPUs(), widestAffinity()) }

// ReachableCPUs returns the processors that this process and its descendants can move to.
func ReachableCPUs() []int {
	if cpus := widestAffinity(); len(cpus) > 0 {
		return cpus
	}
	return Union(listedCPUs(), CPUsOf(0))
}

// Union returns the numbers that are in any of the lists, in order and each once.
func Union(lists ...[]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// listedCPUs returns the processors that /sys lists. In a container with lxcfs, their numbers are made up.
func listedCPUs() (cpus []int) {
	list, _ := os.ReadFile("/sys/devices/system/cpu/online") // such as "0-3,6"
	for stretch := range strings.SplitSeq(strings.TrimSpace(string(list)), ",") {
		from, to, _ := strings.Cut(stretch, "-")
		first, err := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		for cpu := first; err == nil && cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	for cpu := 0; len(list) == 0 && cpu < runtime.NumCPU(); cpu++ { // a container may have no /sys
		cpus = append(cpus, cpu)
	}
	return cpus
}

// Setting returns the number in /proc/sys/kernel/name, or otherwise if the file cannot be read.
func Setting(name string, otherwise int) int {
	text, _ := os.ReadFile("/proc/sys/kernel/" + name)
	if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
		return value
	}
	return otherwise
}

// Stolen returns how long a virtual machine's host has withheld its processors since it started.
func Stolen() time.Duration {
	const stealColumn = 8
	text, _ := os.ReadFile("/proc/stat") // without which nothing is known to be stolen
	sums, _, _ := strings.Cut(string(text), "\n")
	columns := strings.Fields(sums)
	if len(columns) <= stealColumn {
		return 0
	}
	ticks, _ := strconv.ParseInt(columns[stealColumn], 10, 64)
	return time.Duration(ticks) * tick
}
