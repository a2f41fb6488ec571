// Package export writes a profile in other tools' formats, one file for each.
package export

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// The numbers of the fields in profile.proto. Those of the other messages count from 1.
const (
	profileSampleType, profileSample, profileMapping, profileLocation, profileFunction = 1, 2, 3, 4, 5
	profileString, profileDropFrames, profileKeepFrames, profileTime, profileDuration  = 6, 7, 8, 9, 10
	profilePeriodType, profilePeriod, profileComment, profileShown, profileDocURL      = 11, 12, 13, 14, 15

	sampleLocations, sampleValues, sampleLabel = 1, 2, 3
	locationLine, locationIsFolded             = 4, 5
)

// Pprof writes a profile as pprof's files have it.
func Pprof(w io.Writer, p *profile.Profile) error {
	buffered := bufio.NewWriterSize(w, bufferSize)
	compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	behind := bulk.NewWriter(compressed)
	return cmp.Or(UncompressedPprof(behind, p), behind.Flush(), compressed.Close(), buffered.Flush())
}

// UncompressedPprof writes the content of such a file, which pprof reads too.
func UncompressedPprof(w io.Writer, p *profile.Profile) error {
	expected := len(p.Frames) / 4 // functions, so that their maps rarely grow
	e := &encoder{
		out: bufio.NewWriterSize(w, bufferSize), profile: p, mappings: map[*profile.Mapping]uint64{},
		strings: make(map[string]uint64, expected), functions: make(map[[4]uint64]uint64, expected),
		latest: make(map[*profile.Function]writtenLine, expected),
	}
	e.index("")
	e.header()
	for _, m := range p.Mappings {
		e.mapping(m)
	}
	for i := range p.Frames {
		e.location(uint64(i+1), &p.Frames[i])
	}
	if p.Labelled == nil {
		e.samples(p.Threads, p.Samples.WithoutTimes())
	} else if err := p.Labelled(e.samples); err != nil {
		return err
	}
	return e.out.Flush()
}

const bufferSize = 64 << 10

// An encoder streams a profile, so that its encoding is never in memory whole.
type encoder struct {
	out     *bufio.Writer
	profile *profile.Profile

	// These hold the numbers of what has been written. functions is by their fields.
	strings   map[string]uint64
	mappings  map[*profile.Mapping]uint64
	functions map[[4]uint64]uint64
	// latest holds each function's last line, since the next is nearly always in the same file.
	latest map[*profile.Function]writtenLine

	// message and inner are the message in the making, and a part of it.
	message, inner []byte
}

type writtenLine struct {
	file     string
	start    int32
	function uint64
}

func (e *encoder) header() {
	h := &e.profile.Header
	for _, v := range h.Values {
		e.emit(profileSampleType, e.fields(e.index(v.Name), e.index(v.Unit)))
	}
	if h.PeriodType != (profile.Value{}) {
		e.emit(profilePeriodType, e.fields(e.index(h.PeriodType.Name), e.index(h.PeriodType.Unit)))
	}
	for _, comment := range h.Comments {
		e.emit(profileComment, binary.AppendUvarint(nil, e.index(comment)))
	}
	e.number(profileDropFrames, e.index(h.DropFrames))
	e.number(profileKeepFrames, e.index(h.KeepFrames))
	e.number(profileTime, uint64(h.Start))
	e.number(profileDuration, uint64(h.Duration))
	e.number(profilePeriod, uint64(h.Period))
	e.number(profileShown, e.index(h.Shown))
	e.number(profileDocURL, e.index(h.DocURL))
}

func (e *encoder) mapping(m *profile.Mapping) {
	id := uint64(len(e.mappings) + 1)
	e.mappings[m] = id
	e.emit(profileMapping, e.fields(id, m.Start, m.Limit, m.Offset, e.index(m.File), e.index(m.BuildID),
		flag(m.HasFunctions), flag(m.HasFiles), flag(m.HasLines), flag(m.HasInlined)))
}

func (e *encoder) location(id uint64, f *profile.Frame) {
	lines := e.inner[:0]
	for i := range f.Lines {
		line := &f.Lines[i]
		function := e.function(line)
		lines = appendBytes(lines, locationLine, e.fields(function, uint64(line.Line), uint64(line.Column)))
	}
	e.inner = lines
	message := append(e.fields(id, e.mappings[f.Mapping], f.Address), lines...)
	e.emit(profileLocation, appendNumber(message, locationIsFolded, flag(f.Folded)))
}

// function returns the id of a line's function, and writes that at its first use.
// Versions that are spelled alike become one.
func (e *encoder) function(line *profile.Line) uint64 {
	last := e.latest[line.Function]
	if last.function != 0 && last.file == line.File && last.start == line.Start {
		return last.function
	}
	name := e.profile.NameOf(line.Function)
	fields := [...]uint64{e.index(name.Shown), e.index(name.System), e.index(line.File), uint64(line.Start)}
	id := e.functions[fields]
	if id == 0 {
		id = uint64(len(e.functions) + 1)
		e.functions[fields] = id
		e.emit(profileFunction, e.fields(id, fields[0], fields[1], fields[2], fields[3]))
	}
	e.latest[line.Function] = writtenLine{line.File, line.Start, id}
	return id
}

func (e *encoder) samples(threads []profile.Thread, samples *profile.Samples) {
	labels := make([][]byte, len(threads))
	for i, thread := range threads {
		for _, l := range thread.Labels {
			label := e.fields(e.index(l.Key), e.index(l.Text), uint64(l.Number), e.index(l.Unit))
			labels[i] = appendBytes(labels[i], sampleLabel, label)
		}
	}
	for i, sample := range samples.List {
		e.inner = e.inner[:0]
		for _, value := range samples.Values(i) {
			e.inner = binary.AppendUvarint(e.inner, uint64(value))
		}
		stack := e.profile.Stacks.Packed(sample.Stack)
		message := append(appendHead(e.message[:0], sampleLocations, len(stack)), stack...)
		message = appendBytes(message, sampleValues, e.inner)
		e.emit(profileSample, append(message, labels[sample.Thread]...))
	}
}

// number writes a field of the profile itself.
func (e *encoder) number(field int, value uint64) {
	e.out.Write(appendNumber(e.out.AvailableBuffer(), field, value))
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
func (e *encoder) fields(values ...uint64) []byte {
	message := e.message[:0]
	for i, value := range values {
		message = appendNumber(message, i+1, value)
	}
	return message
}

// emit writes a message. A failure shows when the output is flushed.
func (e *encoder) emit(field int, message []byte) {
	e.out.Write(appendHead(e.out.AvailableBuffer(), field, len(message)))
	e.out.Write(message)
	e.message = message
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
