package perfdata

import (
	"context"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// Record types. Those below firstUserRecord come from the kernel.
const (
	RecordMmap          = 1
	recordLost          = 2
	RecordComm          = 3
	RecordExit          = 4
	recordThrottle      = 5
	RecordFork          = 7
	RecordSample        = 9
	RecordMmap2         = 10
	recordLostSamples   = 13
	RecordKernelSymbol  = 17
	RecordDeferredChain = 22

	firstUserRecord     = 64
	recordAttr          = 64
	recordTracingData   = 66
	recordBuildID       = 67
	recordFinishedRound = 68
	recordAuxTraceInfo  = 70
	recordAuxTrace      = 71
	RecordTimeConv      = 79
	recordFeature       = 80
	recordCompressed    = 81
	recordCompressed2   = 83
)

// A Mode is that of the processor.
type Mode uint8

// The modes that a record can come from.
const (
	ModeKernel = 1
	ModeUser   = 2
	modeMask   = 7
)

const recordHeaderSize = 8

// A Record is one record of a recording.
type Record struct {
	Type   uint32
	Offset int
	// Data is the whole record, header included.
	Data []byte
	// Time is 0 for a record that has none.
	Time uint64

	event *Event
}

func (r *Record) misc() uint16 { return u16(r.Data, 4) }

// Mode returns the processor mode that r came from.
func (r *Record) Mode() Mode { return Mode(r.misc() & modeMask) }

// Event returns the event that has caused a record from the kernel.
func (r *Record) Event() *Event { return r.event }

func (r *Record) body() cursor { return cursor{rest: r.Data[recordHeaderSize:]} }

// frame returns the record at offset, if data holds all of it.
func frame(data []byte, offset int) (r Record, whole bool) {
	whole = r.frame(data, offset)
	return r, whole
}

// frame works in place: copying a Record costs as much as decoding it.
func (r *Record) frame(data []byte, offset int) bool {
	rest := data[offset:]
	if len(rest) < recordHeaderSize {
		return false
	}
	kind, size := u32(rest, 0), int(u16(rest, 6))
	if kind == recordTracingData && size >= 12 && size <= 16 && len(rest) >= 12 {
		size += int(u32(rest, 8)) // its data follows it, except in simpleperf's
	}
	if size < recordHeaderSize || size > len(rest) {
		return false
	}
	r.Type, r.Offset, r.Data, r.Time, r.event = kind, offset, rest[:size], 0, nil
	return true
}

// At reads the record at an offset that [File.Walk] has given into r.
func (f *File) At(r *Record, offset int) bool {
	whole := f.Parse(r, f.Content.Data[offset:f.end])
	r.Offset = offset
	return whole
}

// Walk visits the whole records in file order. The record is reused.
func (f *File) Walk(ctx context.Context, visit func(*Record) error) error {
	err := f.walk(ctx, f.Content.Scan(0).Passed, visit)
	f.walked = true
	return err
}

// walk changes nothing in f once that has been walked.
func (f *File) walk(ctx context.Context, passed func(offset int), visit func(*Record) error) error {
	const checkEvery = 1 << 20
	var r Record
	for offset, nextCheck := f.start, 0; offset < f.end; offset += len(r.Data) {
		if offset >= nextCheck {
			if err := ctx.Err(); err != nil {
				return err
			}
			passed(offset)
			nextCheck = offset + checkEvery
		}
		if !f.At(&r, offset) {
			if f.walked {
				return diag.InFile(f.Content.Name, diag.Errorf(diag.ErrChanged, "the file changed while it was read"))
			}
			f.Warnings.Add(diag.KindCutShort, diag.At(offset),
				fmt.Sprintf("the recording's last %d bytes are no whole records, and are left out", f.end-offset))
			f.end = offset
			break
		}
		if r.Type >= firstUserRecord {
			if err := f.check(r); err != nil {
				return diag.InFile(f.Content.Name, diag.AtOffset(offset, err))
			}
			if isHeaderRecord(r.Type) {
				continue
			}
		}
		if err := visit(&r); err != nil {
			return err
		}
	}
	return nil
}

// check refuses or absorbs a record that perf itself wrote, the first time it is seen.
func (f *File) check(r Record) error {
	switch {
	case r.Type == recordAuxTraceInfo || r.Type == recordAuxTrace:
		return errTrace
	case r.Type == recordCompressed || r.Type == recordCompressed2:
		return diag.Errorf(diag.ErrDamaged, "it has compressed records, but its header does not say so")
	case f.walked:
		return nil
	}
	return f.absorb(r)
}
