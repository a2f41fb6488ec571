package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
)

var growthShapes = []growthShape{
	{"loads", 20_000, "", loads(func(w *workload) uint64 { return w.anyOf(8192) - 1 }, false)},
	{"same", 10_000, "", loads(func(*workload) uint64 { return heapBase }, false)},
	{"dwarf", 1000, "--keep-stacks", loads(func(*workload) uint64 { return heapBase }, true)},
	{"samples", 50_000, "", stacksAmong(2)},
	{"stacks", 30_000, "", stacksAmong(1000)},
	{"events", 1000, "", manyEvents},
	{"forks", 1000, "", forks(true, false)},
	{"forkmap", 1000, "", forks(false, false)},
	{"forkchain", 1000, "", forks(true, true)},
	{"forktree", 1000, "", forksAmongOldDumps},
	{"execs", 2000, "", execs},
	{"procs", 300, "", processes(func(w *workload, pid int) { w.writeDump(".", w.startWithDump(pid, 3)) })},
	{"tree", 300, "", processes(func(w *workload, pid int) { w.writeDump("syms", w.startWithDump(pid, 3)) })},
	{"bigdumps", 20, "", processes(func(w *workload, pid int) { w.writeDump(".", w.startWithDump(pid, 2500)) })},
	{"missing", 600, "", processes(func(w *workload, pid int) { w.startWithDump(pid, 0) })},
	{"stale", 400, "", processes(staleDump)},
	{"treemaps", 300, "", processes(smallMapInTree)},
	{"samesize", 50, "", processes(trampolines)},
	{"threads", 10_000, "", threads},
	{"mmaps", 10_000, "", mappings(func(int) string { return "//anon" })},
	{"filemaps", 5000, "", mappings(func(i int) string { return fmt.Sprintf("/no/l%d.so", i) })},
	{"markers", 400, "", markers},
	{"rows", 50_000, "", rows(func(int) string { return "a.js" })},
	{"rowfiles", 50_000, "", rows(func(i int) string { return fmt.Sprintf("a%d.js", i) })},
	{"names", 50_000, "", longNames},
	{"nested", 10_000, "", nested},
	{"bigmap", 100_000, "", bigMap},
	{"hugeentry", 300, "", hugeEntry},
	{"folded", 5, "", longFoldedStacks},
}

// loads gives each of n loads a sample.
func loads(where func(*workload) uint64, unwound bool) func(*workload, int) {
	return func(w *workload, n int) {
		w.StackDumps = unwound
		d := w.startWithDump(firstPID, 0)
		frames, header := dumptest.EHFrame(stride)
		for i := range n {
			addr := where(w)
			if unwound {
				d.Unwind(w.time, slices.Concat(frames, header), len(header))
			}
			d.Load(w.tick(), addr, stride, fmt.Sprint("f", i))
			w.sample(firstPID, addr+1)
		}
		w.writeDump(".", d)
	}
}

func stacksAmong(functions int) func(*workload, int) {
	return func(w *workload, n int) {
		w.writeDump(".", w.startWithDump(firstPID, 1000))
		for range n {
			w.sample(firstPID, w.anyOf(functions), w.anyOf(functions), w.anyOf(functions), w.anyOf(functions), w.anyOf(functions), w.anyOf(functions))
		}
	}
}

func manyEvents(w *workload, n int) {
	w.start(firstPID)
	w.writeMap(".", firstPID, 1000, sized(stride))
	for i := range n {
		w.events = append(w.events, dumptest.Event{Name: fmt.Sprint("event", i), Config: uint64(i)})
	}
	for range 5000 {
		w.SampleOf(1, false, w.tick(), firstPID, firstPID, w.anyOf(1000), 1)
	}
}

// forks has a large JIT fork n workers, or each worker fork the next.
func forks(withDump, chain bool) func(*workload, int) {
	const functions = 20_000
	return func(w *workload, n int) {
		if withDump {
			w.writeDump(".", w.startWithDump(firstPID, functions))
		} else {
			w.start(firstPID)
			w.writeMap(".", firstPID, functions, sized(stride))
		}
		for i := range uint64(200) {
			w.mapFile(firstPID, 0x1000_0000+i*8192, fmt.Sprintf("/no/lib%d.so", i))
		}
		for pid := firstPID + 1; pid <= firstPID+n; pid++ {
			parent, ending := firstPID, pid
			if chain {
				parent, ending = pid-1, pid-1
			}
			w.fork(pid, parent)
			w.sample(pid, w.anyOf(functions))
			w.exit(ending)
		}
	}
}

func forksAmongOldDumps(w *workload, n int) {
	w.start(firstPID)
	w.writeMap("syms", firstPID, 100, sized(stride))
	for i := 1; i <= n; i++ {
		w.writeDump("syms/old", dumpOf(i, 0, 0))
		w.fork(firstPID+i, firstPID)
		w.sample(firstPID+i, heapBase)
		w.exit(firstPID + i)
	}
}

