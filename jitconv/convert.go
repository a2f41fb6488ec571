package jitconv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/convert"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
)

// ConvertOptions say what [Convert] writes. The zero value gives an ELF file.
type ConvertOptions struct {
	TableOptions
	// Format is FormatELF or FormatPerfMap.
	Format Format
	// During, if set, is a perf recording whose samples give Start and End, in place of
	// any that lies beside the dump.
	During Input
	// Machine overrides the input's, which for a map is this machine's. It
	// takes names such as x86-64, i386, aarch64, arm, riscv64, ppc64le and s390x.
	Machine string
	// Rebuild also writes an output that is up to date.
	Rebuild bool
}

// A Status is how a conversion ended.
type Status string

// The ends of a conversion.
const (
	StatusConverted Status = "converted"
	// StatusUpToDate means that the output was made from the same content
	// and options, and was left alone.
	StatusUpToDate Status = "up-to-date"
	// StatusSkipped is for a dump that [ConvertSession] had no use for or found locked, and
	// for a file in a tree that [ConvertAll] leaves out. Its warning then says why.
	StatusSkipped Status = "skipped"
	StatusFailed  Status = "failed"
)

// A Conversion describes the conversion of one input, as far as it got.
type Conversion struct {
	Input  string `json:"input"`
	Output string `json:"output,omitempty"`
	Status Status `json:"status"`
	// Err is set for StatusFailed.
	Err error `json:"-"`
	// Format, Machine and PID describe the input.
	Format   Format    `json:"format,omitempty"`
	Machine  string    `json:"machine,omitempty"`
	PID      int       `json:"pid,omitempty"`
	Stats    Stats     `json:"stats"`
	Warnings []Warning `json:"warnings"`
	// Window is nil unless a recording was given or looked for.
	Window *Window `json:"window,omitempty"`
	// Deleted is set if [ConvertSession] removed the input.
	Deleted bool `json:"deleted,omitempty"`
}

// Convert writes the table of a dump or a map. With a zero Output, jit-7.dump
// gives jit-7.elf or jit-7.resolved.map beside it. A path may lead through a tar file,
// as hosts.tar.gz/a/jit-7.dump does, and then needs an Output.
//
// The Conversion is never nil. After an error, its warnings may say more.
func Convert(ctx context.Context, in Input, out Output, options ConvertOptions) (*Conversion, error) {
	prepared, warnings, err := options.prepare(ctx)
	if err == nil && out.Path == "" && out.Writer == nil {
		out.Path = prepared.Beside(in.Path)
		if in.Path == "" || files.IsTree(in.Path) && !files.IsDir(in.Path) {
			err = errors.New("an input that is no file of its own needs an output")
		}
	}
	result := &convert.Result{Input: in.Path, Err: err}
	if err == nil {
		prepared.Thorough = true
		result = convert.File(ctx, files.Input(in), files.Output(out), prepared)
	}
	result.Warnings = append(warnings, result.Warnings...)
	return exportResult(result), result.Err
}

// prepare checks the options. The warnings are those of the recording in During.
func (o ConvertOptions) prepare(ctx context.Context) (options convert.Options, warnings []diag.Warning, err error) {
	options = o.forConvert()
	options.AsMap, options.Rebuild = o.Format == FormatPerfMap, o.Rebuild
	if o.Format != "" && o.Format != FormatELF && o.Format != FormatPerfMap {
		return options, nil, fmt.Errorf("cannot convert to %q: use %s or %s", o.Format, FormatELF, FormatPerfMap)
	}
	if o.Machine != "" {
		if options.Target, err = arch.Parse(o.Machine); err != nil {
			return options, nil, err
		}
	}
	if o.During.Path == "" && o.During.Reader == nil {
		return options, nil, nil
	}

	if !o.Start.IsZero() || !o.End.IsZero() {
		return options, nil, errTwoWindows
	}
	options.During, warnings, err = locate.ReadRecording(ctx, files.Input(o.During))
	return options, warnings, err
}

var errTwoWindows = errors.New("a recording gives the time window, so a start or an end cannot")

func exportResult(r *convert.Result) *Conversion {
	c := &Conversion{
		Input: r.Input, Output: r.Output, Status: StatusConverted, Err: r.Err,
		Format: Format(r.Format), PID: r.PID, Stats: Stats(r.Stats), Warnings: exportWarnings(r.Warnings),
		Window: exportWindow(r.Window),
	}
	if r.Format != "" {
		c.Machine = arch.Of(r.Target).Name
	}
	if r.Err != nil {
		c.Status = StatusFailed
	} else if r.Skipped {
		c.Status = StatusSkipped
	} else if r.UpToDate {
		c.Status = StatusUpToDate
	}
	return c
}

// BatchOptions say how [ConvertAll] works.
type BatchOptions struct {
	ConvertOptions
	// OutputDir mirrors each input tree. If it is empty, outputs go beside
	// their inputs, and those of hosts.tar.gz into hosts.tar.gz.d.
	OutputDir string
	// Jobs is how many files are converted at once. 0 means one a processor.
	Jobs int
	// AllWarnings also reads the inputs whose outputs are up to date. Without
	// it, faults in their line records are not reported again.
	AllWarnings bool
	// OnDone, if set, is called as each of the total conversions ends, one
	// call at a time.
	OnDone func(c *Conversion, total int)
}

// ConvertAll converts the files among inputs, and each *.dump and perf-*.map
// in the directories and tar files, compressed or not. It runs in parallel within a
// bounded amount of memory. Archives are unpacked into [os.TempDir] meanwhile.
//
// A file that fails stops no other: its Conversion has the error. The error
// that is returned is for bad options, for finding no file, and for cancellation.
func ConvertAll(ctx context.Context, inputs []string, options BatchOptions) ([]*Conversion, error) {
	if options.Jobs < 0 {
		return nil, fmt.Errorf("cannot run %d jobs at once", options.Jobs)
	}
	prepared, warnings, err := options.prepare(ctx)
	if err != nil {
		return nil, err
	}
	prepared.Thorough = options.AllWarnings
	batch, err := convert.Plan(ctx, inputs, options.OutputDir, prepared)
	if err != nil {
		return nil, err
	}
	defer batch.Close()

	conversions := make([]*Conversion, len(batch.Jobs))
	err = batch.Run(ctx, options.Jobs, func(i int, result *convert.Result) {
		result.Warnings, warnings = append(warnings, result.Warnings...), nil // the recording's, once
		conversions[i] = exportResult(result)
		if options.OnDone != nil {
			options.OnDone(conversions[i], len(conversions))
		}
	})
	conversions = slices.DeleteFunc(conversions, func(c *Conversion) bool { return c == nil })
	if err == nil && !slices.ContainsFunc(conversions, func(c *Conversion) bool { return c.Status != StatusSkipped }) {
		err = fmt.Errorf("%s: no *.dump or perf-*.map was found", strings.Join(inputs, ", "))
	}
	return conversions, err
}
