package sampler

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
)

// describeExisting visits records for what the kernel will not tell of, since it is there
// already: the kernel itself, and the threads and mappings of running processes.
func describeExisting(config Config, h *perfdata.Header, seesKernel bool, visit func(*perfdata.Record) error) error {
	var records [][]byte
	if seesKernel {
		for _, m := range kernelMappings() {
			records = append(records, h.ExistingMapping(m, perfdata.ModeKernel))
		}
	}
	for _, pid := range config.RunningProcesses() {
		status, _ := proc.StatusOf(pid)
		for _, tid := range proc.ThreadsOf(pid) {
			name := strings.TrimSuffix(proc.File(pid, fmt.Sprintf("task/%d/comm", tid)), "\n")
			thread := perfdata.Task{PID: pid, TID: tid, ParentPID: pid, ParentTID: pid, Comm: name}
			if tid == pid {
				thread.ParentPID, thread.ParentTID = status.Parent, status.Parent
			}
			fork, comm := h.ExistingThread(thread)
			records = append(records, fork, comm)
		}
		for _, m := range procs.MappingsOf(pid) {
			if m.Executable {
				records = append(records, h.ExistingMapping(m, perfdata.ModeUser))
			}
		}
	}
	var r perfdata.Record
	for _, data := range records {
		h.Parse(&r, data)
		if err := visit(&r); err != nil {
			return err
		}
	}
	return nil
}

// kernelMappings returns the mapping of the kernel, and then the mapping of each module.
func kernelMappings() []*perfdata.Mapping {
	const reference, upperHalf, inKernel = "_text", 1 << 63, -1
	start := kernelSymbol(reference)
	kernel := &perfdata.Mapping{PID: inKernel, Offset: start, Path: native.KernelPath + reference}
	kernel.Range = interval.Range{Lo: cmp.Or(start, upperHalf), Hi: math.MaxUint64}
	mappings := []*perfdata.Mapping{kernel}
	modules, _ := os.ReadFile("/proc/modules") // a kernel may have none
	for line := range strings.Lines(string(modules)) {
		var name, users, dependants, state string
		var size, addr uint64
		if _, err := fmt.Sscan(line, &name, &size, &users, &dependants, &state, &addr); err == nil && addr != 0 {
			module := &perfdata.Mapping{PID: inKernel, Path: "[" + name + "]"}
			module.Range = interval.Range{Lo: addr, Hi: addr + size}
			mappings = append(mappings, module)
		}
	}
	return mappings
}

// kernelSymbol returns the address of a symbol near the start of /proc/kallsyms, or 0.
func kernelSymbol(name string) (addr uint64) {
	const searched = 1 << 20
	list, err := os.Open("/proc/kallsyms")
	if err != nil {
		return 0
	}
	defer list.Close()
	for lines := bufio.NewScanner(io.LimitReader(list, searched)); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), " "+name) {
			_, _ = fmt.Sscanf(lines.Text(), "%x", &addr) // it stays 0 if it is hidden
			break
		}
	}
	return addr
}
