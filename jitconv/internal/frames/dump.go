package frames

import (
	"context"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// addDump adds every function that was compiled.
func (all functions) addDump(ctx context.Context, in *files.Content) ([]diag.Warning, error) {
	d, err := open.Content(ctx, in, dump.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if len(d.Regions) > 0 && !slices.ContainsFunc(d.Regions, func(r dump.Region) bool { return r.CodeAt != 0 || r.Detail != 0 }) {
		return nil, diag.InFile(d.Path, diag.Errorf(diag.ErrFormat, "it holds no code, and so tells no frame sizes; give a jitdump, or a recording made with --call-graph dwarf"))
	}
	machine := arch.Of(d.Target)
	if machine == nil || machine.ABI == nil {
		return nil, errMachine(d.Path)
	}
	var lines dump.LineReader
	err = files.Guard(in.Verify, func() error {
		for i := 0; i < len(d.Regions) && ctx.Err() == nil; i++ {
			all.addJIT(machine, d.Dump, &d.Regions[i], &lines)
		}
		return ctx.Err()
	})
	return d.Warnings.List(), err
}

func errMachine(path string) error {
	return diag.InFile(path, diag.Errorf(diag.ErrFormat, "jitconv reads the frames of x86-64, AArch64, ARM and 64-bit RISC-V, and this is from another machine"))
}

// addJIT adds one version of a function, and returns that function.
func (all functions) addJIT(machine *arch.Machine, d *dump.Dump, region *dump.Region, lines *dump.LineReader) *Function {
	raw := d.Name(region).Copy()
	if d.Format == dump.ELF {
		raw = resolve.TrimMarks(raw)
	}
	parsed := runtimes.Parse(raw)
	name := parsed.Name + parsed.Parameters
	f := all.at(Place{Name: name, File: parsed.File, Line: parsed.Line, column: parsed.Column, raw: name})
	// Versions start at different lines, so a line from the rows is no part of the key.
	if parsed.Line == 0 {
		row := lines.At(d, region, region.Addr)
		if row.Line > 0 && (f.Line == 0 || f.File == row.File.View() && int(row.Line) < f.Line) {
			f.File, f.Line = row.File.Copy(), int(row.Line)
		}
	}
	f.raise(sizeOfCode(machine.ABI, cfi.OfFunction(machine, d.Frames(region), region.Range()), func() *prologue.Function {
		if runtimes.V8Tier(raw) == runtimes.V8Interpreted { // the code is the interpreter's, the same for all
			return nil
		}
		return prologue.OfJIT(machine, d.Code(region, region.Range()), raw)
	}))
	return f
}
