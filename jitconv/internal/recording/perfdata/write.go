package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// A Writer writes a recording with a given header. A file gets file mode
// and a stream pipe mode, wherever that came from: perf reads those everywhere.
type Writer struct {
	header *Header
	out    Output
	buffer []byte
	// start and end are the offsets of the records in out.
	start, end int64
	// attrs holds the attribute of each event, as it will be written.
	attrs       [][]byte
	dropsStacks bool
	sample      []byte
	// isSealed is set once the file has had all its sections.
	keepsWhole, isSealed bool
}

// An Output is what a recording is written to.
type Output interface {
	io.WriterAt
	// IsStream reports whether it is a pipe, whose header goes to Prepend.
	IsStream() bool
	Prepend(header []byte)
}

const bufferSize = 256 << 10

// NewWriter starts a recording. The header of another is only complete once that has been walked.
func NewWriter(out Output, header *Header) *Writer {
	w := &Writer{header: header, out: out, buffer: make([]byte, 0, bufferSize)}
	for _, e := range header.Events {
		w.attrs = append(w.attrs, portable(e.raw, header.piped && !out.IsStream()))
	}
	if !out.IsStream() {
		w.start = int64(len(w.fileHeader(true)))
		w.end = w.start
	}
	return w
}

// portable returns a copy of an attribute. perf accepts one that is larger than its
// own in a pipe, but not in a file, so on that way it loses the fields that are unset.
func portable(attr []byte, fromPipeToFile bool) []byte {
	const sizeAt, sizeInPerf6 = 4, 128
	attr = bytes.Clone(attr)
	if used := max(sizeInPerf6, (len(bytes.TrimRight(attr, "\x00"))+7)&^7); fromPipeToFile && used < len(attr) {
		attr = attr[:used]
		order.PutUint32(attr[sizeAt:], uint32(used))
	}
	return attr
}

// Write adds a record.
func (w *Writer) Write(record []byte) error {
	if len(w.buffer)+len(record) > bufferSize {
		if err := w.Flush(); err != nil {
			return err
		}
	}
	w.buffer = append(w.buffer, record...)
	return nil
}

// Map adds an MMAP2 record at the given time, in the thread and with the layout
// of sample s.
func (w *Writer) Map(m *Mapping, s *Sample, time uint64) Mention {
	origin := s.Origin()
	origin.Time = time
	var pathAt int
	w.buffer, pathAt = s.Event.appendMapping(w.buffer, m, ModeUser, origin, PathRoom)
	return Mention(w.end) + Mention(pathAt)
}

// MapAt adds an MMAP2 record of the first event.
func (w *Writer) MapAt(m *Mapping, o Origin) {
	o.id = 0 // readers take a record without an id for the first event's
	w.buffer, _ = w.header.Events[0].appendMapping(w.buffer, m, ModeUser, o, 0)
}

// A Mention is where a path has been written.
type Mention int64

// PathRoom is how much longer than at first the path of a mapping may become.
const PathRoom = 16

// Rename changes a path that has been written.
func (w *Writer) Rename(mentions []Mention, path string) error {
	err := w.Flush()
	for i := 0; i < len(mentions) && err == nil; i++ {
		_, err = w.out.WriteAt([]byte(path), int64(mentions[i]))
	}
	return err
}

// Finish writes the header, with the given entries in its table of build ids.
func (w *Writer) Finish(binaries []BuildID) error {
	if err := w.Flush(); err != nil {
		return err
	}
	replaced := map[string]bool{}
	var table []byte
	for _, entry := range binaries {
		replaced[entry.Path] = true
	}
	for _, r := range w.header.buildIDRecords() {
		if !replaced[cString(r.Data[buildIDPathAt:])] {
			table = append(table, r.Data...)
		}
	}
	for _, entry := range binaries {
		table = appendBuildID(table, entry)
	}
	if table != nil {
		w.header.features[featureBuildID] = table
	}

	if w.out.IsStream() {
		w.out.Prepend(w.pipeHeader())
		return nil
	}
	return w.seal()
}

// seal makes a file whole, up to the records that have been flushed.
func (w *Writer) seal() error {
	if _, err := w.out.WriteAt(w.fileFeatures(), w.end); err != nil {
		return err
	}
	_, err := w.out.WriteAt(w.fileHeader(true), 0)
	w.isSealed = err == nil
	return err
}

// KeepWhole has the file be a whole recording from now on, apart from the moments in which
// it grows. Even then it only lacks the sections that follow its records.
func (w *Writer) KeepWhole() error {
	w.keepsWhole = true
	return w.seal()
}

// Flush writes the records so far.
func (w *Writer) Flush() error {
	if len(w.buffer) == 0 {
		return nil
	}
	if w.isSealed { // its sections are about to be written over
		if _, err := w.out.WriteAt(w.fileHeader(false), 0); err != nil {
			return err
		}
	}
	before := w.end
	_, err := w.out.WriteAt(w.buffer, w.end)
	w.end, w.buffer = w.end+int64(len(w.buffer)), w.buffer[:0]
	if err == nil && w.keepsWhole {
		err = w.seal()
	}
	if err != nil && w.keepsWhole { // there was room for the sections where they were
		w.end = before
		_ = w.seal()
	}
	return err
}

