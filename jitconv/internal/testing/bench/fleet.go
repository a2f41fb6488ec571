package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
)

// fleetRows compares one command for 200 recordings with a shell loop over them, and with one for 2,000.
func fleetRows(b bench) (rows []row, err error) {
	const few, many = 200, 2000
	for host := range many {
		dir := filepath.Join("hosts", fmt.Sprint(host/few), fmt.Sprint("web", host))
		err = errors.Join(err, b.writeHost(dir, host))
	}
	// The loop does less: it does not merge its profiles.
	loop := func(args string, outputs ...string) job {
		script := `for dir in hosts/0/*; do "$0" ` + args + ` || exit; done`
		return job{label: "a shell loop", commands: [][]string{{"sh", "-c", script, b.jitconv}}, outputs: outputs}
	}
	own := func(label, args string, outputs ...string) job {
		j := b.own(label, args, outputs...)
		j.isNew = true
		return j
	}
	profile := own("pprof, 200 recordings", "pprof hosts/0", "perf.pb.gz")
	return []row{
		{profile, loop("pprof $dir -o $dir/perf.pb.gz", "hosts/0/*/perf.pb.gz")},
		{own("pprof, 2,000 recordings", "pprof hosts", "perf.pb.gz"), profile},
		{
			own("inject, 200 recordings", "inject hosts/0 -o out", "out", ".debug"),
			loop("inject $dir -o $dir/perf.jit.data", "hosts/0/*/perf.jit.data*", ".debug"),
		},
	}, err
}

// writeHost writes a second of a server. Every host has the same pid and the same 4,000 stacks to
// draw from, and has its code and its binary at addresses of its own.
func (b bench) writeHost(dir string, host int) error {
	const functions, stacks, samples, depth, hostnameFeature = 300, 4000, 1000, 12, 3
	random := rand.New(rand.NewPCG(uint64(host), 1))
	binary, slots := 0x5500_0000_0000+uint64(host)<<24, random.Perm(functions)
	addressOf := func(function int) uint64 { return heapBase + uint64(slots[function])*slotSize }

	d := dumptest.NewJitdump(serverPID)
	for f := range functions {
		d.Load(dumptest.Second, addressOf(f), 4*cell, fmt.Sprintf("JS:*handler%d /app/lib/server.js:%[1]d:1", f))
	}
	r := dumptest.NewRecording()
	r.Text(hostnameFeature, fmt.Sprint("web", host))
	r.Map(0, serverPID, binary, 1<<24, "/usr/bin/server")
	r.Map(0, serverPID, heapBase-4096, 4096, "/"+serverDump)
	r.Map(0, serverPID, heapBase, functions*slotSize, "//anon")
	for n := range uint64(samples) {
		shape := rand.New(rand.NewPCG(random.Uint64N(stacks), 2))
		var stack []uint64
		for range depth {
			stack = append(stack, addressOf(shape.IntN(functions))+cell)
		}
		r.Sample(2*dumptest.Second+n*dumptest.Second/samples, serverPID, append(stack, binary+cell)...)
	}
	return errors.Join(
		b.write(filepath.Join(dir, serverDump), d.Data),
		b.write(filepath.Join(dir, "perf.data"), r.Bytes()))
}
