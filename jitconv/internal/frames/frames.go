// Package frames finds the functions whose stack frames are large, in a recording or in a dump.
package frames

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A Function is all versions of one, with the largest of their frames.
type Function struct {
	Place
	Size
	// Samples counts those that have it on their stack.
	Samples int

	// lastSample keeps a recursive function from counting a sample twice.
	lastSample int
}

// A Place tells a function from all others.
type Place struct {
	Name, File string
	Line       int
	// column, binary and raw tell apart those that look the same.
	column      int
	binary, raw string
}

// A Report is the functions over the limit, largest first.
type Report struct {
	Over []*Function
	// Checked counts all functions, and Unknown those of them that may be over the limit or not.
	Checked, Unknown int
	Warnings         []diag.Warning
}

// Run reads a recording or a dump, and reports the frames of more than limit bytes.
func Run(ctx context.Context, src files.Input, options replay.Options, limit uint64) (*Report, error) {
	if src.Reader != nil {
		return run(ctx, src, options, limit)
	}
	tree, err := files.OpenTree(ctx, src.Path, nil)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	path, warnings, err := perfdata.Find(ctx, tree)
	if errors.Is(err, fs.ErrNotExist) {
		path, warnings, err = tree.Sole(ctx, "recording or dump", open.LooksLikeInput)
	}
	if err != nil {
		return nil, err
	}
	report, err := run(ctx, files.Input{Path: path}, options, limit)
	if err != nil {
		return nil, tree.ShowError(err)
	}
	report.Warnings = tree.ShowWarnings(append(warnings, report.Warnings...))
	return report, nil
}

func run(ctx context.Context, src files.Input, options replay.Options, limit uint64) (*Report, error) {
	in, err := perfdata.OpenContent(ctx, src)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	session, err := replay.OpenIfRecording(ctx, in, options)
	if err != nil {
		return nil, err
	}
	all := functions{}
	var warnings []diag.Warning
	if session == nil {
		warnings, err = all.addDump(ctx, in)
	} else {
		defer session.Close()
		warnings, err = all.addRecording(ctx, session)
	}
	if err != nil {
		return nil, err
	}
	return all.report(limit, warnings), nil
}

type functions map[Place]*Function

func (all functions) at(place Place) *Function {
	if all[place] == nil {
		all[place] = &Function{Place: place}
	}
	return all[place]
}

func (all functions) report(limit uint64, warnings []diag.Warning) *Report {
	r := &Report{Checked: len(all), Warnings: warnings}
	for _, f := range all {
		if f.Bytes > limit {
			r.Over = append(r.Over, f)
		} else if !f.isKnown() {
			r.Unknown++
		}
	}
	slices.SortFunc(r.Over, func(a, b *Function) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(b.Samples, a.Samples), cmp.Compare(a.How, b.How))
	})
	return r
}
