package native

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// A Line is a place in the source of a function.
type Line struct {
	// Function is a raw name.
	Function string
	File     string
	Line     int
	// Start is the line on which the function is declared.
	Start int
}

// Lines returns the source of the code at addr: the innermost inlined function
// first, and last the function that holds them all. It needs DWARF.
func (b *Binary) Lines(addr uint64) (lines []Line) {
	if b.Err != nil {
		return nil
	}
	// Malformed DWARF must not cost the file its symbols.
	_ = b.file.guard(func() error {
		lines = b.source().linesAt(addr)
		return nil
	})
	return lines
}

// A source is the DWARF of a binary. Each unit is decoded at its first use.
type source struct {
	data  *dwarf.Data
	units *interval.Tree[func() *unit]
}

type unit struct {
	// rows is sorted by address.
	rows      []row
	files     []*dwarf.LineFile
	functions *interval.Tree[*scope]
}

type row struct {
	addr uint64
	// file is nil where a run of code ends.
	file *dwarf.LineFile
	line int
}

// A scope is a function, or a copy of one that was inlined into outer.
type scope struct {
	entry *dwarf.Entry
	outer *scope
}

func (b *Binary) readSource() *source {
	s := &source{units: interval.NewTree[func() *unit]()}
	var err error
	img := b.withSection(".debug_info")
	if s.data, err = elfread.DWARF(img.File, len(img.content.Data)); err != nil {
		img.skip(err)
		return s
	}
	r := s.data.Reader()
	for entry, _ := r.Next(); entry != nil; entry, _ = r.Next() {
		read := sync.OnceValue(func() *unit { return s.readUnit(entry) })
		for _, code := range s.rangesOf(entry) {
			s.units.Put(code, read)
		}
		r.SkipChildren()
	}
	return s
}

func (s *source) rangesOf(entry *dwarf.Entry) (code []interval.Range) {
	ranges, _ := s.data.Ranges(entry) // unreadable ones are missing ones
	for _, r := range ranges {
		if r[0] != 0 { // linkers leave discarded functions there
			code = append(code, interval.Range{Lo: r[0], Hi: r[1]})
		}
	}
	return code
}

func (s *source) readUnit(root *dwarf.Entry) *unit {
	u := &unit{functions: interval.NewTree[*scope]()}
	if lines, _ := s.data.LineReader(root); lines != nil {
		var e dwarf.LineEntry
		for lines.Next(&e) == nil {
			if e.EndSequence {
				u.rows = append(u.rows, row{addr: e.Address})
			} else {
				u.rows = append(u.rows, row{e.Address, e.File, e.Line})
			}
		}
		u.files = lines.Files()
	}
	// One run may start where another ends.
	slices.SortStableFunc(u.rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.addr, b.addr), min(a.line, 1)-min(b.line, 1)) })

	r := s.data.Reader()
	r.Seek(root.Offset)
	var open []*scope // the scope at each level of nesting
	for entry, _ := r.Next(); entry != nil; entry, _ = r.Next() {
		var current *scope
		if len(open) > 0 {
			current = open[len(open)-1]
		}
		switch entry.Tag {
		case 0:
			open = open[:max(len(open)-1, 0)]
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			if entry.Tag == dwarf.TagSubprogram {
				current = nil
			}
			current = &scope{entry, current}
			for _, code := range s.rangesOf(entry) {
				u.functions.Put(code, current)
			}
		}
		if entry.Children {
			open = append(open, current)
		}
		if len(open) == 0 {
			break
		}
	}
	return u
}

func (s *source) linesAt(addr uint64) (lines []Line) {
	read, found := s.units.At(addr)
	if !found {
		return nil
	}
	u := read.Value()
	above := sort.Search(len(u.rows), func(i int) bool { return u.rows[i].addr > addr })
	if above == 0 || u.rows[above-1].file == nil {
		return nil
	}
	line := Line{File: u.rows[above-1].file.Name, Line: u.rows[above-1].line}
	innermost, found := u.functions.At(addr)
	if !found {
		return []Line{line} // as in assembly
	}
	for in := innermost.Value; in != nil; in = in.outer {
		line.Function, line.Start = s.describe(in.entry)
		lines = append(lines, line)
		line = Line{Line: number(in.entry, dwarf.AttrCallLine)}
		if file := number(in.entry, dwarf.AttrCallFile); file >= 0 && file < len(u.files) && u.files[file] != nil {
			line.File = u.files[file].Name
		}
	}
	return lines
}

func number(entry *dwarf.Entry, attr dwarf.Attr) int {
	n, _ := entry.Val(attr).(int64)
	return int(n)
}

// describe returns a function's name and first line, which may lie in the entries
// that it refers to.
func (s *source) describe(entry *dwarf.Entry) (name string, start int) {
	const longestChain = 4
	var linkage string
	for range longestChain {
		plain, _ := entry.Val(dwarf.AttrName).(string)
		mangled, _ := entry.Val(dwarf.AttrLinkageName).(string)
		name, linkage, start = cmp.Or(name, plain), cmp.Or(linkage, mangled), cmp.Or(start, number(entry, dwarf.AttrDeclLine))
		origin, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		declaration, _ := entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		if origin == 0 && declaration == 0 {
			break
		}
		r := s.data.Reader()
		r.Seek(cmp.Or(origin, declaration))
		if entry, _ = r.Next(); entry == nil {
			break
		}
	}
	return cmp.Or(linkage, name), start
}
