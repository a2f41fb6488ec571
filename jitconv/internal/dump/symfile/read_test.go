package symfile_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

var (
	target    = elfwriter.Target{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_AARCH64}
	functions = elfwriter.Functions{
		{Name: "f", Addr: 0x10000, Size: 4, Code: []byte("ffff"), Lines: []elfwriter.Line{{File: "f.js", Line: 1}, {Offset: 2, File: "f.js", Line: 5}}},
		{Name: "g", Addr: 0x10004, Size: 2, Code: []byte("gg"), Lines: []elfwriter.Line{{File: "g.js", Line: 9}}},
	}
)

func written(t *testing.T, notes ...elfwriter.Note) []byte {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "test.elf"))
	testenv.Check(t, err)
	defer f.Close()
	_, err = elfwriter.Write(t.Context(), f, &elfwriter.File{Target: target, Functions: functions, Notes: notes})
	testenv.Check(t, err)
	return testenv.ReadFile(t, f.Name())
}

func TestReadGivesBackWhatWasWritten(t *testing.T) {
	note := symfile.Note{Version: 1, View: symfile.ViewTable, PID: 42, Origin: dump.Jitdump, Recipe: "abc", Warnings: 2}
	data := written(t, note.Encode())
	f, err := symfile.Open(bytes.NewReader(data))
	testenv.Check(t, err)
	testenv.Equal(t, "note", f.Note, note)
	testenv.Equal(t, "target", f.Target(), target)

	b := dump.NewBuilder("test", data, dump.ReadOptions{})
	testenv.Check(t, f.Read(b))
	var got elfwriter.Functions
	for _, r := range b.Regions {
		got = append(got, elfwriter.Function{
			Name: b.Name(&r).Copy(), Addr: r.Addr, Size: r.Size, Code: b.Code(&r, r.Range()),
			Lines: new(dump.LineReader).AppendForELF(nil, b.Dump, &r, r.Range()),
		})
	}
	testenv.Equal(t, "functions", got, functions)

	offset, _ := f.Offset(0x10004)
	testenv.Equal(t, "bytes at the offset of g", string(data[offset:][:2]), "gg")
	_, found := f.Offset(0x900000)
	testenv.Equal(t, "an address outside has an offset", found, false)
}

func TestOpenSaysWhyItCannotRead(t *testing.T) {
	withNote := func(text string) []byte {
		note := symfile.Note{}.Encode()
		note.Owner = "jitconv " + text
		return written(t, note)
	}
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"no note":       {written(t), diag.ErrFormat},
		"cut":           {written(t)[:100], diag.ErrDamaged},
		"broken note":   {withNote(`{"version":`), diag.ErrDamaged},
		"later version": {withNote(`{"version":2}`), diag.ErrUnsupported},
		"new field":     {withNote(`{"version":1,"new":true}`), nil},
	} {
		if _, err := symfile.Open(bytes.NewReader(c.data)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
