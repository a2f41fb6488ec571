// Package convert turns dumps and maps into tables on disk, one file or many.
package convert

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// Options say what to write.
type Options struct {
	// AsMap writes a perf map in place of an ELF file.
	AsMap bool
	// Target, if set, overrides the input's.
	Target elfwriter.Target
	// Table gives the options for resolving a dump, and TableKey is a text
	// that changes whenever they might.
	Table    func(*dump.Dump) (resolve.Options, error)
	TableKey string
	// Rebuild writes outputs that are up to date, too.
	Rebuild bool
	// Thorough reads an input even if its output is up to date and notes no
	// warnings. Faults in line records only show that way.
	Thorough bool
	// ForOProfile writes a .jo, with the permissions in Perm in place of the input's.
	ForOProfile bool
	Perm        fs.FileMode
}

// OutputName returns the base name of the output for the input at path.
func (o Options) OutputName(path string) string {
	if o.AsMap {
		return open.Stem(path) + open.MapSuffix
	}
	return open.Stem(path) + ".elf"
}

// Beside returns where the output for the input at path goes by default.
func (o Options) Beside(path string) string {
	return filepath.Join(filepath.Dir(path), o.OutputName(path))
}

// A Result describes a conversion, as far as it got.
type Result struct {
	Input, Output string
	Format        dump.Format
	Target        elfwriter.Target
	PID           int
	Stats         resolve.Stats
	Warnings      []diag.Warning
	// UpToDate is set if the output was right already, and was left alone.
	UpToDate bool
	Err      error
}

// File converts one input.
func File(ctx context.Context, src files.Input, dst files.Output, options Options) *Result {
	in, err := files.Open(ctx, src)
	if err != nil {
		return &Result{Input: src.Name(), Output: dst.Name(), Err: err}
	}
	defer in.Close()
	return Opened(ctx, in, dst, options)
}

// Opened is File for an input that is open already.
func Opened(ctx context.Context, in *files.Content, dst files.Output, options Options) *Result {
	c := &conversion{Result: Result{Input: in.Name, Output: dst.Name()}, in: in, dst: dst, options: options}
	defer func() { c.out.Close() }()
	c.Err = files.Guard(in.Verify, func() error { return c.run(ctx) })
	if c.Err == nil && c.out != nil {
		c.Err = c.out.Commit(ctx)
	}
	c.UpToDate = c.Err == nil && c.out == nil
	return &c.Result
}

type conversion struct {
	Result
	in      *files.Content
	dst     files.Output
	options Options
	// logs holds the paths of V8's logs beside the input.
	logs []string
	// out stays nil if the output is up to date.
	out *files.Draft
}

func (c *conversion) perm() fs.FileMode { return cmp.Or(c.options.Perm, c.in.Perm()) }

func (c *conversion) run(ctx context.Context) error {
	if symfile.Detect(c.in.Data) {
		return diag.InFile(c.in.Name, diag.Errorf(diag.ErrFormat, "it is an ELF file, not a JIT dump or a perf map"))
	}
	if err := files.CheckOutput(c.dst, c.in); err != nil {
		return err
	}
	c.logs = open.LogsBeside(c.in)
	var recipe string
	var current *symfile.File
	if !c.options.AsMap {
		recipe, current = c.recipe(), c.existingELF()
	}
	isCurrent := current != nil && current.Note.Recipe == recipe
	if isCurrent && !c.options.Thorough && current.Note.Warnings == 0 && current.HasAllCode() {
		c.Format, c.Target, c.PID, c.Stats = current.Note.Origin, current.Target(), current.Note.PID, current.Note.Stats
		return nil
	}

	d, err := open.Content(ctx, c.in, dump.ReadOptions{Target: c.options.Target})
	if err != nil {
		return err
	}
	if err := d.JoinLogs(ctx, c.logs); err != nil {
		return err
	}
	c.Format, c.Target, c.PID = d.Format, d.Target, d.PID
	defer func() { c.Warnings = d.Warnings.List() }()
	table, err := c.resolve(ctx, d.Dump)
	switch {
	case err != nil:
		return err
	case isCurrent:
		return writeELF(ctx, files.Discard{}, table, recipe, c.options) // for its warnings
	case c.options.AsMap && c.mapIsCurrent(ctx, table):
		return nil
	}

	if c.out, err = files.Create(c.dst, c.perm(), c.in); err != nil {
		return err
	}
	if c.options.AsMap {
		return writeMap(ctx, c.out, table)
	}
	return writeELF(ctx, c.out, table, recipe, c.options)
}

func (c *conversion) resolve(ctx context.Context, d *dump.Dump) (*resolve.Table, error) {
	options, err := c.options.Table(d)
	if err != nil {
		return nil, diag.InFile(d.Path, err)
	}
	options.FindReused = !c.options.AsMap
	table, err := resolve.Resolve(ctx, d, options)
	if err != nil {
		return nil, err
	}
	c.Stats = table.Stats
	if len(table.Symbols) > 0 {
		return table, nil
	}

	why := "it records no code"
	switch {
	case len(d.Regions) > 0:
		why = fmt.Sprintf("all its code lies outside the time window; its records run from %s to %s",
			dump.FormatTime(d.First), dump.FormatTime(d.Last))
	case len(d.Warnings.List()) > 0:
		why = "no usable code record is left in it"
	}
	return nil, diag.InFile(d.Path, diag.Errorf(diag.ErrNoSymbols, "no symbols to write: %s", why))
}
