// Package cfi reads DWARF call frame information: .eh_frame, .debug_frame, and the
// unwind records of a jitdump.
//
// A section is a list of entries. An FDE covers one function, and holds a small
// program that describes its frame at each address. A CIE holds what many share.
package cfi

import (
	"bytes"
	"math"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
)

// A Section is the bytes of .eh_frame or .debug_frame.
type Section struct {
	Machine *arch.Machine
	Data    []byte
	// Addr is the address of Data, which pointers may be relative to.
	Addr uint64
	// Debug is set for .debug_frame, whose entries refer to each other differently.
	Debug bool

	// cies has nil for one that is malformed.
	cies map[int]*cie
}

type cie struct {
	codeAlign    uint64
	dataAlign    int64
	returnColumn uint64
	// sp is the machine's stack pointer.
	sp arch.Register
	// encoding is that of its FDEs' addresses.
	encoding byte
	// augmented is set if its FDEs have further data, with a length in front.
	augmented bool
	// signal marks the frames of signal trampolines.
	signal  bool
	program reader
	// rules holds those that its functions were asked for.
	rules unwind.Pool
}

// An FDE describes the frames of one function.
type FDE struct {
	interval.Range
	// offset is where it lies in its section.
	offset  int
	cie     *cie
	program reader
}

// An entry is a CIE or an FDE, read as far as they are alike.
type entry struct {
	body  reader
	isCIE bool
	// cieAt is the offset of an FDE's CIE.
	cieAt uint64
}

// entryAt frames the entry at offset. It fails at the end of the list.
func (s *Section) entryAt(offset int) (e entry, found bool) {
	const longForm = 0xffffffff
	r := reader{section: s, at: offset, end: len(s.Data)}
	length, idSize := r.unsigned(4), 4
	if length == longForm {
		length = r.unsigned(8)
		if s.Debug {
			idSize = 8
		}
	}
	start := r.at
	r.take(length)
	e.body = reader{section: s, at: start, end: r.at}
	id := e.body.unsigned(idSize)
	if s.Debug {
		e.isCIE, e.cieAt = id == math.MaxUint64>>(64-8*idSize), id
	} else {
		e.isCIE, e.cieAt = id == 0, uint64(start)-id
	}
	return e, !r.failed && !e.body.failed
}

func (s *Section) cieAt(offset uint64) *cie {
	if offset >= uint64(len(s.Data)) {
		return nil
	}
	c, known := s.cies[int(offset)]
	if known {
		return c
	}
	if e, found := s.entryAt(int(offset)); found && e.isCIE {
		c = readCIE(e.body)
	}
	if s.cies == nil {
		s.cies = map[int]*cie{}
	}
	s.cies[int(offset)] = c
	return c
}

func readCIE(r reader) *cie {
	version, augmentation := r.u8(), r.cString()
	if version >= 4 {
		r.take(2) // the sizes of an address and of a segment
	}
	c := &cie{codeAlign: r.uleb(), dataAlign: r.sleb(), sp: arch.NoRegister}
	if abi := r.section.Machine.ABI; abi != nil {
		c.sp = abi.SP
	}
	if version == 1 {
		c.returnColumn = uint64(r.u8())
	} else {
		c.returnColumn = r.uleb()
	}
	letters, augmented := bytes.CutPrefix(augmentation, []byte("z"))
	if augmented {
		data := r.block()
		c.augmented = true
		c.readAugmentation(letters, &data)
		r.failed = r.failed || data.failed
	}
	if r.failed || !augmented && len(letters) > 0 {
		return nil
	}
	c.program = r
	return c
}

// readAugmentation reads the data that each letter stands for. Letters that are
// not listed, such as AArch64's B and G, have none.
func (c *cie) readAugmentation(letters []byte, data *reader) {
	for _, letter := range letters {
		switch letter {
		case 'R':
			c.encoding = data.u8()
		case 'L':
			data.u8()
		case 'P':
			data.number(data.u8())
		case 'S':
			c.signal = true
		}
	}
}

// fdeOf decodes an entry, if it is a usable FDE.
func (s *Section) fdeOf(e entry, offset int) (f FDE, usable bool) {
	if e.isCIE {
		return f, false
	}
	f = FDE{offset: offset, cie: s.cieAt(e.cieAt), program: e.body}
	if f.cie == nil {
		return f, false
	}
	r := &f.program
	f.Lo = r.pointer(f.cie.encoding)
	f.Hi = f.Lo + r.number(f.cie.encoding)
	if f.cie.augmented {
		r.take(r.uleb())
	}
	return f, !r.failed
}

// All yields the usable FDEs, up to the end of the list or to damage.
func (s *Section) All(yield func(FDE) bool) {
	offset := 0
	for e, found := s.entryAt(0); found; e, found = s.entryAt(offset) {
		if f, usable := s.fdeOf(e, offset); usable && !yield(f) {
			return
		}
		offset = e.body.end
	}
}

// OfFunction returns the FDEs in the .eh_frame that a jitdump has for some code.
// Writers assume that it lies just after the code, at a multiple of 8.
func OfFunction(machine *arch.Machine, frames []byte, code interval.Range) (fdes []FDE) {
	s := &Section{Machine: machine, Data: frames, Addr: code.Lo + (code.Len()+7)&^7}
	for f := range s.All {
		// The first entry starts the function, wherever its writer thought the
		// frames would be.
		if len(fdes) == 0 && !code.Contains(f.Lo) {
			f.Range = interval.Range{Lo: code.Lo, Hi: code.Lo + f.Len()}
		}
		if code.Contains(f.Lo) {
			fdes = append(fdes, f)
		}
	}
	return fdes
}
