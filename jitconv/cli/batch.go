package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/jitconv/jitconv/jitconv"
)

func convertBatch(ctx context.Context, con *console, inputs []string, options jitconv.BatchOptions) error {
	defer runtime.KeepAlive(make([]byte, 32<<20)) // a ballast, or collecting garbage takes most of a processor

	progress := progressBar{con: con, verb: "converting"}
	options.OnDone = func(conversion *jitconv.Conversion, total int) {
		con.report(conversion)
		progress.step(total)
	}
	conversions, err := jitconv.ConvertAll(ctx, inputs, options)
	progress.stop()
	if err != nil {
		return err
	}

	statuses, sum := map[jitconv.Status]int{}, jitconv.Stats{}
	warned, windows, timed := 0, 0, false
	for _, c := range conversions {
		statuses[c.Status]++
		if c.Err != nil || c.Status == jitconv.StatusSkipped {
			continue
		}
		if len(c.Warnings) > 0 {
			warned++
		}
		if hasRecording(c.Window) {
			windows++
		}
		timed = timed || c.Format != jitconv.FormatPerfMap && c.Stats.OverwrittenBytes > 0
		sum = addStats(sum, c.Stats)
	}
	if con.summarizes() {
		row := func(label string, n int) { con.line("%-13s %9s", label, grouped(n)) }
		row("converted", statuses[jitconv.StatusConverted])
		row("up to date", statuses[jitconv.StatusUpToDate])
		row("skipped", statuses[jitconv.StatusSkipped])
		row("failed", statuses[jitconv.StatusFailed])
		row("with warnings", warned)
		con.line("%-13s %9s  (%s)", "symbols", grouped(sum.Symbols), outcomes(sum))
		con.line("%s", overwritten(sum))
		if windows > 0 {
			con.line("%s made for the time of a recording", count(windows, "table"))
		}
		con.advise(sum, timed)
		con.adviseOfWindows(conversions)
	}
	if failed := statuses[jitconv.StatusFailed]; failed > 0 {
		return fmt.Errorf("%s of %s failed", grouped(failed), count(len(conversions), "file"))
	}
	return nil
}

func addStats(a, b jitconv.Stats) jitconv.Stats {
	return jitconv.Stats{
		Regions: a.Regions + b.Regions, Symbols: a.Symbols + b.Symbols, Cut: a.Cut + b.Cut, Dropped: a.Dropped + b.Dropped,
		Excluded: a.Excluded + b.Excluded, Renamed: a.Renamed + b.Renamed, LiveLost: a.LiveLost + b.LiveLost,
		CodeBytes: a.CodeBytes + b.CodeBytes, OverwrittenBytes: a.OverwrittenBytes + b.OverwrittenBytes,
	}
}

// A progressBar draws on a terminal, and keeps messages above itself.
type progressBar struct {
	con *console
	// verb says what is being done.
	verb string
	// done counts the recordings so far.
	done     int
	progress *mpb.Progress
	bar      *mpb.Bar
}

func (p *progressBar) step(total int) {
	if p.con.quiet || !isTerminal(os.Stderr) || p.con.json && isTerminal(os.Stdout) {
		return
	}
	if p.progress == nil {
		p.progress = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		p.bar = p.progress.AddBar(int64(total), mpb.BarRemoveOnComplete(),
			mpb.PrependDecorators(decor.CountersNoUnit(p.verb+" %d/%d")),
			mpb.AppendDecorators(decor.Percentage()))
		p.con.messages = p.progress
	}
	p.bar.Increment()
}

func (p *progressBar) stop() {
	if p.progress != nil {
		p.bar.Abort(true) // which does nothing to a full bar
		p.progress.Wait()
		p.progress, p.con.messages = nil, os.Stderr
	}
}
