package assemble

import (
	"context"
	"encoding/hex"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A builder adds the samples of a replay to a profile.
type builder struct {
	ctx                      context.Context
	session                  *replay.Session
	profile                  *profile.Profile
	keepTimes, markUncertain bool
	// end is the last time that is selected.
	end      uint64
	warnings []diag.Warning

	// columns holds the indexes in a sample's values for each event.
	columns [][]int
	totals  map[perfdata.CounterKey]uint64
	// uncounted is the time in gaps that no count of samples has yet.
	uncounted uint64
	// lastPeriod is that of the latest real sample, since jitconv record may lower its rate.
	lastPeriod uint64

	mappings map[mappingKey]*profile.Mapping
	// byRecorded spares most frames the making of a mappingKey.
	byRecorded map[*perfdata.Mapping]*profile.Mapping
	threads    map[threadKey]int32
	// The store takes samples on a goroutine of its own. sites counts those that it was told of.
	store *store
	relay *bulk.Relay[delivery]
	sites uint32

	natives *natives
}

type mappingKey struct {
	lo, hi, offset uint64
	// file tells a library from the one that has replaced it.
	file native.File
}

type threadKey struct {
	pid, tid int
	name     string
}

// newBuilder returns a visitor for the session's replay. Call finish after the replay.
func newBuilder(ctx context.Context, session *replay.Session, options Options) (*builder, error) {
	columns, shown, warnings, err := selectEvent(session, options)
	if err != nil {
		return nil, err
	}
	expected := min(session.Window.Samples/2, 1<<16) // stacks and frames, so that their tables rarely grow
	p := &profile.Profile{
		Frames: make([]profile.Frame, 0, expected), Stacks: profile.NewStacks(expected),
		Samples: profile.NewSamples(1+len(columns), expected),
	}
	b := &builder{
		ctx: ctx, session: session, profile: p, keepTimes: options.KeepTimes, end: min(session.Span().Hi, session.Window.Last), warnings: warnings,
		markUncertain: options.KeepTimes || options.MarkUncertain,
		columns:       make([][]int, len(session.Recording.Events)), totals: map[perfdata.CounterKey]uint64{},
		mappings: map[mappingKey]*profile.Mapping{}, byRecorded: map[*perfdata.Mapping]*profile.Mapping{},
		threads: map[threadKey]int32{},
		natives: &natives{
			session: session, profile: p, withLines: options.NativeLines, kernel: session.Kernel,
			byBinary: map[*native.Binary]*batch{},
		},
	}
	frames := make(map[frameKey]profile.FrameID, expected)
	b.store = &store{profile: p, natives: b.natives, keepTimes: b.keepTimes, frames: frames}
	b.relay = bulk.NewRelay(b.store.take)
	b.describe(columns, shown)
	return b, nil
}

// describe fills the profile's header.
func (b *builder) describe(columns []column, shown int) {
	p, window := b.profile, b.session.Window
	p.Values = []profile.Value{{Name: profile.SamplesValue, Unit: "count"}}
	for _, c := range columns {
		for _, e := range c.events {
			b.columns[e.Index] = append(b.columns[e.Index], len(p.Values))
		}
		p.Values = append(p.Values, profile.Value{Name: diag.Escape(c.name), Unit: c.unit})
	}
	p.PeriodType = p.Values[1+shown]
	p.Shown = p.PeriodType.Name
	if isWaiting(p.Shown) {
		p.Counted = 1 + shown
	}
	p.Duration = int64(window.Last - window.First)
	if b.keepTimes {
		p.Origin = window.First
	}
	if wall, known := b.session.Recording.WallTime(window.First); known {
		p.Start = int64(wall)
	}
}

// Needs implements [replay.Visitor].
func (b *builder) Needs() replay.Needs { return replay.AllFrames }

// Other implements [replay.Visitor].
func (b *builder) Other(r *perfdata.Record, _ procs.Change) error {
	if r.Type == perfdata.RecordMmap || r.Type == perfdata.RecordMmap2 {
		b.natives.noteKernel(r)
	}
	// A sample that is not selected still moves its group's counters.
	var skipped perfdata.Sample
	if r.Type == perfdata.RecordSample && r.DecodeSample(&skipped) {
		for c := range b.session.Recording.Counters(&skipped) {
			b.totals[c.CounterKey] = c.Total
		}
	}
	return nil
}

// Sample implements [replay.Visitor].
func (b *builder) Sample(_ *perfdata.Record, s *replay.Sample) error {
	d := b.relay.Filling
	for _, f := range s.Frames {
		if f.Number == 0 {
			f.Number = b.addSite(&f.Site, false)
		}
		number := f.Number
		if b.markUncertain && f.IsUncertain(s.Time) {
			number = b.addSite(&f.Site, true)
		}
		d.stacks = append(d.stacks, number)
	}
	sample := deliveredSample{thread: b.threadOf(s), depth: len(s.Frames)}
	if b.keepTimes {
		sample.time = max(min(s.Time, b.end), b.profile.Origin)
	}
	d.samples = append(d.samples, sample)
	first := len(d.values)
	d.values = append(d.values, make([]int64, len(b.profile.Values))...)
	b.measure(s, d.values[first:])
	if len(d.stacks)+len(d.values) >= fullDelivery {
		b.relay.Pass()
	}
	return nil
}

// measure adds what a sample has measured to values.
func (b *builder) measure(s *replay.Sample, values []int64) {
	values[0] += b.countOf(s)
	add := func(e *perfdata.Event, period uint64) {
		for _, column := range b.columns[e.Index] {
			values[column] += int64(period)
		}
	}
	grouped := false
	for c := range b.session.Recording.Counters(&s.Sample) {
		add(c.Event, c.Total-min(c.Total, b.totals[c.CounterKey]))
		b.totals[c.CounterKey], grouped = c.Total, true
	}
	if !grouped {
		add(s.Event, s.Period)
	}
}

// countOf returns how many samples a record stands for. A gap may be shorter than one period,
// so a sample is counted whenever the gaps add up to one.
func (b *builder) countOf(s *replay.Sample) int64 {
	if s.Event.IsOffCPU() {
		return 1
	}
	if s.Gap() == 0 {
		b.lastPeriod = s.Period
		return 1
	}
	period := max(s.Event.UsualPeriod(), b.lastPeriod)
	b.uncounted += s.Period
	count := b.uncounted / period
	b.uncounted %= period
	return int64(count)
}

func (b *builder) threadOf(s *replay.Sample) int32 {
	key := threadKey{s.PID, s.TID, b.session.Processes.ThreadName(s.TID)}
	index, known := b.threads[key]
	if !known {
		index = int32(len(b.threads))
		b.threads[key] = index
		b.profile.Threads = append(b.profile.Threads, profile.NewThread(key.pid, key.tid, diag.Escape(key.name)))
	}
	return index
}

// addSite tells the store of a site, and returns its number there.
func (b *builder) addSite(at *replay.Site, isUncertain bool) uint32 {
	m := at.Mapping
	if at.Region != nil {
		m = &allJITCode
	}
	if m != nil && b.byRecorded[m] == nil {
		b.byRecorded[m] = b.mappingOf(m)
	}
	added := site{Site: *at, isUncertain: isUncertain, mapping: b.byRecorded[m], batch: b.natives.batchOf(b.ctx, at)}
	b.relay.Filling.sites = append(b.relay.Filling.sites, added)
	b.sites++
	return b.sites
}

var allJITCode = perfdata.Mapping{Range: interval.Range{Hi: math.MaxUint64}, Path: profile.JITFile}

func (b *builder) mappingOf(m *perfdata.Mapping) *profile.Mapping {
	key := mappingKey{m.Lo, m.Hi, m.Offset, b.session.FileOf(m)}
	if known := b.mappings[key]; known != nil {
		return known
	}
	isJIT := m == &allJITCode
	added := &profile.Mapping{
		Start: m.Lo, Limit: m.Hi, Offset: m.Offset, File: diag.Escape(m.Path), BuildID: hex.EncodeToString(b.session.BuildID(m)),
		HasFunctions: isJIT, HasFiles: isJIT, HasLines: isJIT,
	}
	b.mappings[key] = added
	b.profile.Mappings = append(b.profile.Mappings, added)
	return added
}

// finish names the frames. The session must still be open.
func (b *builder) finish() (*Result, error) {
	session := b.session
	b.relay.Flush()
	b.store.frames, b.store.frameOf, b.store.generated.byRegion = nil, nil, nil // so that the names can have their memory
	err := files.Guard(session.Verify, func() error {
		bulk.Both(true, func() { b.store.generated.name(b.profile) }, b.natives.name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.warnings = slices.Concat(leaveOutIdleWaits(b.profile), b.warnings, b.natives.warnings)
	if why := session.WhyNotUnwound(); why != "" {
		b.warnings = append(b.warnings, diag.NewWarning(diag.KindCallChains, session.Recording.Content.Name, why))
	}
	report := session.Report()
	report.Warnings = append(report.Warnings, b.warnings...)
	b.putProgramFirst(report.Main)
	return &Result{Profile: b.profile, Report: report, Inputs: session.Contents(), Perm: session.Perm()}, nil
}

// putProgramFirst makes a process's program the first mapping, which pprof takes for the main binary.
func (b *builder) putProgramFirst(main *procs.Process) {
	if main == nil || main.Program() == nil {
		return
	}
	program := b.mappingOf(main.Program())
	mappings := b.profile.Mappings
	at := slices.Index(mappings, program)
	mappings[0], mappings[at] = program, mappings[0]
}
