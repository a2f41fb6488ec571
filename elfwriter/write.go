package elfwriter

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"
)

// Write writes f to w, which must be empty: holes are skipped, not written.
// After an error, w holds no usable file.
func Write(ctx context.Context, w io.WriterAt, f *File) (*Result, error) {
	enc, err := newEncoder(f.Target)
	switch {
	case err != nil:
		return nil, err
	case f.Functions == nil || f.Functions.Len() == 0:
		return nil, errors.New("no functions to write")
	case f.Layout < Scattered || f.Layout > Lone:
		return nil, fmt.Errorf("unknown layout %d", f.Layout)
	case f.Unwind != nil && f.Layout == Scattered:
		return nil, errors.New("unwind tables need the Image layout, or the Lone one")
	}
	nameBytes, gaps, err := surveyFunctions(f.Functions, enc)
	if err != nil {
		return nil, err
	}
	fw := writer{
		file:     f,
		enc:      enc,
		out:      &output{ctx: ctx, w: w, hash: xxh3.New()},
		clusters: findClusters(f.Functions, f.Layout, HollowBase(f.Target), gaps),
		sections: []section{{}},
	}
	return fw.write(nameBytes)
}

// A writer lays the file out from front to back: headers, notes, unwind
// tables, code, symbols, DWARF, and the section table.
type writer struct {
	file     *File
	enc      encoder
	out      *output
	clusters []cluster
	sections []section
	segments []segment
	end      uint64 // of what is laid out so far
}

func (w *writer) write(nameBytes uint64) (*Result, error) {
	segments := len(w.clusters) + 1
	if w.file.Unwind != nil && w.file.Layout == Image {
		segments += 2
	}
	w.end = w.enc.fileHeaderSize() + uint64(segments)*w.enc.programHeaderSize()
	notes, noteSegment := w.placeNotes()
	if w.file.Layout == Image || w.file.Unwind != nil {
		w.advanceTo(ImageBase, "the notes do not fit below ImageBase")
	}
	unwindSegments := w.writeUnwind()
	if w.file.Layout == Lone && w.file.Offset != 0 {
		w.advanceTo(w.file.Offset, "the offset lies within the headers or unwind tables")
	}
	firstText := len(w.sections)
	unbacked := w.writeCode()
	if w.file.Layout == Lone {
		w.finishLone()
	} else if w.file.Layout == Image && w.file.Unwind == nil && !w.clusters[0].unbacked {
		// Readers that use elfutils, such as hotspot, expect a file to be loaded from its start.
		w.segments[0] = loadSegment(elf.PF_R|elf.PF_X, 0, 0, w.clusters[0].hi)
	}
	w.segments = append(append(w.segments, noteSegment), unwindSegments...)
	w.writeSymbols(nameBytes, firstText)
	if w.file.Target.Machine == elf.EM_RISCV {
		w.add(section{Name: ".riscv.attributes", Type: riscvAttributesType}, riscvAttributes(w.enc))
	}
	for _, s := range w.file.Sections {
		w.add(section{Name: s.Name, Type: elf.SHT_PROGBITS}, s.Data)
	}
	sectionTable := w.writeSectionTable()
	if w.end > min(w.enc.maxWord(), math.MaxInt64) {
		w.out.fail(errors.New("the file is too large for the target's offsets"))
	}

	head := w.enc.appendFileHeader(nil, w.file, len(w.segments), len(w.sections), sectionTable)
	for _, s := range w.segments {
		head = w.enc.appendSegment(head, s)
	}
	idAt := len(head) + len(w.enc.appendNote(nil, buildIDNote(nil)))
	head = append(head, notes...)
	w.out.digest(head, 0)
	id := w.out.buildID()
	copy(head[idAt:], id)
	w.out.write(head, 0)
	if w.out.err != nil {
		return nil, w.out.err
	}
	return &Result{BuildID: id, Size: int64(w.end), Unbacked: unbacked}, nil
}

// reserve lays a section out at the end of the file, and returns its offset.
func (w *writer) reserve(s section) uint64 {
	s.Addralign = max(s.Addralign, 1)
	s.Offset = alignUp(w.end, s.Addralign)
	w.sections = append(w.sections, s)
	w.end = s.Offset + s.Size
	return s.Offset
}

// add lays a section out and writes it.
func (w *writer) add(s section, data []byte) {
	s.Size = uint64(len(data))
	w.out.write(data, w.reserve(s))
}

func (w *writer) advanceTo(offset uint64, otherwise string) {
	if w.end > offset {
		w.out.fail(errors.New(otherwise))
		return
	}
	w.end = offset
}

func buildIDNote(id []byte) Note {
	const ntGNUBuildID = 3
	return Note{Section: ".note.gnu.build-id", Owner: "GNU", Type: ntGNUBuildID, Data: id}
}

// placeNotes encodes the notes, with a build id of zeros for now.
func (w *writer) placeNotes() ([]byte, segment) {
	var encoded []byte
	start := w.end
	for _, n := range append([]Note{buildIDNote(make([]byte, buildIDSize))}, w.file.Notes...) {
		before := len(encoded)
		encoded = w.enc.appendNote(encoded, n)
		w.reserve(section{Name: n.Section, Type: elf.SHT_NOTE, Size: uint64(len(encoded) - before), Addralign: 4})
	}
	return encoded, segment{Type: elf.PT_NOTE, Flags: elf.PF_R, Off: start, Filesz: w.end - start, Align: 4}
}

