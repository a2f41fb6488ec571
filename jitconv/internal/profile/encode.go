package profile

import (
	"bufio"
	"encoding/binary"
	"io"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// The numbers of the fields in profile.proto that a recording's profile has.
const (
	profileSampleType, profileSample, profileMapping, profileLocation, profileFunction = 1, 2, 3, 4, 5
	profileString, profileTime, profileDuration, profilePeriodType, profileDefaultType = 6, 9, 10, 11, 14

	sampleLocations, sampleValues, sampleLabel = 1, 2, 3
	labelKey, labelNumber                      = 1, 3
	locationLine                               = 4
)

// An encoder streams a profile, so that its encoding is never in memory whole.
type encoder struct {
	out     *bufio.Writer
	strings map[string]uint64
	// message and inner are the message in the making, and one within it.
	message, inner []byte
}

// encodeRecording writes p with the given samples, as pprof reads it.
func encodeRecording(w io.Writer, p *pprof.Profile, all *samples) error {
	e := &encoder{out: bufio.NewWriterSize(w, 64<<10), strings: make(map[string]uint64, 2*len(p.Function))}
	e.index("")
	for _, t := range p.SampleType {
		e.emit(profileSampleType, e.fields(e.index(t.Type), e.index(t.Unit)))
	}
	e.emit(profilePeriodType, e.fields(e.index(p.PeriodType.Type), e.index(p.PeriodType.Unit)))
	e.message = appendNumber(e.message[:0], profileDefaultType, e.index(p.DefaultSampleType))
	e.out.Write(appendNumber(appendNumber(e.message, profileTime, uint64(p.TimeNanos)), profileDuration, uint64(p.DurationNanos)))
	for _, m := range p.Mapping {
		e.emit(profileMapping, e.fields(m.ID, m.Start, m.Limit, m.Offset, e.index(m.File), e.index(m.BuildID),
			flag(m.HasFunctions), flag(m.HasFilenames), flag(m.HasLineNumbers), flag(m.HasInlineFrames)))
	}
	for _, f := range p.Function {
		e.emit(profileFunction, e.fields(f.ID, e.index(f.Name), e.index(f.SystemName), e.index(f.Filename), uint64(f.StartLine)))
	}
	for _, l := range p.Location {
		e.location(l)
	}
	e.samples(all)
	return e.out.Flush()
}

func (e *encoder) location(l *pprof.Location) {
	var mapping uint64
	if l.Mapping != nil {
		mapping = l.Mapping.ID
	}
	message := e.fields(l.ID, mapping, l.Address)
	for _, line := range l.Line {
		e.inner = appendFields(e.inner[:0], line.Function.ID, uint64(line.Line), uint64(line.Column))
		message = appendBytes(message, locationLine, e.inner)
	}
	e.emit(profileLocation, message)
}

func (e *encoder) samples(all *samples) {
	labels := make([][]byte, len(all.threads))
	for i, who := range all.threads {
		for _, label := range [][]byte{
			appendFields(nil, e.index("comm"), e.index(diag.Escape(who.comm))),
			appendNumber(appendNumber(nil, labelKey, e.index("pid")), labelNumber, uint64(who.pid)),
			appendNumber(appendNumber(nil, labelKey, e.index("tid")), labelNumber, uint64(who.tid)),
		} {
			labels[i] = appendBytes(labels[i], sampleLabel, label)
		}
	}
	for i := range all.keys {
		who, ids, values := all.stack(i, e.inner)
		message := appendBytes(e.message[:0], sampleLocations, ids)
		e.inner = ids[:0]
		for _, value := range values {
			e.inner = binary.AppendUvarint(e.inner, uint64(value))
		}
		e.emit(profileSample, append(appendBytes(message, sampleValues, e.inner), labels[who]...))
	}
}

// index returns the number of a string, and writes it at its first use.
func (e *encoder) index(s string) uint64 {
	number, known := e.strings[s]
	if !known {
		number = uint64(len(e.strings))
		e.strings[s] = number
		e.out.Write(appendHead(e.out.AvailableBuffer(), profileString, len(s)))
		e.out.WriteString(s)
	}
	return number
}

// fields starts a message whose fields are numbered from 1.
func (e *encoder) fields(values ...uint64) []byte { return appendFields(e.message[:0], values...) }

// emit writes a message. A failure shows when the output is flushed.
func (e *encoder) emit(field int, message []byte) {
	e.out.Write(appendHead(e.out.AvailableBuffer(), field, len(message)))
	e.out.Write(message)
	e.message = message
}

func appendFields(b []byte, values ...uint64) []byte {
	for i, value := range values {
		b = appendNumber(b, i+1, value)
	}
	return b
}

func appendNumber(b []byte, field int, value uint64) []byte {
	if value == 0 {
		return b
	}
	return binary.AppendUvarint(append(b, byte(field<<3)), value)
}

func appendHead(b []byte, field, length int) []byte {
	const delimited = 2
	return binary.AppendUvarint(append(b, byte(field<<3|delimited)), uint64(length))
}

func appendBytes(b []byte, field int, content []byte) []byte {
	return append(appendHead(b, field, len(content)), content...)
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
