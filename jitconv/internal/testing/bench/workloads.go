package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
)

const (
	heapBase = 0x7f00_0000_0000
	cell     = 32
	// cacheCells makes a code cache of 512 KiB.
	cacheCells = 16384
)

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// anywhereInCache returns a range of 32 to 224 bytes.
func anywhereInCache(random *rand.Rand) (addr, size uint64) {
	return heapBase + cell*random.Uint64N(cacheCells), cell * (1 + random.Uint64N(7))
}

func churningJitdump(loads int) []byte {
	d, random := dumptest.NewJitdump(1), newRandom()
	for i := range loads {
		addr, size := anywhereInCache(random)
		d.Load(dumptest.Second+uint64(i)*10_000, addr, size, fmt.Sprintf("JS:*f%d /app/a.js:1:1", i))
	}
	return d.Data
}

func crowdedMap(lines int) (text []byte) {
	random := newRandom()
	for i := range lines {
		addr, size := anywhereInCache(random)
		text = fmt.Appendf(text, "%x %x JS:*f%d /app/a.js:1:1\n", addr, size, i)
	}
	return text
}

// A server is a process that logs as V8 does, 1 KB a function, into a code cache
// of 8 MiB. Its recording covers the last of its loads, on two processors.
type server struct {
	loads, recordedLoads, samples, seconds uint64
}

const (
	serverPID   = 4242
	serverDump  = "jit-4242.dump"
	serverSlots = 8192
	slotSize    = 1024
)

func (s server) write(dir string) error {
	return errors.Join(
		writeFile(filepath.Join(dir, serverDump), s.writeDump),
		writeFile(filepath.Join(dir, "perf.data"), s.writeRecording))
}

func writeFile(path string, fill func(*os.File) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Close())
}

// drain moves a builder's bytes to f, so that no file is held in memory.
func drain(f *os.File, b *dumptest.Buffer) error {
	_, err := f.Write(b.Data)
	b.Data = b.Data[:0]
	return err
}

func (s server) timeOfLoad(i uint64) uint64 {
	return dumptest.Second + i*(s.seconds*dumptest.Second/s.recordedLoads)
}

// addressOfLoad strides through the slots, so that each is reused in its turn.
func addressOfLoad(i uint64) uint64 { return heapBase + i*2731%serverSlots*slotSize }

func (s server) writeDump(f *os.File) error {
	d, code := dumptest.NewJitdump(serverPID), dumptest.Code("", slotSize)
	_, header := dumptest.EHFrame(0)
	rows := make([]dumptest.Row, 8)
	for i := range s.loads {
		time, addr, size := s.timeOfLoad(i), addressOfLoad(i), 256+i*37%512
		for k := range rows {
			rows[k] = dumptest.Row{Addr: addr + 0x40 + uint64(k)*cell, Line: uint32(k + 1), File: "/app/lib/server.js"}
		}
		d.Lines(time, addr, rows...)
		d.Unwind(time, header, len(header))
		d.LoadCode(time, addr, size, fmt.Sprintf("JS:*handler%d /app/lib/server.js:1:1", i), code[:size])
		if i%1024 == 0 {
			if err := drain(f, &d.Buffer); err != nil {
				return err
			}
		}
	}
	return drain(f, &d.Buffer)
}

// writeRecording gives each sample 8 frames in recent code, and 11 in a binary.
func (s server) writeRecording(f *os.File) error {
	const binary, jitFrames, nativeFrames, round = 0x40_0000, 8, 11, 2000
	r, random := dumptest.NewRecording(), newRandom()
	header, err := f.Write(r.Header(0))
	if err != nil {
		return err
	}
	r.Map(0, serverPID, binary, 1<<24, "/usr/bin/server")
	r.Map(0, serverPID, heapBase-4096, 4096, "/"+serverDump)
	r.Map(0, serverPID, heapBase, serverSlots*slotSize, "//anon")

	first := s.loads - s.recordedLoads
	var stack []uint64
	for n := range s.samples {
		// Each round holds one processor's samples, and then the other's.
		i := n - n%round + n%(round/2)*2 + n%round/(round/2)
		newest := first + i*s.recordedLoads/s.samples
		stack = stack[:0]
		for depth := range uint64(jitFrames) {
			stack = append(stack, addressOfLoad(newest-random.Uint64N(min(newest+1, 16+depth*8)))+cell*random.Uint64N(8-depth))
		}
		for depth := range uint64(nativeFrames) {
			stack = append(stack, binary+depth<<16+random.Uint64N(4)*cell)
		}
		r.Sample(s.timeOfLoad(first)+i*(s.seconds*dumptest.Second/s.samples)+1, serverPID, stack...)
		if n%round == round-1 || n == s.samples-1 {
			r.Round()
			if err := drain(f, &r.Buffer); err != nil {
				return err
			}
		}
	}
	info, err := f.Stat()
	if err == nil {
		_, err = f.WriteAt(r.Header(int(info.Size())-header), 0)
	}
	return err
}
