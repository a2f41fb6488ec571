// Package livetest captures the memory that a reader's walk has read in a real runtime, and replays that
// walk with only Go. It serves any [live.Runtime].
//
// To test a reader:
//
//  1. Write a small program whose stack is known from its source. The program prints a line once it has
//     warmed up, and then keeps one thread busy for ever.
//  2. Call [Record] in a test. That test is skipped unless "go test" has the flag -capture. Commit the
//     file, and say in a README beside the file which build of the runtime has made it.
//  3. In other tests, [Load] the file, call [Capture.Replay], and compare each [Stack] with the source.
//  4. Call [Fuzz] in a fuzz target.
//
// A capture holds only the pages that the reader asked for at the time. All other addresses cannot be
// read, so a reader that comes to need more pages needs new captures. Scans of a [live.Scanner] are not captured.
package livetest

import (
	"bytes"
	"encoding/gob"
	"os"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/live"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A Capture is some samples of one process, with all that is needed to walk them again.
type Capture struct {
	// Machine is the processor's name in the package arch.
	Machine string
	// Thread is the id of the thread that was sampled.
	Thread int
	// Symbols, Base and Untabled are as in [live.Process].
	Symbols  live.Symbols
	Base     uint64
	Untabled interval.Range
	// Code holds the mappings of generated code and of the runtime's binary, each with the place of its start.
	Code []interval.Entry[live.Place]
	// Samples is in order of time. The first sample also has the pages that Learn and Attach have read.
	Samples []*Sample
}

func (c *Capture) locate(addr uint64) (place live.Place) {
	for _, m := range c.Code {
		if !m.Contains(addr) {
			continue
		}
		if place = m.Value; !place.IsGenerated {
			place.InBinary += addr - m.Lo
		}
	}
	return place
}

// A Sample is a thread at one moment.
type Sample struct {
	Registers Registers
	// Stack holds the bytes from the stack pointer on.
	Stack []byte
	// Pages holds, by address, the pages that are new or have changed since earlier samples.
	Pages map[uint64][]byte
	// Steps stands in for the unwind rules of the binaries, which a replay does not have.
	Steps []Step
}

// Registers holds the values of the registers that are known.
type Registers map[arch.Register]uint64

// A Step leads from a native frame to its caller.
type Step struct {
	// PC and SP identify the frame. Binary is the base name of its file.
	PC, SP           uint64
	Function, Binary string
	// Caller and Interrupted are the cursor's state after the step, and End is the step's result.
	Caller      Registers
	Interrupted bool
	End         unwind.End
}

func registersOf(c *unwind.Cursor) Registers {
	known := Registers{}
	for register := range arch.Register(arch.Registers) {
		if value, isKnown := c.Get(register); isKnown {
			known[register] = value
		}
	}
	return known
}

func (r Registers) copyTo(c *unwind.Cursor) {
	c.Registers = unwind.Registers{}
	for register, value := range r {
		c.Set(register, value)
	}
}

// Load reads a file that [Record] has written.
func Load(t testing.TB, path string) *Capture {
	t.Helper()
	unpacker, err := zstd.NewReader(bytes.NewReader(testenv.ReadFile(t, path)))
	testenv.Check(t, err)
	defer unpacker.Close()
	c := new(Capture)
	testenv.Check(t, gob.NewDecoder(unpacker).Decode(c))
	return c
}

func (c *Capture) save(t testing.TB, path string) {
	var plain bytes.Buffer
	testenv.Check(t, gob.NewEncoder(&plain).Encode(c))
	packer, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(path, packer.EncodeAll(plain.Bytes(), nil), 0o644))
}