func execs(w *workload, n int) {
	for i := 1; i <= n; i++ {
		w.fork(firstPID+i, firstPID)
		w.Exec(w.tick(), uint32(firstPID+i), "sh")
		for k := range 5 {
			w.mapFile(firstPID+i, function(128*(8*i+k)), fmt.Sprintf("/no/lib%d.so", k))
		}
		w.sample(firstPID+i, function(128*8*i))
		w.exit(firstPID + i)
	}
}

// processes runs n JITs, one after another.
func processes(start func(w *workload, pid int)) func(*workload, int) {
	return func(w *workload, n int) {
		for pid := firstPID; pid < firstPID+n; pid++ {
			start(w, pid)
			w.sample(pid, heapBase+1)
			w.exit(pid)
		}
	}
}

func staleDump(w *workload, pid int) {
	w.startWithDump(pid, 0)
	w.writeDump(".", dumpOf(pid, 3, 1))
}

func smallMapInTree(w *workload, pid int) {
	w.start(pid)
	w.writeMap("syms", pid, 3, sized(stride))
}

// trampolines runs a process whose functions all have one size, as CPython's do.
func trampolines(w *workload, pid int) {
	w.start(pid)
	w.writeMap(".", pid, 2000, sized(11))
	for range 200 {
		w.sample(pid, w.anyOf(2000))
	}
}

func threads(w *workload, n int) {
	w.writeDump(".", w.startWithDump(firstPID, 100))
	for i := 1; i <= n; i++ {
		w.Thread(w.tick(), firstPID, uint32(firstPID+i), fmt.Sprint("t", i), heapBase)
	}
}

func mappings(path func(int) string) func(*workload, int) {
	return func(w *workload, n int) {
		w.writeDump(".", w.startWithDump(firstPID, 100))
		for i := range n {
			addr := heapBase + 1<<29 + uint64(i)*8192
			w.mapFile(firstPID, addr, path(i))
			w.sample(firstPID, addr, heapBase+1)
		}
	}
}

// markers has one process open n dumps.
func markers(w *workload, n int) {
	w.start(firstPID)
	for i := range n {
		w.mapFile(firstPID, heapBase-1<<32+uint64(i)*8192, fmt.Sprintf("/no/d%d/jit-%d.dump", i, firstPID))
		d := dumptest.NewJitdump(firstPID)
		d.Load(w.time, function(i), stride, fmt.Sprint("f", i))
		w.writeDump(fmt.Sprint("d", i), d)
		w.sample(firstPID, function(i))
	}
}

// rows has one function with n line rows.
func rows(file func(int) string) func(*workload, int) {
	return func(w *workload, n int) {
		d, lines := w.startWithDump(firstPID, 0), make([]dumptest.Row, n)
		for i := range lines {
			lines[i] = dumptest.Row{Addr: heapBase + uint64(i), Line: uint32(i + 1), File: file(i)}
		}
		d.Lines(w.time, heapBase, lines...)
		d.Load(w.time, heapBase, uint64(n), "f")
		w.writeDump(".", d)
		for range n / 10 {
			w.sample(firstPID, heapBase+w.random.Uint64N(uint64(n)))
		}
	}
}

func longNames(w *workload, n int) {
	d := w.startWithDump(firstPID, 0)
	for i := range 20 {
		d.Load(w.time, function(i), stride, fmt.Sprintf("JS:*%d%s /a.js:1:2", i, strings.Repeat("x", n)))
	}
	w.writeDump(".", d)
	for range 20_000 {
		w.sample(firstPID, heapBase+w.random.Uint64N(20*stride))
	}
}

func nested(w *workload, n int) {
	w.start(firstPID)
	w.writeMap(".", firstPID, n, func(i int) (uint64, uint64) { return heapBase + 16*uint64(i), 32 * uint64(n-i) })
	for range n {
		w.sample(firstPID, heapBase+w.random.Uint64N(32*uint64(n)))
	}
}

func bigMap(w *workload, n int) {
	w.start(firstPID)
	w.writeMap(".", firstPID, n, sized(stride))
	for range 20_000 {
		w.sample(firstPID, w.anyOf(n))
	}
}

// hugeEntry has one line for a whole heap.
func hugeEntry(w *workload, n int) {
	w.start(firstPID)
	w.writeMap(".", firstPID, 1, sized(1<<39))
	for i := range uint64(n) {
		w.sample(firstPID, heapBase+i<<24)
	}
}

func longFoldedStacks(w *workload, n int) {
	d := w.startWithDump(firstPID, n+1)
	d.Load(w.time, heapBase, stride, strings.Repeat("x", 1_000_000))
	w.writeDump(".", d)
	for i := range n {
		w.sample(firstPID, append([]uint64{function(i + 1)}, slices.Repeat([]uint64{heapBase + 1}, 100)...)...)
	}
	w.profiler = "pprof -o out.folded"
}
