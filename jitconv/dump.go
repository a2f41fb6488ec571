package jitconv

import (
	"cmp"
	"context"
	"io/fs"
	"iter"
	"path/filepath"
	"slices"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/convert"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/timeline"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// A Dump is an open dump, perf map, or ELF file that jitconv wrote. It and its
// views are safe for concurrent use, and fail once it is closed.
type Dump struct {
	mutex  sync.Mutex
	file   *open.File
	closed bool
	// listings counts the calls of Records under way, which keep the file open.
	listings int

	// tree holds the file, and is closed with it if ownsTree is set.
	tree     *files.Tree
	ownsTree bool
	dir      *locate.Directory
	during   *locate.Recording
	// others holds the warnings of the tree and the recording.
	others []diag.Warning

	// These are made when they are first needed.
	lines  dump.LineReader
	index  *timeline.Index
	deaths []uint64

	warnedOfEarlyTime bool
}

// Open reads a dump. It holds what the file had at that moment. V8's logs of the
// same run are read too, if they lie beside it.
//
// A directory or a tar file stands for the only dump or map in it.
func Open(ctx context.Context, in Input) (*Dump, error) {
	if in.Reader != nil {
		return openIn(ctx, files.Input(in), new(files.Tree), locate.NewDirectory(""))
	}
	tree, err := files.OpenTree(ctx, in.Path, convert.IsNeeded)
	if err != nil {
		return nil, err
	}
	var d *Dump
	path, warnings, err := tree.Sole(ctx, "dump or map", open.LooksLikeInput)
	if err == nil {
		d, err = openIn(ctx, files.Input{Path: path}, tree, locate.NewDirectory(filepath.Dir(path)))
	}
	if err != nil {
		tree.Close()
		return nil, err
	}
	d.ownsTree, d.others = true, warnings
	return d, nil
}

func openIn(ctx context.Context, in files.Input, tree *files.Tree, dir *locate.Directory) (*Dump, error) {
	opened, err := open.Input(ctx, in, dump.ReadOptions{})
	if err != nil {
		return nil, tree.ShowError(err)
	}
	d := &Dump{file: opened, tree: tree, dir: dir}
	if err := d.use(func() error { return opened.JoinLogs(ctx, dir.LogsOf(opened.Content)) }); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// OpenAll yields each dump and map that [ConvertAll] finds in a directory or a tar file, or else
// the file at path. Each is closed as the loop moves on. An error for one file stops no other.
func OpenAll(ctx context.Context, path string) iter.Seq2[*Dump, error] {
	return func(yield func(*Dump, error) bool) {
		tree, err := files.OpenTree(ctx, path, convert.IsNeeded)
		if err != nil {
			yield(nil, err)
			return
		}
		defer tree.Close()
		for _, found := range convert.List(ctx, tree) {
			var d *Dump
			if err = cmp.Or(ctx.Err(), found.Err); err == nil {
				d, err = openIn(ctx, files.Input{Path: found.Path}, tree, found.Dir)
			}
			wantsMore := yield(d, err)
			if d != nil {
				d.Close()
			}
			if !wantsMore || ctx.Err() != nil {
				return
			}
		}
	}
}

// Path returns what messages call the dump. It may lead through a tar file.
func (d *Dump) Path() string { return d.tree.Show(d.file.Path) }

// Close releases the dump.
func (d *Dump) Close() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.closed = true
	return d.release()
}

// release closes the file once nothing needs it.
func (d *Dump) release() error {
	if !d.closed || d.listings > 0 {
		return nil
	}
	if d.ownsTree {
		defer d.tree.Close()
	}
	return d.file.Content.Close()
}

func (d *Dump) errClosed() error { return diag.InFile(d.Path(), fs.ErrClosed) }

// use runs work, which may touch the dump's bytes.
func (d *Dump) use(work func() error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return d.errClosed()
	}
	return d.tree.ShowError(files.Guard(d.file.Content.Verify, work))
}

