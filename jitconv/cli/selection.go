package cli

import (
	"cmp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/view"
)

func selectionFlags() []cli.Flag {
	return []cli.Flag{
		option("time", "use only the samples in `START,END`: seconds on perf's clock, or +2.5s from the first sample"),
		option("pid", "use only the samples of the processes `PIDS`, separated by commas"),
		option("tid", "use only the samples of the threads `TIDS`, separated by commas"),
	}
}

// selectionOptions reads the flags of selectionFlags.
func selectionOptions(c *cli.Context) (selection replay.Selection, err error) {
	if selection.PIDs, err = idsFlag(c, "pid"); err != nil {
		return selection, err
	}
	if selection.TIDs, err = idsFlag(c, "tid"); err != nil || !c.IsSet("time") {
		return selection, err
	}
	start, end, hasComma := strings.Cut(c.String("time"), ",")
	start, end = strings.TrimSpace(start), strings.TrimSpace(end)
	var from, until jitconv.Time
	err = cmp.Or(from.UnmarshalText([]byte(start)), until.UnmarshalText([]byte(end)))
	areAlike := strings.HasPrefix(start, "+") == strings.HasPrefix(end, "+")
	switch {
	case !hasComma || err != nil:
		return selection, usagef("--time takes START,END such as +2s,+2.5s or 462.7,463, where either may be left out; not %q", c.String("time"))
	case areAlike && !until.IsZero() && from.Nanoseconds() > until.Nanoseconds():
		return selection, usagef("--time: %s is after %s", start, end)
	}
	selection.From, selection.Until = dump.Moment(from), dump.Moment(until)
	return selection, nil
}

func idsFlag(c *cli.Context, name string) (ids []int, err error) {
	if !c.IsSet(name) {
		return nil, nil
	}
	return parseIDs(name, c.String(name))
}

// parseIDs reads the list of pids or thread ids that was given to a flag.
func parseIDs(name, list string) (ids []int, err error) {
	for text := range strings.SplitSeq(list, ",") {
		id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
		if err != nil {
			return nil, usagef("--%s takes numbers with commas between them, not %q", name, list)
		}
		ids = append(ids, int(id))
	}
	return ids, nil
}

// narrowingOptions returns those on the command line that leave samples or frames out.
func narrowingOptions(c *cli.Context) string {
	var given []string
	for _, name := range []string{"time", "pid", "tid", "event", "from"} {
		if c.IsSet(name) {
			given = append(given, "--"+name, c.String(name))
		}
	}
	for _, name := range []string{"only-jit", "no-inline"} {
		if c.Bool(name) {
			given = append(given, "--"+name)
		}
	}
	return strings.Join(given, " ")
}

// loadProfile loads a profile, and readies it for a format. It adds a warning if --start and --end have done nothing,
// since they are easily taken for a selection of samples.
func loadProfile(
	c *cli.Context, con *console, paths []string, options pipeline.Options, f *format,
) (*pipeline.Result, error) {
	in, err := findRecordings(c, paths...)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if c.IsSet("diff-base") {
		if options.Base, err = findRecordings(c, c.String("diff-base")); err != nil {
			return nil, err
		}
		defer options.Base.Close()
	}
	if !in.IsSingle {
		defer runtime.KeepAlive(make([]byte, 32<<20)) // a ballast, as each recording leaves only garbage
	}
	progress := progressBar{con: con, verb: "reading"}
	defer progress.stop()
	options.OnDone = func(outcome replay.Outcome, total int) { progress.stepPast(outcome.Err, total) }
	options.Jobs, options.KeepLabels = c.Int("jobs"), f == pprofFormat
	options.Build.KeepTimes, options.Build.OneEvent = f.hasTimes, f == foldedFormat
	isForViewing := f != pprofFormat && f != foldedFormat
	options.Build.MarkUncertain = isForViewing
	var hasTable atomic.Bool
	tableOptions := options.Build.Table
	options.Build.Table = func(d *dump.Dump) (resolve.Options, error) {
		hasTable.CompareAndSwap(false, d.Format.Timed())
		return tableOptions(d)
	}
	result, err := pipeline.Load(c.Context, in, options)
	if err == nil && !hasTable.Load() && (c.IsSet("start") || c.IsSet("end")) {
		const text = "--start and --end have no effect here: they choose among a dump's code, where its times " +
			"do not fit the samples; to select samples, use --time START,END"
		result.Report.Warnings = append(result.Report.Warnings, diag.NewWarning(diag.KindNoTimes, "", text))
	}
	if err == nil && isForViewing {
		result.Report.NarrowedBy = narrowingOptions(c)
		view.Prepare(result.Profile)
	}
	return result, err
}
