// Package convert turns dumps and maps into tables on disk, one file or many.
package convert

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/dump/symfile"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// Options say what to write.
type Options struct {
	// AsMap writes a perf map in place of an ELF file.
	AsMap bool
	// Target, if set, overrides the input's.
	Target elfwriter.Target
	// Table says how to resolve a dump.
	Table resolve.Request
	// During, if set, gives every dump its window. Otherwise a dump gets that of its recording beside
	// it, unless Alone is set or Table has a start or an end.
	During *locate.Recording
	Alone  bool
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
	// Window is nil unless a recording was given or looked for.
	Window *locate.Span
	// Skipped is set if the input was left out on purpose. A warning may say why.
	Skipped bool
	// UpToDate is set if the output was right already, and was left alone.
	UpToDate bool
	Err      error
}

// File converts one input, which may be a member of an archive.
func File(ctx context.Context, src files.Input, dst files.Output, options Options) *Result {
	if src.Reader != nil {
		return convertInput(ctx, src, dst, options, nil)
	}
	tree, err := files.OpenTree(ctx, src.Path, IsNeeded)
	if err != nil {
		return &Result{Input: src.Path, Output: dst.Name(), Err: err}
	}
	defer tree.Close()
	err = files.CheckOutput(dst, tree.Inputs()...)
	if tree.IsDir() {
		err = diag.InFile(src.Path, diag.Errorf(unix.EISDIR, "it is a directory or an archive; convert it as a tree"))
	}
	var warnings []diag.Warning
	if err == nil {
		_, warnings, err = tree.Sole(ctx, "dump or map", open.LooksLikeInput)
	}
	if err != nil {
		return &Result{Input: src.Path, Output: dst.Name(), Err: err}
	}
	result := convertInput(ctx, files.Input{Path: tree.Root}, dst, options, nil).shownBy(tree)
	result.Warnings = append(warnings, result.Warnings...)
	return result
}

// shownBy returns r with the paths that the user knows.
func (r *Result) shownBy(tree *files.Tree) *Result {
	r.Input, r.Err, r.Warnings = tree.Show(r.Input), tree.ShowError(r.Err), tree.ShowWarnings(r.Warnings)
	r.Window.Show(tree)
	return r
}

// convertInput takes the input's directory, if that has been listed.
func convertInput(
	ctx context.Context, src files.Input, dst files.Output, options Options, dir *locate.Directory,
) *Result {
	in, err := files.Open(ctx, src)
	if err != nil {
		return &Result{Input: src.Name(), Output: dst.Name(), Err: err}
	}
	defer in.Close()
	return convertContent(ctx, in, dst, options, dir)
}

// Opened is File for an input that is open already.
func Opened(ctx context.Context, in *files.Content, dst files.Output, options Options) *Result {
	return convertContent(ctx, in, dst, options, nil)
}

func convertContent(
	ctx context.Context, in *files.Content, dst files.Output, options Options, dir *locate.Directory,
) *Result {
	c := &conversion{Result: Result{Input: in.Name, Output: dst.Name()}, in: in, dst: dst, options: options}
	c.dir = cmp.Or(dir, locate.NewDirectory(filepath.Dir(in.Name)))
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
	dir     *locate.Directory
	// logs holds the paths of V8's logs beside the input.
	logs []string
	// inputs is nil until the dump and the logs have been hashed.
	inputs *xxh3.Hasher
	// out stays nil if the output is up to date.
	out *files.Draft
}

func (c *conversion) perm() fs.FileMode { return cmp.Or(c.options.Perm, c.in.Perm()) }

// read reads the dump, and hashes it meanwhile.
func (c *conversion) read(ctx context.Context) (d *open.File, err error) {
	const worthTwoProcessors = 4 << 20
	read := func() { d, err = open.Content(ctx, c.in, dump.ReadOptions{Target: c.options.Target}) }
	bulk.Both(len(c.in.Data) >= worthTwoProcessors, read, c.hashInputs)
	return d, err
}

func (c *conversion) run(ctx context.Context) error {
	if symfile.Detect(c.in.Data) {
		return diag.InFile(c.in.Name, diag.Errorf(diag.ErrFormat, "it is an ELF file, not a JIT dump or a perf map"))
	}
	if err := files.CheckOutput(c.dst, c.in); err != nil {
		return err
	}
	c.logs = c.dir.LogsOf(c.in)
	current := c.existingELF()
	// Which recording gives the window only shows once the dump has been read.
	if current != nil && !c.options.AsMap && !c.mayHaveWindow() && c.takeOver(current, c.recipe("")) {
		return nil
	}

	d, err := c.read(ctx)
	if err != nil {
		return err
	}
	if err := d.JoinLogs(ctx, c.logs); err != nil {
		return err
	}
	c.Format, c.Target, c.PID = d.Format, d.Target, d.PID
	defer func() { c.Warnings = append(d.Warnings.List(), c.Window.Notes()...) }()
	options, err := c.tableOptions(ctx, d)
	if err != nil {
		return err
	}
	var recipe string
	if !c.options.AsMap {
		recipe = c.recipe(c.Window.Key(d.Dump))
		if c.takeOver(current, recipe) {
			return nil
		}
	}
	table, err := c.resolve(ctx, d.Dump, options)
	switch {
	case err != nil:
		return err
	case current != nil && current.Note.Recipe == recipe:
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

// TableFor returns how to resolve a dump that lies in dir, and its window if one was given or looked for.
func (o Options) TableFor(
	ctx context.Context, d *open.File, dir *locate.Directory,
) (resolve.Options, *locate.Span, error) {
	var span *locate.Span
	var err error
	switch {
	case o.During != nil:
		span, err = o.During.SpanOf(d.Dump)
	case o.looksBeside(d.Content):
		span, err = dir.SpanOf(ctx, d)
	}
	if err != nil {
		return resolve.Options{}, nil, diag.InFile(d.Path, err)
	}
	request := o.Table
	if span.IsFound() {
		request.Start, request.End, request.Clock = dump.At(span.Start), dump.At(span.End), span.Clock
	}
	options, err := request.For(d.Dump)
	return options, span, diag.InFile(d.Path, err)
}

// looksBeside reports whether an input's window is left to the recordings beside it.
func (o Options) looksBeside(in *files.Content) bool {
	isGiven := o.During != nil || !o.Table.Start.IsZero() || !o.Table.End.IsZero()
	return !isGiven && !o.Alone && in.Info != nil && open.MayHaveTimes(in.Data)
}

func (c *conversion) mayHaveWindow() bool {
	return c.options.During != nil || c.options.looksBeside(c.in) && c.dir.HasRecordings()
}

func (c *conversion) tableOptions(ctx context.Context, d *open.File) (options resolve.Options, err error) {
	options, c.Window, err = c.options.TableFor(ctx, d, c.dir)
	if err == nil && c.Window.IsFound() {
		err = files.CheckOutput(c.dst, c.Window.Source)
	}
	return options, err
}

func (c *conversion) resolve(ctx context.Context, d *dump.Dump, options resolve.Options) (*resolve.Table, error) {
	options.FindReused, options.Lasting = !c.options.AsMap, true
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
