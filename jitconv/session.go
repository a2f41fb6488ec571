package jitconv

import (
	"cmp"
	"context"

	"github.com/jitconv/jitconv/jitconv/internal/convert/opsession"
)

// SessionOptions say what [ConvertSession] converts.
type SessionOptions struct {
	// SessionDir is OProfile's session directory, which holds "samples".
	SessionDir string
	// DumpDir defaults to /tmp/.oprofile/jitdump, where OProfile's agents write.
	DumpDir string
	// Start and End are the time of profiling, since 1970.
	Start, End Time
	// DeleteDumps removes each dump that was converted and that no process
	// has open. OnlyOwn limits that to the caller's own files.
	DeleteDumps, OnlyOwn bool
}

// ConvertSession does the job of OProfile's opjitconv. It converts each PID.dump
// that has samples in the session to a PID.jo, where opreport looks for it.
//
// A dump that fails stops no other: its Conversion has the error.
func ConvertSession(ctx context.Context, options SessionOptions) ([]*Conversion, error) {
	table := TableOptions{Start: options.Start, End: options.End, DumpAlone: true}
	prepared, _, err := ConvertOptions{TableOptions: table}.prepare(ctx)
	if err != nil {
		return nil, err
	}
	results, err := opsession.Run(ctx, opsession.Options{
		SessionDir: options.SessionDir, DumpDir: cmp.Or(options.DumpDir, "/tmp/.oprofile/jitdump"),
		Delete: options.DeleteDumps, OnlyOwn: options.OnlyOwn, Convert: prepared,
	})
	var conversions []*Conversion
	for _, result := range results {
		c := exportResult(result.Result)
		c.Deleted = result.Deleted
		conversions = append(conversions, c)
	}
	return conversions, err
}