func appendSection(b []byte, offset, size int64) []byte {
	return order.AppendUint64(order.AppendUint64(b, uint64(offset)), uint64(size))
}

// fileHeader returns all that comes before the records: header, ids, attributes.
func (w *Writer) fileHeader(withFeatures bool) []byte {
	var ids, attrs []byte
	attrSize := 0
	for _, attr := range w.attrs {
		attrSize = max(attrSize, len(attr))
	}
	for _, e := range w.header.Events {
		attrs = append(append(attrs, w.attrs[e.Index]...), make([]byte, attrSize-len(w.attrs[e.Index]))...)
		attrs = appendSection(attrs, int64(fileHeaderSize+len(ids)), int64(len(e.ids)))
		ids = append(ids, e.ids...)
	}

	b := order.AppendUint64(order.AppendUint64(nil, magicNumber), fileHeaderSize)
	b = order.AppendUint64(b, uint64(attrSize+sectionSize))
	b = appendSection(b, int64(fileHeaderSize+len(ids)), int64(len(attrs)))
	b = appendSection(b, w.start, w.end-w.start)
	b = appendSection(b, 0, 0) // event types, long unused
	var flags [maxFeatures / 64]uint64
	for feature, content := range w.header.features {
		if content != nil && withFeatures {
			flags[feature/64] |= 1 << (feature % 64)
		}
	}
	b, _ = binary.Append(b, order, flags[:]) // integers always encode
	return append(append(b, ids...), attrs...)
}

// fileFeatures returns all that comes after the records.
func (w *Writer) fileFeatures() []byte {
	contents := slices.DeleteFunc(slices.Clone(w.header.features[:]), func(b []byte) bool { return b == nil })
	var index, all []byte
	for _, content := range contents {
		index = appendSection(index, w.end+int64(len(contents)*sectionSize+len(all)), int64(len(content)))
		all = append(all, content...)
	}
	return append(index, all...)
}

func (w *Writer) pipeHeader() []byte {
	b := order.AppendUint64(order.AppendUint64(nil, magicNumber), pipeHeaderSize)
	add := func(kind uint32, what string, parts ...[]byte) {
		var start int
		b, start = openRecord(b, kind, 0)
		for _, part := range parts {
			b = append(b, part...)
		}
		b = closeRecord(padded(b, start, 8), start)
		if len(b)-start > math.MaxUint16 {
			b = b[:start]
			w.header.Warnings.Add(diag.KindFeatureLost, diag.Place{}, what+" is too large for a pipe, and is left out; write to a file to keep it")
		}
	}
	for _, e := range w.header.Events {
		add(recordAttr, "an event's list of ids", w.attrs[e.Index], e.ids)
	}
	for feature, content := range w.header.features {
		if content != nil && feature != featureTracingData && feature != featureBuildID && feature != featureNotes {
			add(recordFeature, fmt.Sprintf("header section %d", feature), order.AppendUint64(nil, uint64(feature)), content)
		}
	}
	if last := w.header.endOfFeatures(); last != 0 {
		add(recordFeature, "", order.AppendUint64(nil, last))
	}
	if tracing := w.header.features[featureTracingData]; tracing != nil {
		tracing = padded(tracing, 0, 8)
		add(recordTracingData, "", order.AppendUint32(nil, uint32(len(tracing))))
		b = append(b, tracing...)
	}
	for _, r := range w.header.buildIDRecords() {
		var start int
		b, start = openRecord(b, recordBuildID, r.misc()) // in a file they have no type, and no padding
		b = closeRecord(padded(append(b, r.Data[recordHeaderSize:]...), start, 8), start)
	}
	return b
}

// endOfFeatures returns the number that ends the features in a pipe, or 0 if it is not
// known. It is one more than the last that the reading perf knows.
func (h *Header) endOfFeatures() uint64 {
	const inPerf6 = 32
	var major int
	if _, err := fmt.Sscan(strings.ReplaceAll(h.stringFeature(featureVersion), ".", " "), &major); h.lastFeature != 0 || err == nil && major < 6 {
		return h.lastFeature
	}
	last := uint64(inPerf6)
	for feature := last; feature < featureSimpleperfFiles; feature++ {
		if h.features[feature] != nil {
			last = feature + 1
		}
	}
	return last
}

func openRecord(b []byte, kind uint32, misc uint16) (_ []byte, start int) {
	return append(order.AppendUint16(order.AppendUint32(b, kind), misc), 0, 0), len(b)
}

func closeRecord(b []byte, start int) []byte {
	order.PutUint16(b[start+6:], uint16(len(b)-start))
	return b
}

// padded appends NULs until what follows start is a multiple of align.
func padded(b []byte, start, align int) []byte {
	return append(b, make([]byte, (align-(len(b)-start)%align)%align)...)
}

func appendPadded(b []byte, s string, align int) []byte {
	return padded(append(append(b, s...), 0), len(b), align)
}