// Warnings returns the problems found so far. Those in line records only show
// once [Dump.Info] or a lookup has read them.
func (d *Dump) Warnings() []Warning {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return exportWarnings(d.tree.ShowWarnings(slices.Concat(d.others, d.file.Warnings.List())))
}

// A Record is one record of a dump, one line of a map, or one ELF symbol.
type Record struct {
	// Offset and Length say where it is in the decompressed file.
	Offset int `json:"offset"`
	Length int `json:"length"`
	// Type is one of load, unload, move, debug, unwind, close, entry and
	// symbol, or "unknown-" and a number.
	Type    string  `json:"type"`
	Time    Time    `json:"time,omitzero"`
	Address Address `json:"address"`
	Size    uint64  `json:"size"`
	Name    string  `json:"name,omitempty"`
}

// Records calls visit for each whole record in file order, until it returns an
// error. visit may call the methods of d and of its views.
func (d *Dump) Records(ctx context.Context, visit func(Record) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	list := func(r dump.Record) {
		record := Record{Offset: r.Offset, Length: r.Length, Type: r.Type, Address: Address(r.Addr), Size: r.Size, Name: r.Name.Copy()}
		if d.file.Format.Timed() {
			record.Time = ClockTime(r.Time)
		}
		if ctx.Err() == nil {
			if err := visit(record); err != nil {
				cancel(err)
			}
		}
	}
	// Listing reads the bytes anew and shares nothing else, so it needs no lock.
	if err := d.beginListing(); err != nil {
		return err
	}
	defer d.endListing()
	_, err := open.Content(ctx, d.file.Content, dump.ReadOptions{OnRecord: list})
	return cmp.Or(context.Cause(ctx), err)
}

func (d *Dump) beginListing() error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return d.errClosed()
	}
	d.listings++
	return nil
}

func (d *Dump) endListing() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.listings--
	_ = d.release() // Close has returned long ago
}

// AllRecords yields what [Dump.Records] visits. An error comes last, with a zero record.
func (d *Dump) AllRecords(ctx context.Context) iter.Seq2[Record, error] {
	return iterate(func(visit func(Record) error) error { return d.Records(ctx, visit) })
}

// iterate turns a function that takes a callback into an iterator.
func iterate[T any](each func(visit func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		stopped := false
		err := each(func(value T) error {
			if !yield(value, nil) {
				stopped = true
				return context.Canceled
			}
			return nil
		})
		if err != nil && !stopped {
			var none T
			yield(none, err)
		}
	}
}

// A Location is what an address belongs to.
type Location struct {
	// Symbol is the function, or in a [Table] the piece of one.
	Symbol Symbol
	// Offset is the address less the symbol's.
	Offset uint64
	// File and Line are empty where the dump has none.
	File string
	Line int
	// Chain is set if the code was inlined. It starts with the innermost function, which
	// File and Line lie in, and ends with the symbol.
	Chain *SourceFrame
}

// A SourceFrame is a place in a function, within a chain of inlined calls.
type SourceFrame struct {
	Function string
	// File and Line are empty where the dump has none.
	File string
	Line int
	// Caller is where this function was inlined, or nil.
	Caller *SourceFrame
}

func chainFrom(row dump.Line, outermost string) *SourceFrame {
	frame := &SourceFrame{Function: outermost, File: row.File.Copy(), Line: int(row.Line)}
	if row.Call != nil {
		frame.Function, frame.Caller = row.Call.Function.Copy(), chainFrom(row.Call.From, outermost)
	}
	return frame
}

func (d *Dump) locate(symbol Symbol, region *dump.Region, addr Address) *Location {
	row := d.lines.At(d.file.Dump, region, uint64(addr))
	location := &Location{Symbol: symbol, Offset: uint64(addr - symbol.Address), File: row.File.Copy(), Line: int(row.Line)}
	if row.Call != nil {
		location.Chain = chainFrom(row, symbol.Name)
	}
	return location
}
