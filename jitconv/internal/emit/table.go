// Package emit writes the views of a dump: a table as an ELF file or a perf map,
// and versions from a timeline as an ELF file.
package emit

import (
	"context"
	"fmt"
	"io"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/perfmap"
	"github.com/jitconv/jitconv/jitconv/internal/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/symfile"
)

// TableELF writes a table at its runtime addresses.
func TableELF(ctx context.Context, w io.WriterAt, t *resolve.Table, recipe string) error {
	dump := t.Dump
	source := &tableSource{Table: t}
	note := symfile.Note{
		View: symfile.ViewTable, PID: dump.PID, Origin: dump.Format,
		Recipe: recipe, Stats: t.Stats, Warnings: len(dump.Warnings.List()),
	}
	result, err := elfwriter.Write(ctx, w, &elfwriter.File{
		Target: dump.Target, Functions: source, Notes: []elfwriter.Note{note.Encode()},
	})
	if err != nil {
		return err
	}
	if result.Unbacked > 0 {
		dump.Warnings.Add(model.KindNoCode, model.Place{}, fmt.Sprintf(
			"the output has no bytes for %d of its %d symbols, whose gaps would pass the limit of 1 GiB of holes or 128 MiB of padding; "+
				"those keep their names and lines, but cannot be disassembled, and opreport and standalone pprof will not name them", result.Unbacked, len(t.Symbols)))
	}
	return nil
}

// A tableSource presents a table as an [elfwriter.Source].
type tableSource struct {
	*resolve.Table
	lines model.LineReader
}

func (s *tableSource) Len() int { return len(s.Symbols) }

func (s *tableSource) Extent(i int) (addr, size uint64) { return s.Symbols[i].Lo, s.Symbols[i].Len() }

func (s *tableSource) Code(i int) []byte {
	return s.Dump.Code(s.Region(&s.Symbols[i]), s.Symbols[i].Range)
}

func (s *tableSource) AppendName(dst []byte, i int) []byte { return s.AppendNextName(dst, i) }

func (s *tableSource) AppendLines(dst []elfwriter.Line, i int) []elfwriter.Line {
	return s.lines.Append(dst, s.Dump, s.Region(&s.Symbols[i]), s.Symbols[i].Range)
}

// TableMap writes a table as a perf map.
func TableMap(ctx context.Context, w io.Writer, t *resolve.Table) error {
	const chunkSize = 128 << 10
	var chunk, name []byte
	for i := range t.Symbols {
		s := &t.Symbols[i]
		name = t.AppendNextName(name[:0], i)
		chunk = perfmap.AppendEntry(chunk, s.Lo, s.Len(), name)
		if len(chunk) < chunkSize && i < len(t.Symbols)-1 {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
		chunk = chunk[:0]
	}
	return nil
}
