package symfile

import (
	"debug/dwarf"
	"debug/elf"
	"errors"
	"io"
	"path"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// lines reads line rows back from DWARF, one compile unit at a time.
type lines struct {
	dump  *dump.Dump
	elf   *elf.File
	dwarf *dwarf.Data
	units *interval.Tree[*unit]
}

type unit struct {
	// entry is nil once rows is filled.
	entry *dwarf.Entry
	// rows ascend, and hold addresses in place of offsets.
	rows []dump.Line
}

// AppendLines implements [dump.Details].
func (l *lines) AppendLines(dst []dump.Line, region *dump.Region) []dump.Line {
	var rows []dump.Line
	err := elfread.Contain(func() (err error) {
		rows, err = l.rowsAround(region.Addr)
		return err
	})
	if err != nil {
		l.dump.Warnings.Add(diag.KindLineRecord, diag.Place{}.In(l.dump.Name(region).View()), "source lines cannot be read: "+err.Error())
	}
	first := sort.Search(len(rows), func(i int) bool { return rows[i].Offset >= region.Addr })
	for _, row := range rows[first:] {
		row.Offset -= region.Addr
		if row.Offset >= region.Size {
			break
		}
		dst = append(dst, row)
	}
	return dst
}

// Frames implements [dump.Details].
func (l *lines) Frames(*dump.Region) []byte { return nil }

func (l *lines) rowsAround(addr uint64) (_ []dump.Line, err error) {
	if l.units == nil {
		if err := l.indexUnits(); err != nil {
			return nil, err
		}
	}
	found, ok := l.units.At(addr)
	if !ok {
		return nil, nil
	}
	u := found.Value
	if entry := u.entry; entry != nil {
		u.entry = nil
		u.rows, err = l.readRows(entry)
	}
	return u.rows, err
}

func (l *lines) readRows(unit *dwarf.Entry) (rows []dump.Line, err error) {
	reader, err := l.dwarf.LineReader(unit)
	if reader == nil {
		return nil, err
	}
	directory, _ := unit.Val(dwarf.AttrCompDir).(string)
	calls, err := readCalls(l.dwarf, unit, func(number int64) dump.Text {
		if files := reader.Files(); number >= 0 && number < int64(len(files)) {
			return nameOf(files[number], directory)
		}
		return ""
	})
	for row := new(dwarf.LineEntry); err == nil; {
		if err = reader.Next(row); err == nil && !row.EndSequence && row.File != nil {
			call, _ := calls.At(row.Address)
			rows = append(rows, dump.Line{Offset: row.Address, File: nameOf(row.File, directory), Line: uint32(row.Line), Call: call.Value})
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

// nameOf returns a file's name as it was written.
func nameOf(file *dwarf.LineFile, directory string) dump.Text {
	switch {
	case file == nil || file.Name == "??":
		return ""
	case directory == "." && !path.IsAbs(file.Name): // which the reader has cleaned away
		return dump.Text("./" + file.Name)
	}
	return dump.Text(file.Name)
}

func (l *lines) indexUnits() (err error) {
	l.units = interval.NewTree[*unit]()
	if l.dwarf, err = elfread.DWARF(l.elf, len(l.dump.Data)); err != nil {
		return err
	}
	reader := l.dwarf.Reader()
	for {
		entry, err := reader.Next()
		if entry == nil || entry.Tag != dwarf.TagCompileUnit {
			return err
		}
		reader.SkipChildren()
		ranges, err := l.dwarf.Ranges(entry)
		if err != nil {
			return err
		}
		for _, r := range ranges {
			l.units.Put(interval.Range{Lo: r[0], Hi: r[1]}, &unit{entry: entry})
		}
	}
}
