package convert

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/perfmap"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
)

// writeELF writes a table at its runtime addresses.
func writeELF(ctx context.Context, w io.WriterAt, t *resolve.Table, recipe string, options Options) error {
	d, machine := t.Dump, arch.Of(t.Dump.Target)
	var source elfwriter.Source = &tableSource{Table: t}
	if !d.HasInlined { // which spares the writer a pass over the functions
		source = struct{ elfwriter.Source }{source}
	}
	note := symfile.Note{
		View: symfile.ViewTable, PID: d.PID, Origin: d.Format,
		Recipe: recipe, Stats: t.Stats, Warnings: len(d.Warnings.List()),
	}
	result, err := elfwriter.Write(ctx, w, &elfwriter.File{
		Target: d.Target, Functions: source, Notes: []elfwriter.Note{note.Encode()},
		Sections: []elfwriter.Section{symfile.EncodeReused(t.Reused)}, OnlyKnownLines: options.ForOProfile,
		IsThumb: func(i int) bool {
			return machine.IsThumb(d.Code(t.Region(&t.Symbols[i]), t.Region(&t.Symbols[i]).Range()))
		},
	})
	if err != nil {
		return err
	}
	if result.Unbacked > 0 {
		d.Warnings.Add(diag.KindNoCode, diag.Place{}, fmt.Sprintf(
			"the output has no bytes for %d of its %d symbols, whose gaps would pass the limit of 1 GiB of holes or 128 MiB of padding; "+
				"those keep their names and lines, but cannot be disassembled, and opreport and standalone pprof will not name them", result.Unbacked, len(t.Symbols)))
	}
	return nil
}

// A tableSource presents a table as an [elfwriter.Source].
type tableSource struct {
	*resolve.Table
	lines dump.LineReader
}

func (s *tableSource) Len() int { return len(s.Symbols) }

func (s *tableSource) Extent(i int) (addr, size uint64) { return s.Symbols[i].Lo, s.Symbols[i].Len() }

func (s *tableSource) Code(i int) []byte {
	return s.Dump.Code(s.Region(&s.Symbols[i]), s.Symbols[i].Range)
}

func (s *tableSource) AppendName(dst []byte, i int) []byte {
	return s.AppendNameAt(dst, i)
}

func (s *tableSource) AppendLines(dst []elfwriter.Line, i int) []elfwriter.Line {
	return s.lines.AppendForELF(dst, s.Dump, s.Region(&s.Symbols[i]), s.Symbols[i].Range)
}

func (s *tableSource) AppendInlined(dst []elfwriter.Inlined, i int) []elfwriter.Inlined {
	return s.lines.AppendInlined(dst, s.Dump, s.Region(&s.Symbols[i]), s.Symbols[i].Range)
}

// writeMap writes a table as a perf map.
func writeMap(ctx context.Context, w io.Writer, t *resolve.Table) error {
	out := bufio.NewWriterSize(w, 128<<10)
	var name []byte
	for i := range t.Symbols {
		s := &t.Symbols[i]
		name = t.AppendNameAt(name[:0], i)
		_, err := out.Write(perfmap.AppendEntry(out.AvailableBuffer(), s.Lo, s.Len(), name))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return out.Flush()
}
