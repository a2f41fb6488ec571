package dumptest

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// A Recording builds a perf.data file of cpu-clock samples with call chains, as
// perf record -g writes it. Data holds the records alone.
type Recording struct {
	Buffer
	// DefaultClock stands for a recording without -k mono.
	DefaultClock bool
	// StackDumps stands for --call-graph dwarf: callers are words on a stack.
	StackDumps bool
	// Registers is the mask of the user registers in each sample.
	Registers uint64
	// AttrSize is the size of the event's attribute.
	AttrSize int
	// Features holds header sections by their bit.
	Features map[int][]byte
}

// Period is the period of every sample, in nanoseconds.
const Period = 250_000

// NewRecording starts a recording on the monotonic clock.
func NewRecording() *Recording {
	return &Recording{Buffer: Buffer{Order: binary.NativeEndian}, AttrSize: 128}
}

// Add adds a record of any type from user space.
func (r *Recording) Add(kind uint32, misc uint16, fields ...uint64) {
	r.add(kind, misc, func() { r.u64(fields...) })
}

func (r *Recording) add(kind uint32, misc uint16, body func()) {
	const user = 2
	start := len(r.Data)
	r.u32(kind)
	r.Data = append(r.Order.AppendUint16(r.Data, misc|user), 0, 0)
	body()
	r.Order.PutUint16(r.Data[start+6:], uint16(len(r.Data)-start))
}

// sideband adds a record that ends with its task and time.
func (r *Recording) sideband(kind uint32, misc uint16, time uint64, pid uint32, body func()) {
	r.add(kind, misc, func() {
		start := len(r.Data)
		body()
		r.pad(start, 8)
		r.u32(pid, pid)
		r.u64(time)
	})
}

// Exec starts a program in pid.
func (r *Recording) Exec(time uint64, pid uint32, comm string) {
	r.sideband(3, 1<<13, time, pid, func() { r.u32(pid, pid); r.text(comm) })
}

// Rename gives the main thread of pid another name, as prctl does.
func (r *Recording) Rename(time uint64, pid uint32, comm string) {
	r.sideband(3, 0, time, pid, func() { r.u32(pid, pid); r.text(comm) })
}

// Fork starts pid as a copy of parent.
func (r *Recording) Fork(time uint64, pid, parent uint32) {
	r.sideband(7, 0, time, parent, func() { r.u32(pid, parent, pid, parent); r.u64(time) })
}

// Thread starts a thread with a name, gives it a sample, and ends it.
func (r *Recording) Thread(time uint64, pid, tid uint32, comm string, addr uint64) {
	r.sideband(7, 0, time, pid, func() { r.u32(pid, pid, tid, pid); r.u64(time) })
	r.sideband(3, 0, time, pid, func() { r.u32(pid, tid); r.text(comm) })
	start := len(r.Data)
	r.Sample(time, pid, addr)
	r.Order.PutUint32(r.Data[start+20:], tid)
	r.sideband(4, 0, time, pid, func() { r.u32(pid, 1, tid, 1); r.u64(time) })
}

// Exit ends pid.
func (r *Recording) Exit(time uint64, pid uint32) {
	r.sideband(4, 0, time, pid, func() { r.u32(pid, 1, pid, 1); r.u64(time) })
}

// Map maps executable memory. The path of anonymous memory is "//anon".
func (r *Recording) Map(time uint64, pid uint32, addr, size uint64, path string) {
	r.sideband(10, 0, time, pid, func() {
		r.u32(pid, pid)
		r.u64(addr, size, 0, 0, 0, 0)
		r.u32(5, 2)
		r.text(path)
	})
}

// Sample adds a sample with the given stack, innermost frame first.
func (r *Recording) Sample(time uint64, pid uint32, stack ...uint64) {
	r.SampleAt(time, pid, stack[0], stack...)
}

// SampleAt is Sample for a precise event, whose address may not start its stack.
func (r *Recording) SampleAt(time uint64, pid uint32, addr uint64, stack ...uint64) {
	const userContext = ^uint64(511)
	r.add(9, 0, func() {
		r.u64(addr)
		r.u32(pid, pid)
		if r.StackDumps {
			size := uint64(8 * len(stack))
			r.u64(time, Period, 0, size)
			r.u64(stack...)
			r.u64(size)
			return
		}
		r.u64(time, Period, uint64(1+len(stack)), userContext)
		r.u64(stack...)
	})
}

