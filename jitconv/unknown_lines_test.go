package jitconv_test

import (
	"bytes"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestAnUnknownLineOfV8sIsNeverTheDeclarations(t *testing.T) {
	const inLog, withoutRows, baseline, withRows, bias = 0x1000, 0x2000, 0x3000, 0x4000, 0x40
	dir, run := NewDir(t), newV8Run(2)
	run.load(second, inLog, 16, 0, ",,")
	run.load(second, withRows, 16, 1, "C0O20,,")
	run.dump.Load(logStart+second, withoutRows, 16, "JS:~slow /a.js:5:1")
	// The rows of baseline code hold offsets in its bytecode.
	run.dump.Lines(logStart+second, baseline, dumptest.Row{Addr: baseline + bias, File: "/a.js", Line: 8})
	run.dump.Load(logStart+second, baseline, 16, "JS:^quick /a.js:7:1")
	path := run.write(dir)

	recording := dumptest.NewRecording()
	recording.Map(logStart, 7, inLog, 1<<20, "//anon")
	for _, addr := range []uint64{inLog, withoutRows, baseline, withRows} {
		recording.Sample(logStart+2*second, 7, addr+4)
	}
	for _, symbols := range []string{path, convertFile(t, dir, path, jitconv.ConvertOptions{})} {
		var options jitconv.ProfileOptions
		options.Symbols = []jitconv.Symbols{{Path: symbols, PID: 7}}
		var out bytes.Buffer
		_, err := jitconv.Profile(t.Context(), fromBytes(recording.Bytes()), jitconv.Output{Writer: &out}, options)
		Check(t, err)
		p, err := pprof.ParseData(out.Bytes())
		Check(t, err)
		lines := map[string]int64{}
		for _, s := range p.Sample {
			lines[s.Location[0].Line[0].Function.Name] = s.Location[0].Line[0].Line
		}
		Equal(t, symbols, lines, map[string]int64{
			"JS:*f0 /a.js:1:1": 0, "JS:~slow /a.js:5:1": 0, "JS:^quick /a.js:7:1": 0, "JS:*f1 /a.js:1:1": 3,
		})
	}
}
