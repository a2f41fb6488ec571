package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
)

// A growthShape is a workload in which one thing grows. Ten times as much of it should
// cost about ten times the processor time and memory, or less.
type growthShape struct {
	name string
	// small is the lesser size, and options are further ones for inject.
	small   int
	options string
	build   func(w *workload, n int)
}

func growthRows(b bench) ([]row, error) { return b.rowsOfShapes(growthShapes) }

func (b bench) rowsOfShapes(shapes []growthShape) (rows []row, err error) {
	for _, shape := range shapes {
		var injects, profiles [2]job
		for i, n := range [...]int{10 * shape.small, shape.small} {
			dir := fmt.Sprintf("%s-%d", shape.name, n)
			w := &workload{Recording: dumptest.NewRecording(), bench: b, dir: dir, random: newRandom(), time: dumptest.Second}
			shape.build(w, n)
			w.write("syms/none", nil)
			w.write("perf.data", w.file())
			err = cmp.Or(err, w.err)
			args := fmt.Sprintf(" %s/perf.data --symbols %[1]s/syms", dir)
			injects[i] = b.own("inject, "+dir, "inject "+shape.options+args, "perf.jit.data*", ".debug")
			profiler := cmp.Or(w.profiler, "pprof -o out.pb.gz")
			profiles[i] = b.own(strings.Fields(profiler)[0]+", "+dir, profiler+args, "out.*")
		}
		rows = append(rows, row{injects[0], injects[1]}, row{profiles[0], profiles[1]})
	}
	return rows, err
}

// A workload is a recording in the making, and the files beside it.
type workload struct {
	*dumptest.Recording
	bench  bench
	dir    string
	random *rand.Rand
	time   uint64
	events []dumptest.Event
	// profiler is the command that makes a profile of it, if not the usual one.
	profiler string
	err      error
}

const firstPID, stride = 3_000_000, 64

func (w *workload) write(name string, data []byte) {
	w.err = cmp.Or(w.err, w.bench.write(filepath.Join(w.dir, name), data))
}

func (w *workload) file() []byte {
	if w.events != nil {
		return w.WithEvents(w.events...)
	}
	return w.Bytes()
}

func (w *workload) tick() uint64 {
	const step, round = 100_000, 2000
	w.time += step
	if w.time/step%round == 0 {
		w.Round()
	}
	return w.time
}

func function(i int) uint64 { return heapBase + stride*uint64(i) }

func (w *workload) anyOf(functions int) uint64 { return function(w.random.IntN(functions)) + 1 }

func (w *workload) sample(pid int, stack ...uint64) { w.Sample(w.tick(), uint32(pid), stack...) }

func (w *workload) mapFile(pid int, addr uint64, path string) {
	w.Map(w.tick(), uint32(pid), addr, 4096, path)
}

// start starts a JIT that will write a map.
func (w *workload) start(pid int) {
	w.Exec(w.tick(), uint32(pid), "node")
	w.mapFile(pid, 0x40_0000, "/no/bin")
	w.Map(w.tick(), uint32(pid), heapBase, 1<<39, "//anon")
}

// startWithDump starts a JIT, and returns its dump with so many functions.
func (w *workload) startWithDump(pid, functions int) *dumptest.Jitdump {
	w.start(pid)
	w.mapFile(pid, heapBase-1<<32, fmt.Sprintf("/no/jit-%d.dump", pid))
	return dumpOf(pid, functions, w.time)
}

func dumpOf(pid, functions int, time uint64) *dumptest.Jitdump {
	d := dumptest.NewJitdump(uint32(pid))
	for i := range functions {
		d.Load(time, function(i), stride, fmt.Sprint("f", i))
	}
	return d
}

func (w *workload) writeDump(dir string, d *dumptest.Jitdump) {
	w.write(fmt.Sprintf("%s/jit-%d.dump", dir, d.PID), d.Data)
}

func (w *workload) writeMap(dir string, pid, functions int, entry func(i int) (addr, size uint64)) {
	var text []byte
	for i := range functions {
		addr, size := entry(i)
		text = fmt.Appendf(text, "%x %x f%d\n", addr, size, i)
	}
	w.write(fmt.Sprintf("%s/perf-%d.map", dir, pid), text)
}

func sized(size uint64) func(int) (uint64, uint64) {
	return func(i int) (uint64, uint64) { return function(i), size }
}

func (w *workload) fork(pid, parent int) { w.Fork(w.tick(), uint32(pid), uint32(parent)) }
func (w *workload) exit(pid int)         { w.Exit(w.tick(), uint32(pid)) }
