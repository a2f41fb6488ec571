// Package input opens a file of symbols, and tells its format by its content.
package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/jitdump"
	"github.com/jitconv/jitconv/jitconv/internal/memory"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/oprofile"
	"github.com/jitconv/jitconv/jitconv/internal/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/perfmap"
	"github.com/jitconv/jitconv/jitconv/internal/symfile"
)

// A Dump is a dump, and the open file that it points into.
type Dump struct {
	*model.Dump
	File *files.Input
	// ELF is set if the file is one of jitconv's own.
	ELF *symfile.File
}

// Open opens and reads a dump, a map, or an ELF file that jitconv wrote.
func Open(ctx context.Context, src files.Source, options model.ReadOptions) (*Dump, error) {
	file, err := files.Open(ctx, src)
	if err != nil {
		return nil, err
	}
	dump, err := Read(ctx, file, options)
	if err != nil {
		file.Close()
	}
	return dump, err
}

// Read is Open for a file that is open already.
func Read(ctx context.Context, file *files.Input, options model.ReadOptions) (*Dump, error) {
	scan := file.Scan(KeepResident)
	options.Progress = func(offset int) (int, error) {
		const step = 32 << 10
		scan.Passed(offset)
		memory.Prefetch(file.Data[min(offset, len(file.Data)):min(offset+step, len(file.Data))])
		return offset + step, ctx.Err()
	}
	b := model.NewBuilder(file.Name, file.Data, options)
	dump := &Dump{Dump: b.Dump, File: file}
	if file.Damage != nil {
		b.CutShort = true
		b.Warnings.Add(model.KindCompression, model.Place{},
			fmt.Sprintf("decompression stopped after %d bytes (%v); what came before is used", len(file.Data), file.Damage))
	}
	err := files.Guard(file.Verify, func() (err error) {
		switch data := file.Data; {
		case jitdump.Detect(data):
			err = jitdump.Read(b)
		case oprofile.Detect(data):
			err = oprofile.Read(b)
		case symfile.Detect(data):
			if dump.ELF, err = symfile.Open(bytes.NewReader(data)); err == nil {
				err = dump.ELF.Read(b)
			}
		case !perfdata.Detect(data) && perfmap.Detect(data):
			err = perfmap.Read(b)
		default:
			err = whatElse(file)
		}
		return files.Describe(file.Name, err)
	})
	if err != nil {
		return nil, err
	}
	if b.PID == 0 {
		b.PID = PIDInName(file.Name)
	}
	return dump, nil
}

// KeepResident is how much of a dump stays in memory as it is read. Most fit,
// and are spared a second round of page faults when they are written out.
const KeepResident = 256 << 20

// HasOwnPID reports whether data is of the one format that holds its pid, so
// that its file's name does not matter.
func HasOwnPID(data []byte) bool { return jitdump.Detect(data) }

// whatElse says what a file is, given that it is no dump.
func whatElse(file *files.Input) error {
	starts := func(magic string) bool { return bytes.HasPrefix(file.Data, []byte(magic)) }
	switch {
	case file.Damage != nil:
		return fmt.Errorf("it cannot be decompressed: %w", file.Damage)
	case len(file.Data) == 0:
		return errors.New("the file is empty; a runtime that buffers its dump may only write it when it exits")
	case perfdata.Detect(file.Data):
		return errors.New("it is a perf.data recording, not a JIT dump; give it to jitconv inject or jitconv pprof")
	case starts("\xfd7zXZ"), starts("BZh"), starts("\x04\x22\x4d\x18"), starts("PK\x03\x04"):
		return errors.New("it is compressed, but not with gzip or zstd; unpack it first")
	}
	return errors.New("it is no jitdump, OProfile dump or perf map")
}

// CheckAddresses returns an error if d is an ELF file from inject, whose
// addresses mean nothing without its recording.
func (d *Dump) CheckAddresses() error {
	if d.ELF != nil && d.ELF.Note.View != symfile.ViewTable {
		return fmt.Errorf("%s: it was written by jitconv inject, and has no runtime addresses; give the dump instead", d.Path)
	}
	return nil
}