// SampleRegisters adds a sample with a value for each bit of Registers. It has either
// a call chain or, with StackDumps, the bytes of its stack.
func (r *Recording) SampleRegisters(time uint64, pid uint32, addr uint64, chain, registers []uint64, stack []byte) {
	abi := uint64(2)
	if r.Registers == 0xffff { // ARM's
		abi = 1
	}
	r.add(9, 0, func() {
		r.u64(addr)
		r.u32(pid, pid)
		r.u64(time, Period, uint64(len(chain)))
		r.u64(chain...)
		r.u64(abi)
		r.u64(registers...)
		if r.StackDumps {
			r.u64(uint64(len(stack)))
			r.Data = append(r.Data, stack...)
			r.u64(uint64(len(stack)))
		}
	})
}

// Text makes a string one of the header's sections.
func (r *Recording) Text(feature int, text string) {
	b := Buffer{Order: r.Order}
	b.u32(uint32(len(text) + 1))
	b.text(text)
	if r.Features == nil {
		r.Features = map[int][]byte{}
	}
	r.Features[feature] = b.Data
}

// Round ends a round.
func (r *Recording) Round() { r.Add(68, 0) }

// CycleClock says that the time is zero plus half the cycle count.
func (r *Recording) CycleClock(zero uint64) { r.Add(79, 0, 1, 1, zero) }

// Header returns what comes before records of the given total size.
func (r *Recording) Header(dataSize int) []byte {
	const (
		headerSize         = 104
		software, cpuClock = 1, 0
		fields             = 1<<0 | 1<<1 | 1<<2 | 1<<5 | 1<<8 // address, task, time, call chain, period
		sampleIDAll        = 1 << 18
		useClock           = 1 << 25
	)
	b, stride := Buffer{Order: r.Order}, uint64(r.AttrSize+16)
	b.u64(0x32454c4946524550, headerSize, stride, headerSize, stride, headerSize+stride, uint64(dataSize), 0, 0)
	var features [4]uint64
	for bit := range r.Features {
		features[bit/64] |= 1 << (bit % 64)
	}
	b.u64(features[:]...)
	b.u32(software, uint32(r.AttrSize))
	b.u64(cpuClock, Period, fields, 0, sampleIDAll)
	b.Data = append(b.Data, make([]byte, headerSize+int(stride)-len(b.Data))...)
	attr := b.Data[headerSize:]
	if r.StackDumps {
		r.Order.PutUint64(attr[24:], fields|1<<13)
	}
	if r.Registers != 0 {
		r.Order.PutUint64(attr[24:], r.Order.Uint64(attr[24:])|1<<12)
		r.Order.PutUint64(attr[80:], r.Registers)
	}
	if !r.DefaultClock {
		r.Order.PutUint64(attr[40:], sampleIDAll|useClock)
		r.Order.PutUint32(attr[92:], 1)
	}
	return b.Data
}

// Bytes returns the whole file.
func (r *Recording) Bytes() []byte {
	b := Buffer{Data: slices.Concat(r.Header(len(r.Data)), r.Data), Order: r.Order}
	var sections []byte
	sectionsAt := len(b.Data) + 16*len(r.Features)
	for bit := range 256 {
		if content, present := r.Features[bit]; present {
			b.u64(uint64(sectionsAt+len(sections)), uint64(len(content)))
			sections = append(sections, content...)
		}
	}
	return append(b.Data, sections...)
}

// Piped returns the whole recording as perf record writes it to a pipe.
func (r *Recording) Piped() []byte {
	header := r.Header(0)
	piped := Recording{Buffer: Buffer{Data: header[:8:8], Order: r.Order}}
	piped.u64(16)
	piped.add(64, 0, func() { piped.Data = append(piped.Data, header[104:][:r.AttrSize]...) })
	return append(piped.Data, r.Data...)
}

// Compressed returns r as perf record -z writes it: one zstd stream that is never
// ended, in records that each hold the given number of its plain bytes.
func (r *Recording) Compressed(chunk int) *Recording {
	compressed := *r
	compressed.Data, compressed.Features = nil, map[int][]byte{27: make([]byte, 20)}
	var piece bytes.Buffer
	stream, _ := zstd.NewWriter(&piece, zstd.WithEncoderConcurrency(1)) // neither the options nor a Buffer can fail
	for plain := range slices.Chunk(r.Data, chunk) {
		stream.Write(plain)
		stream.Flush()
		compressed.add(81, 0, func() { compressed.Data = append(compressed.Data, piece.Next(piece.Len())...) })
	}
	return &compressed
}

// BuildID makes a file's id of 20 bytes the only one that the header lists.
func (r *Recording) BuildID(path string, id []byte) {
	table := Recording{Buffer: Buffer{Order: r.Order}}
	table.add(0, 0, func() {
		table.u32(0xffffffff)
		table.Data = append(append(table.Data, id...), 0, 0, 0, 0)
		table.text(path)
	})
	r.Features = map[int][]byte{2: table.Data}
}
