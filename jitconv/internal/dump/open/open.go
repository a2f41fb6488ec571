// Package open opens a file of symbols, and tells its format by its content.
package open

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/oprofile"
	"github.com/jitconv/jitconv/jitconv/internal/dump/perfmap"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/dump/v8log"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A File is a dump, and the content that it points into.
type File struct {
	*dump.Dump
	Content *files.Content
	// ELF is set if the file is one of jitconv's own.
	ELF *symfile.File
}

// Input opens and reads a dump, a map, or an ELF file that jitconv wrote.
func Input(ctx context.Context, src files.Input, options dump.ReadOptions) (*File, error) {
	file, err := files.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	d, err := Content(ctx, file, options)
	if err != nil {
		file.Close()
	}
	return d, err
}

// Content is Input for a file that is open already.
func Content(ctx context.Context, file *files.Content, options dump.ReadOptions) (*File, error) {
	scan := file.Scan(KeepResident)
	options.Progress = func(offset int) (int, error) {
		const step = 256 << 10
		scan.Passed(offset)
		return offset + step, ctx.Err()
	}
	b := dump.NewBuilder(file.Name, file.Data, options)
	d := &File{Dump: b.Dump, Content: file}
	if file.Damage != nil {
		b.CutShort = true
		b.Warnings.Add(diag.KindCompression, diag.Place{},
			fmt.Sprintf("decompression stopped after %d bytes (%v); what came before is used", len(file.Data), file.Damage))
	}
	err := files.Guard(file.Verify, func() (err error) {
		switch data := file.Data; {
		case jitdump.Detect(data):
			err = jitdump.Read(b)
		case oprofile.Detect(data):
			err = oprofile.Read(b)
		case v8log.Detect(data):
			err = v8log.Read(b)
		case symfile.Detect(data):
			if d.ELF, err = symfile.Open(bytes.NewReader(data)); err == nil {
				err = d.ELF.Read(b)
			}
		case !isRecording(data) && !files.IsTar(data) && perfmap.Detect(data):
			err = perfmap.Read(b)
		default:
			err = whatElse(file)
		}
		return diag.InFile(file.Name, cmp.Or(err, b.CheckCount(len(b.Regions))))
	})
	if err != nil {
		return nil, err
	}
	if b.PID == 0 {
		b.PID = runtimes.PIDInName(file.Name)
	}
	return d, nil
}

// KeepResident is how much of a dump stays in memory as it is read. Most fit,
// and are spared a second round of page faults when they are written out.
const KeepResident = 256 << 20

// MayHaveTimes reports whether data is of a format that says when code was loaded.
func MayHaveTimes(data []byte) bool {
	return jitdump.Detect(data) || oprofile.Detect(data) || v8log.Detect(data)
}

// isRecording reports whether data starts like a perf.data file of either byte
// order, whose text could pass for a map.
func isRecording(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PERFILE2")) || bytes.HasPrefix(data, []byte("2ELIFREP"))
}

// whatElse says what a file is, given that it is no dump.
func whatElse(file *files.Content) error {
	starts := func(magic string) bool { return bytes.HasPrefix(file.Data, []byte(magic)) }
	switch {
	case file.Damage != nil:
		return diag.Errorf(diag.ErrDamaged, "it cannot be decompressed: %w", file.Damage)
	case len(file.Data) == 0:
		return diag.Errorf(diag.ErrFormat, "the file is empty; a runtime that buffers its dump may only write it when it exits")
	case isRecording(file.Data):
		return diag.Errorf(diag.ErrFormat, "it is a perf.data recording, not a JIT dump; give it to jitconv inject or jitconv pprof")
	case files.IsTar(file.Data):
		return diag.Errorf(diag.ErrFormat, "it is a tar file; give it by its path, or in a tree as NAME.tar")
	case starts("\x04\x22\x4d\x18"), starts("PK\x03\x04"), starts("7z\xbc\xaf"):
		return diag.Errorf(diag.ErrFormat, "it is compressed, but not with gzip, zstd, xz or bzip2; unpack it first")
	}
	return diag.Errorf(diag.ErrFormat, "it is no jitdump, OProfile dump or perf map, nor a log of V8's")
}

// CheckAddresses returns an error if d is an ELF file from inject, whose
// addresses mean nothing without its recording.
func (d *File) CheckAddresses() error {
	if d.ELF != nil && d.ELF.Note.View != symfile.ViewTable {
		return diag.InFile(d.Path, diag.Errorf(diag.ErrFormat, "it was written by jitconv inject, and has no runtime addresses; give the dump instead"))
	}
	return nil
}
