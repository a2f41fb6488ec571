// Package elfwriter writes ELF files that describe functions in memory: their
// names, addresses, code and source lines. The files are meant for profilers,
// debuggers and binutils, and cannot be run.
//
// Each function gets a sized symbol, a DWARF subprogram and line rows, and
// with an [InlinedSource] also the calls that were inlined into it. Each
// file gets program headers and a GNU build id over its whole content. The
// same [File] always gives the same bytes.
package elfwriter

import "debug/elf"

// A File is the content of an ELF file.
type File struct {
	Target Target
	Layout Layout
	// Functions must ascend by address, and must not overlap.
	Functions Source
	// Notes follow the build id.
	Notes []Note
	// Sections are further ones, which are not loaded.
	Sections []Section
	// OnlyKnownLines leaves out the rows in the file "??" that code without lines
	// otherwise gets. go tool pprof needs them, and opannotate takes them for a file.
	OnlyKnownLines bool
	// IsThumb, if set, reports whether a function on ARM is Thumb code, and not A32.
	IsThumb func(i int) bool
	// Unwind is optional, and needs the [Image] or the [Lone] layout.
	Unwind *Unwind
	// Offset is for a [Lone] file whose code lies within another file's mapping: the
	// offset that the code has there, and gets here too. The segment then takes no
	// memory, so libdw keeps to that other file.
	Offset uint64
}

// A Target is the kind of machine that the code is for.
type Target struct {
	Class   elf.Class
	Data    elf.Data
	Machine elf.Machine
}

// A Layout says how addresses relate to file offsets.
type Layout int

const (
	// Scattered is an ET_EXEC file for functions anywhere in the address
	// space. Each cluster of functions gets a section and a segment, at most
	// 1,024 of them; the smallest gaps are merged first.
	//
	// Gaps and missing code are holes in the file. Clusters that would bring
	// the holes to over 1 GiB, or the zeros on disk to 128 MiB more than the
	// code, keep their symbols and lines but no bytes: see [Result.Unbacked].
	Scattered Layout = iota
	// Image is an ET_DYN file with one .text section, in which every address
	// equals its file offset. Addresses start at [ImageBase] or later.
	// Functions from [HollowBase] on get a further section, without bytes.
	Image
	// Lone is an ET_EXEC file for one stretch of code, to be mapped from offset 0 at
	// its first function. The files of neighbouring functions then do not overlap,
	// as perf needs when it unwinds with libdw. The code is in a section that no
	// segment covers.
	Lone
)

// ImageBase is the lowest address in the [Image] layout. The headers and notes
// lie below it.
const ImageBase = 0x1000

// A Section is data under a name.
type Section struct {
	Name string
	Data []byte
}

// HollowBase returns the address from which an [Image] has only names and lines, so that
// large functions without code need not make the file as large.
func HollowBase(t Target) uint64 {
	if t.Class == elf.ELFCLASS32 {
		return 1 << 31
	}
	return 1 << 40
}

// A Note is an ELF note.
type Note struct {
	// Section names the note's own section, such as ".note.example".
	Section string
	Owner   string
	Type    uint32
	Data    []byte
}

// Unwind holds encoded call frame information. Header becomes .eh_frame_hdr at
// [ImageBase], and Frames becomes .eh_frame directly after it. Both must end
// before the first function.
//
// In the [Lone] layout they have those offsets but are not loaded, so Frames must
// hold absolute addresses.
type Unwind struct {
	Header []byte
	Frames []byte
}

// A Line gives the source position of the code from Offset up to the next
// Line, or to the end of the function.
type Line struct {
	// Offset counts from the start of the function.
	Offset uint64
	File   string
	Line   uint32
}

// A Source supplies functions by index, so that millions of them need not be
// held in memory. [Functions] is a ready-made one. [Write] asks for each
// function several times, always from its caller's goroutine.
type Source interface {
	Len() int
	// Extent returns the address and size of function i. The size is not 0.
	Extent(i int) (addr, size uint64)
	// Code returns its bytes. Where they are fewer than its size, the rest
	// reads as zeros.
	Code(i int) []byte
	// AppendName appends its name, which holds no NUL.
	AppendName(dst []byte, i int) []byte
	// AppendLines appends its lines, if any, in ascending order of offset.
	AppendLines(dst []Line, i int) []Line
}

// A Function is one element of [Functions].
type Function struct {
	Name  string
	Addr  uint64
	Size  uint64
	Code  []byte
	Lines []Line
}

// Functions is a [Source] held in memory.
type Functions []Function

// Len implements [Source].
func (f Functions) Len() int { return len(f) }

// Extent implements [Source].
func (f Functions) Extent(i int) (addr, size uint64) { return f[i].Addr, f[i].Size }

// Code implements [Source].
func (f Functions) Code(i int) []byte { return f[i].Code }

// AppendName implements [Source].
func (f Functions) AppendName(dst []byte, i int) []byte { return append(dst, f[i].Name...) }

// AppendLines implements [Source].
func (f Functions) AppendLines(dst []Line, i int) []Line { return append(dst, f[i].Lines...) }

// A Result describes a file that was written.
type Result struct {
	BuildID []byte
	// Size is the file's length, holes included.
	Size int64
	// Unbacked counts the functions that have no bytes in the file because
	// of the limits of the [Scattered] layout.
	Unbacked int
}
