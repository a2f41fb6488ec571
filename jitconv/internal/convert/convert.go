// Package convert turns dumps and maps into tables on disk, one file or many.
package convert

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/emit"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/input"
	"github.com/jitconv/jitconv/jitconv/internal/model"
	"github.com/jitconv/jitconv/jitconv/internal/parallel"
	"github.com/jitconv/jitconv/jitconv/internal/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/symfile"
)

// Options say what to write.
type Options struct {
	// AsMap writes a perf map in place of an ELF file.
	AsMap bool
	// Target, if set, overrides the input's.
	Target elfwriter.Target
	// Table gives the options for resolving a dump, and TableKey is a text
	// that changes whenever they might.
	Table    func(*model.Dump) (resolve.Options, error)
	TableKey string
	// Rebuild writes outputs that are up to date, too.
	Rebuild bool
	// Thorough reads an input even if its output is up to date and notes no
	// warnings. Faults in line records only show that way.
	Thorough bool
}

// OutputName returns the base name of the output for the input at path.
func (o Options) OutputName(path string) string {
	if o.AsMap {
		return input.Stem(path) + input.MapSuffix
	}
	return input.Stem(path) + ".elf"
}

// Beside returns where the output for the input at path goes by default.
func (o Options) Beside(path string) string {
	return filepath.Join(filepath.Dir(path), o.OutputName(path))
}

// A Result describes a conversion, as far as it got.
type Result struct {
	Input, Output string
	Format        model.Format
	Target        elfwriter.Target
	PID           int
	Stats         resolve.Stats
	Warnings      []model.Warning
	// UpToDate is set if the output was right already, and was left alone.
	UpToDate bool
	Err      error
}

// File converts one input.
func File(ctx context.Context, src files.Source, dst files.Target, options Options) *Result {
	in, err := files.Open(ctx, src)
	if err != nil {
		return &Result{Input: src.Name(), Output: dst.Name(), Err: err}
	}
	defer in.Close()
	return Opened(ctx, in, dst, options)
}

// Opened is File for an input that is open already.
func Opened(ctx context.Context, in *files.Input, dst files.Target, options Options) *Result {
	c := &conversion{Result: Result{Input: in.Name, Output: dst.Name()}, in: in, dst: dst, options: options}
	defer func() {
		if c.out != nil {
			c.out.Close()
		}
	}()
	c.Err = files.Guard(in.Verify, func() error { return c.run(ctx) })
	if c.Err == nil && c.out != nil {
		c.Err = c.out.Commit(ctx)
	}
	c.UpToDate = c.Err == nil && c.out == nil
	return &c.Result
}

type conversion struct {
	Result
	in      *files.Input
	dst     files.Target
	options Options
	// out stays nil if the output is up to date.
	out *files.Output
}

const worthTwoProcessors = 2 << 20

func (c *conversion) run(ctx context.Context) error {
	if symfile.Detect(c.in.Data) {
		return fmt.Errorf("%s: it is an ELF file, not a JIT dump or a perf map", c.in.Name)
	}
	if err := files.CheckTarget(c.dst, c.in); err != nil {
		return err
	}
	var recipe string
	var current *symfile.File
	if existing := c.existingELF(); existing != nil {
		if recipe = c.recipe(); existing.Note.Recipe == recipe {
			current = existing
		}
	}
	if current != nil && !c.options.Thorough && current.Note.Warnings == 0 && current.HasAllCode() {
		c.Format, c.Target, c.PID, c.Stats = current.Note.Origin, current.Target(), current.Note.PID, current.Note.Stats
		return nil
	}

	var dump *input.Dump
	var err error
	parallel.Both(len(c.in.Data) >= worthTwoProcessors,
		func() { dump, err = input.Read(ctx, c.in, model.ReadOptions{Target: c.options.Target}) },
		func() {
			if recipe == "" && !c.options.AsMap {
				recipe = c.recipe()
			}
		})
	if err != nil {
		return err
	}
	c.Format, c.Target, c.PID = dump.Format, dump.Target, dump.PID
	defer func() { c.Warnings = dump.Warnings.List() }()
	table, err := c.resolve(ctx, dump.Dump)
	switch {
	case err != nil:
		return err
	case current != nil:
		return emit.TableELF(ctx, discard{}, table, recipe) // for its warnings
	case c.options.AsMap && c.mapIsCurrent(ctx, table):
		return nil
	}

	if c.out, err = files.Create(c.dst, c.in.Perm(), c.in); err != nil {
		return err
	}
	if c.options.AsMap {
		return emit.TableMap(ctx, c.out, table)
	}
	return emit.TableELF(ctx, c.out, table, recipe)
}

func (c *conversion) resolve(ctx context.Context, dump *model.Dump) (*resolve.Table, error) {
	options, err := c.options.Table(dump)
	if err != nil {
		return nil, files.Describe(dump.Path, err)
	}
	table, err := resolve.Resolve(ctx, dump, options)
	if err != nil {
		return nil, err
	}
	if c.Stats = table.Stats; len(table.Symbols) > 0 {
		return table, nil
	}

	why := "it records no code"
	switch {
	case len(dump.Regions) > 0:
		why = fmt.Sprintf("all its code lies outside the time window; its records run from %s to %s",
			model.FormatTime(dump.First), model.FormatTime(dump.Last))
	case len(dump.Warnings.List()) > 0:
		why = "no usable code record is left in it"
	}
	return nil, files.Describe(dump.Path, errors.New("no symbols to write: "+why))
}
