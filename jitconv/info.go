package jitconv

import (
	"context"
	"io"
	"maps"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/inspect"
)

// Info describes a dump.
type Info struct {
	Format Format `json:"format"`
	// Origin is, for an ELF file, the format that it was made from.
	Origin  Format `json:"origin,omitempty"`
	Machine string `json:"machine"`
	// PID is 0 if neither the content nor the name gives it.
	PID int `json:"pid"`
	// Runtime is a guess from the names of the functions, or empty.
	Runtime string `json:"runtime"`
	// First and Last are the times of the earliest and the latest record.
	First Time `json:"first,omitzero"`
	Last  Time `json:"last,omitzero"`
	// Cycles is set if the dump says that its clock counts processor cycles,
	// which are then taken for nanoseconds.
	Cycles bool `json:"cycles,omitempty"`
	// Records counts the whole records by [Record.Type].
	Records map[string]int `json:"records"`
	// Overwriters lists the ten functions that overwrote the most code, and
	// MostRecompiled the ten with the most versions.
	Overwriters    []FunctionInfo `json:"overwriters"`
	MostRecompiled []FunctionInfo `json:"most_recompiled"`
}

// FunctionInfo sums up all versions of one function.
type FunctionInfo struct {
	// Name has no tier marks.
	Name     string `json:"name"`
	Versions int    `json:"versions"`
	// Overwrote is how many of their bytes earlier code had used.
	Overwrote uint64 `json:"overwrote_bytes"`
}

// Info reads all of the dump, and describes it.
func (d *Dump) Info(ctx context.Context) (*Info, error) {
	const listed = 10
	var summary *inspect.Summary
	err := d.use(func() (err error) {
		summary, err = inspect.Summarize(ctx, d.file.Dump, listed)
		return err
	})
	if err != nil {
		return nil, err
	}
	export := func(functions []inspect.Function) []FunctionInfo {
		exported := make([]FunctionInfo, len(functions))
		for i, f := range functions {
			exported[i] = FunctionInfo(f)
		}
		return exported
	}

	opened := d.file
	info := &Info{
		Format: Format(opened.Format), Machine: arch.Of(opened.Target).Name, PID: opened.PID, Runtime: summary.Runtime,
		Cycles: opened.Ticks, Records: maps.Clone(opened.Records),
		Overwriters: export(summary.Overwriters), MostRecompiled: export(summary.MostRecompiled),
	}
	if opened.ELF != nil {
		info.Origin = Format(opened.ELF.Note.Origin)
	}
	if opened.Format.Timed() && len(opened.Records) > 0 {
		info.First, info.Last = ClockTime(opened.First), ClockTime(opened.Last)
	}
	return info, nil
}

// Picture writes an SVG picture of the dump's code, by address and time. It shows where
// addresses were reused, and which code the table for options keeps there.
func (d *Dump) Picture(ctx context.Context, out Output, options TableOptions) error {
	if out.Path == "" && out.Writer == nil {
		return errNoOutput
	}
	if err := files.CheckOutput(files.Output(out), d.tree.Inputs()...); err != nil {
		return err
	}
	return files.Write(ctx, files.Output(out), []string{d.file.Path}, func(w io.Writer) error {
		return d.use(func() error {
			resolving, _, err := d.tableFor(ctx, options)
			if err != nil {
				return err
			}
			return inspect.Draw(ctx, w, d.file.Dump, resolving)
		})
	})
}