// writeUnwind writes the unwind tables, and returns the segment that points
// unwinders at them, if there are any.
func (w *writer) writeUnwind() []segment {
	u := w.file.Unwind
	if u == nil {
		return nil
	}
	if w.file.Layout == Lone {
		w.writeUnloadedUnwind(u)
		return nil
	}
	w.add(section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Addr: w.end}, u.Header)
	w.add(section{Name: ".eh_frame", Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC, Addr: w.end}, u.Frames)
	// Versions of perf agree on a file's load bias only if it is loaded from 0.
	w.segments = append(w.segments, loadSegment(elf.PF_R, 0, 0, w.end))
	header := loadSegment(elf.PF_R, ImageBase, ImageBase, uint64(len(u.Header)))
	header.Type = elf.PT_GNU_EH_FRAME
	return []segment{header}
}

// writeUnloadedUnwind writes the tables so that both of perf's unwinders find them.
func (w *writer) writeUnloadedUnwind(u *Unwind) {
	// libunwind adds the header's distance from the first segment's page to the
	// lowest mapping of the file.
	headerAddr := w.clusters[0].lo&^(pageSize-1) + ImageBase
	w.add(section{Name: ".eh_frame_hdr", Type: elf.SHT_PROGBITS, Addr: headerAddr}, u.Header)
	w.add(section{Name: ".eh_frame", Type: elf.SHT_PROGBITS}, u.Frames)
	// libdw ignores a header that it meets after the frames.
	slices.Reverse(w.sections[len(w.sections)-2:])
}

// writeCode writes each cluster, and counts the functions left without bytes.
func (w *writer) writeCode() (unbacked int) {
	src := w.file.Functions
	code := w.out.streamAt(w.end)
	defer code.close()
	for i, c := range w.clusters {
		if c.unbacked {
			w.placeUnbacked(i, c)
			unbacked += c.end - c.first
			continue
		}
		if w.file.Layout == Image {
			w.advanceTo(c.lo, "the first function lies within the headers or unwind tables")
		}
		// Readers look for ".text", and opreport aborts on a repeated name.
		name := ".text"
		if i > 0 {
			name += "." + strconv.Itoa(i)
		}
		offset := w.reserve(section{
			Name: name, Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR,
			Addr: c.lo, Size: c.hi - c.lo,
		})
		w.segments = append(w.segments, loadSegment(elf.PF_R|elf.PF_X, offset, c.lo, c.hi-c.lo))
		for f := c.first; f < c.end && w.out.err == nil; f++ {
			if bytes := src.Code(f); len(bytes) > 0 {
				addr, _ := src.Extent(f)
				code.skipTo(offset + addr - c.lo)
				code.copy(bytes)
			}
		}
	}
	return unbacked
}

// finishLone makes the segment of a Lone file what libdw needs.
func (w *writer) finishLone() {
	if w.file.Offset != 0 {
		w.segments[0].Memsz = 0
		return
	}
	// perf takes the code's offset from the segment or from .text, depending on
	// its version and on what it is doing. Both must say 0.
	code := w.sections[len(w.sections)-1]
	code.Name = ".code"
	text := &w.sections[len(w.sections)-1]
	text.Type, text.Offset, w.segments[0].Off = elf.SHT_NOBITS, 0, 0
	w.sections = append(w.sections, code)
}

// placeUnbacked gives a cluster addresses but no bytes. It is not marked
// executable, which eu-elflint forbids for such a section.
func (w *writer) placeUnbacked(i int, c cluster) {
	// A byte of its own keeps the segment from sharing an offset with the
	// next one, which would make readers confuse their sections.
	w.end += 2
	offset, size := w.end-1, min(c.hi-c.lo, math.MaxInt64) // readers take more for a negative size
	if w.file.Layout == Image {
		offset = c.lo
	}
	w.sections = append(w.sections, section{
		Name: ".nocode." + strconv.Itoa(i), Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC,
		Addr: c.lo, Offset: offset, Size: size, Addralign: 1,
	})
	s := loadSegment(elf.PF_R, offset, c.lo, size)
	s.Filesz = 0
	w.segments = append(w.segments, s)
}

// writeSectionTable ends the file, and returns the table's offset.
func (w *writer) writeSectionTable() uint64 {
	const ownName = ".shstrtab"
	var names []byte
	var nameOffsets []uint32
	for _, s := range append(w.sections, section{Name: ownName}) {
		nameOffsets = append(nameOffsets, uint32(len(names)))
		names = appendCString(names, s.Name)
	}
	w.add(section{Name: ownName, Type: elf.SHT_STRTAB}, names)

	var table []byte
	for i, s := range w.sections {
		table = w.enc.appendSection(table, s, nameOffsets[i])
	}
	offset := alignUp(w.end, w.enc.wordSize())
	w.out.write(table, offset)
	w.end = offset + uint64(len(table))
	return offset
}
