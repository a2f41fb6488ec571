package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
)

// A group makes a workload, and returns the comparisons that use it.
type group struct {
	name    string
	prepare func(bench) ([]row, error)
}

func groups() []group {
	return []group{
		{name: "node", prepare: nodeRows},
		{name: "tsc", prepare: compilerRows},
		{name: "dwarf", prepare: dwarfRows},
		{name: "functions", prepare: functionRows},
		{name: "record-node", prepare: recordNodeRows},
		{name: "record-java", prepare: recordJavaRows},
		{name: "sampling", prepare: samplingRows},
		{name: "overhead", prepare: overheadRows},
		{name: "switching", prepare: switchingRows},
		{name: "php", prepare: phpRows},
		{name: "python", prepare: pythonRows},
		{name: "ruby", prepare: rubyRows},
		{name: "recording", prepare: recordingRows},
		{name: "dump", prepare: dumpRows},
		{name: "shapes", prepare: shapeRows},
		{name: "map", prepare: mapRows},
		{name: "batch", prepare: batchRows},
		{name: "fleet", prepare: fleetRows},
		{name: "growth", prepare: growthRows},
		{name: "inlined", prepare: inlinedRows},
	}
}

func command(label, line string, outputs ...string) job {
	return job{label: label, commands: [][]string{strings.Fields(line)}, outputs: outputs}
}

func (b bench) own(label, args string, outputs ...string) job {
	return job{label: label, commands: [][]string{append([]string{b.jitconv}, strings.Fields(args)...)}, outputs: outputs}
}

func (b bench) inject(label string) job {
	return b.own(label, "inject", "perf.jit.data*", ".debug/*/*/perf.jit.data.syms")
}

func (b bench) convert(label, input string) job {
	return b.own(label, "convert -o out.elf "+input, "out.elf")
}

func copyOf(file string) job { return command("cp", "cp --reflink=never "+file+" copy", "copy") }

func (b bench) write(name string, data []byte) error {
	path := filepath.Join(b.dir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o644))
}

func recordingRows(b bench) ([]row, error) {
	server := server{loads: 18_000, recordedLoads: 18_000, samples: 5_000_000, seconds: 1250}
	return []row{{b.inject("inject, 1 GB recording"), copyOf("perf.data")}}, server.write(b.dir)
}

func functionRows(b bench) ([]row, error) {
	server := server{loads: 200_000, recordedLoads: 200_000, samples: 200_000, seconds: 50}
	return []row{{b.pprof("pprof, a function a sample"), samply}}, server.write(b.dir)
}

func dumpRows(b bench) ([]row, error) {
	server := server{loads: 3_000_000, recordedLoads: 30_000, samples: 120_000, seconds: 30}
	return []row{{b.inject("inject, 3 GB dump"), copyOf(serverDump)}}, server.write(b.dir)
}

func shapeRows(b bench) (rows []row, err error) {
	const loads = 1_000_000
	flat := b.convert("convert, flat", "flat.dump")
	for _, shape := range dumptest.Shapes() {
		file := shape + ".dump"
		err = errors.Join(err, b.write(file, dumptest.Shaped(shape, loads)))
		r := row{b.convert("convert, "+shape, file), flat}
		if shape == "flat" || shape == "samename" || shape == "churn" {
			r.peer = copyOf(file)
		}
		rows = append(rows, r)
	}
	err = errors.Join(err, b.write("jit-1.dump", churningJitdump(loads)))
	rows = append(rows, row{b.convert("convert, churn as a jitdump", "jit-1.dump"), copyOf("jit-1.dump")})
	for _, shape := range []string{"flat", "churn"} {
		small := "small-" + shape + ".dump"
		err = errors.Join(err, b.write(small, dumptest.Shaped(shape, loads/10)))
		rows = append(rows, row{b.convert("growth, "+shape, shape+".dump"), b.convert("a tenth of the loads", small)})
	}
	return rows, err
}

func mapRows(b bench) ([]row, error) {
	return []row{
			{b.convert("convert, 5,000,000-line map", "perf-1.map"), command("sort", "sort -o sorted perf-1.map", "sorted")},
			{b.own("info, that map", "info perf-1.map"), b.convert("convert", "perf-1.map")},
		},
		b.write("perf-1.map", crowdedMap(5_000_000))
}

func batchRows(b bench) (rows []row, err error) {
	const files, loads = 1000, 2000
	kinds := map[string][]byte{"jit-%d.dump": churningJitdump(loads), "%d.dump": dumptest.Shaped("flat", loads), "perf-%d.map": crowdedMap(loads)}
	for i := 1; i <= files; {
		for name, data := range kinds {
			if i <= files {
				err = errors.Join(err, b.write(filepath.Join("in", fmt.Sprint(i/50), fmt.Sprintf(name, i)), data))
			}
			i++
		}
	}
	return []row{{
		b.own("convert, 1,000 files, 2 workers", "convert --jobs 2 -o out in", "out"), b.own("1 worker", "convert --jobs 1 -o out in", "out"),
	}}, err
}
