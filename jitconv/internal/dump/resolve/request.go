package resolve

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// A Request is what a user asks of a table, before its dump is known.
type Request struct {
	// Keep is "longest", "latest" or empty.
	Keep       string
	Start, End dump.Moment
	PlainNames bool
	// Clock is as in [Options].
	Clock dump.Clock
}

// For returns the options for one dump.
func (r Request) For(d *dump.Dump) (Options, error) {
	const longest, latest = "longest", "latest"
	options := Options{
		Latest: r.Keep == latest, PlainNames: r.PlainNames, Clock: r.Clock,
		Start: r.Start.From(d.First), End: r.End.From(d.First), HasEnd: !r.End.IsZero(),
	}
	needsTimes := r.Keep == longest || !r.Start.IsZero() || !r.End.IsZero()
	switch {
	case r.Keep != "" && r.Keep != longest && r.Keep != latest:
		return options, fmt.Errorf("cannot keep %q: use %s or %s", r.Keep, longest, latest)
	case needsTimes && !d.Format.Timed():
		d.Warnings.Add(diag.KindNoTimes, diag.Place{},
			"it has no times, so lifetimes and the time window are ignored, and later entries win")
	case options.HasEnd && options.Start > options.End:
		start, end := dump.FormatTime(options.Start), dump.FormatTime(options.End)
		return options, fmt.Errorf("the time window starts at %s, after it ends at %s", start, end)
	}
	return options, nil
}
