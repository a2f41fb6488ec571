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
func OnlineCPUs() (cpus []int) {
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

// Now returns the time on the recording's clock.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has this clock
	return uint64(now.Nano())
}
