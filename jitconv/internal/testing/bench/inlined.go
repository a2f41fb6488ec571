package main

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"math"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
)

// inlinedRows is growthRows for the inputs that have inlined functions, and for the page.
func inlinedRows(b bench) ([]row, error) {
	return b.rowsOfShapes([]growthShape{
		{"v8log", 20_000, "", v8Functions},
		{"v8procs", 300, "", processes(func(w *workload, pid int) { v8Process(w, pid, 3) })},
		{"jvm", 20_000, "", jvmMethods},
		{"page", 20_000, "", func(w *workload, n int) {
			v8Functions(w, n)
			w.profiler = "view -o out.html"
		}},
	})
}

func v8Functions(w *workload, n int) { v8Process(w, firstPID, n) }

// v8Process has n functions in one script. Each has an earlier one inlined, and a sample.
func v8Process(w *workload, pid, n int) {
	const line = "function f(x) { return g(x) + 1; }\n"
	d, log := w.startWithDump(pid, 0), dumptest.NewV8Log()
	log.Script(1, "/a.js", strings.Repeat(line, n))
	numbered := func(i int) dumptest.V8Function {
		name := fmt.Sprintf("f%d /a.js:%d:11", i, i+1)
		return dumptest.V8Function{ID: uint64(i+1) << 8, Name: name, Script: 1, Start: i * len(line), End: (i + 1) * len(line)}
	}
	for i := range n {
		f, inlined := numbered(i), numbered(i/2)
		log.Bytecode(f)
		d.Load(w.tick(), function(i), stride, "JS:*"+f.Name)
		log.Optimised(w.time, function(i), stride, f, fmt.Sprintf("C0O%dI0,F0O%d,S%#x", inlined.Start+16, f.Start+23, inlined.ID))
		w.sample(pid, function(i)+1, w.anyOf(i+1), w.anyOf(i/100+1))
	}
	w.writeDump(".", d)
	w.write(fmt.Sprintf("isolate-0x1-%d-v8.log", pid), log.Data)
}

// jvmMethods has n methods as jitconv record finds them. Each has two others inlined, and a sample.
func jvmMethods(w *workload, n int) {
	w.startWithDump(firstPID, 0)
	var data bytes.Buffer
	d := jitdump.NewWriter(&data, elf.EM_X86_64, firstPID, w.time)
	name := func(i int) string { return fmt.Sprintf("int app.C%d.m%d(int)", i/10, i) }
	line := func(i int, call *dump.Call) dump.Line {
		return dump.Line{File: dump.Text(fmt.Sprintf("app/C%d.java", i/10)), Line: uint32(i%10 + 1), Call: call}
	}
	for i := range n {
		outer := &dump.Call{Function: dump.Text(name(i / 2)), From: line(i, nil)}
		inner := &dump.Call{Function: dump.Text(name(i / 3)), From: line(i/2, outer)}
		d.Load(&dump.Observed{
			Range: interval.Range{Lo: function(i), Hi: function(i + 1)},
			Name:  name(i), Rows: []dump.Line{line(i/3, inner)}, Time: w.tick(),
		})
		w.sample(firstPID, function(i)+1, w.anyOf(i+1))
	}
	w.err = cmp.Or(w.err, d.Flush(math.MaxUint64))
	w.write(fmt.Sprintf("jit-%d.dump", firstPID), data.Bytes())
}
