package profile

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// fromRecording turns a recording into a symbolized profile.
func fromRecording(ctx context.Context, in *files.Content, options Options) (*result, error) {
	recording, err := perfdata.Read(ctx, in)
	if err != nil {
		return nil, err
	}
	options.ReleaseDumps = true
	session, err := replay.Open(ctx, recording, options.Options)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	columns, shown, eventWarnings, err := selectEvent(session, options)
	if err != nil {
		return nil, err
	}
	b := newBuilder(ctx, session, options, columns, shown)
	var nativeWarnings []diag.Warning
	err = files.Guard(session.Verify, func() error {
		if err := replay.Run(ctx, session, b, replay.AllFrames); err != nil {
			return err
		}
		bulk.Both(true, func() { b.functions.nameJIT(b.inJIT, b.marks) }, b.natives.lookUp)
		nativeWarnings = b.natives.name(b.functions)
		return nil
	})
	if err != nil {
		return nil, err
	}
	report := session.Report()
	b.putProgramFirst(report)
	report.Warnings = slices.Concat(report.Warnings, eventWarnings, nativeWarnings)
	if why := session.WhyNotUnwound(); why != "" {
		report.Warnings = append(report.Warnings, diag.NewWarning(diag.KindCallChains, session.Recording.Content.Name, why))
	}
	return &result{b.profile, b.samples, b.generated, session.Perm(), session.Contents(), report}, nil
}

// A builder adds the samples of a recording to a profile.
type builder struct {
	ctx       context.Context
	session   *replay.Session
	profile   *pprof.Profile
	functions *functions
	natives   *natives
	// columns holds the indexes in a sample's values for each event.
	columns   map[*perfdata.Event][]int
	mappings  map[mappingKey]*pprof.Mapping
	locations map[locationKey]locationID
	generated []*pprof.Location
	inJIT     []jitPlace
	samples   *samples
	// threads holds each thread's number among the samples.
	threads map[thread]int
	// marks is set if names from a converted file keep theirs.
	marks  bool
	totals map[perfdata.CounterKey]uint64
	key    []byte
}

// A locationID is the note on a frame. It is 0 until the frame has a location.
type locationID uint64

type mappingKey struct {
	lo, hi, offset uint64
	path           string
}

type locationKey struct {
	addr    uint64
	caller  bool
	region  *dump.Region
	mapping *pprof.Mapping
}

func newBuilder(ctx context.Context, session *replay.Session, options Options, columns []column, shown int) *builder {
	recording := session.Recording
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}
	expected := min(session.Window.Samples/2, 1<<16) // stacks and locations, so that their maps rarely grow
	b := &builder{
		ctx: ctx, session: session, profile: p, functions: newFunctions(p), marks: !options.MergeVersions, natives: newNatives(session, options.Inline),
		mappings: map[mappingKey]*pprof.Mapping{}, locations: make(map[locationKey]locationID, expected),
		samples: newSamples(1+len(columns), expected), threads: map[thread]int{}, totals: map[perfdata.CounterKey]uint64{},
		columns: map[*perfdata.Event][]int{},
	}
	for _, c := range columns {
		for _, e := range c.events {
			b.columns[e] = append(b.columns[e], len(p.SampleType))
		}
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: diag.Escape(c.name), Unit: c.unit})
	}
	main := p.SampleType[1+shown]
	p.DefaultSampleType, p.PeriodType = main.Type, &pprof.ValueType{Type: main.Type, Unit: main.Unit}
	p.DurationNanos = int64(session.Window.Last - session.Window.First)
	if wall, known := recording.WallTime(session.Window.First); known {
		p.TimeNanos = int64(wall)
	}
	return b
}

// Other implements [replay.Visitor].
func (b *builder) Other(r *perfdata.Record, _ procs.Change) error {
	if r.Type == perfdata.RecordMmap || r.Type == perfdata.RecordMmap2 {
		b.natives.noteKernel(r)
	}
	return nil
}

// Sample implements [replay.Visitor].
func (b *builder) Sample(_ *perfdata.Record, s *replay.Sample[locationID]) error {
	who := thread{s.PID, s.TID, b.session.Processes.ThreadName(s.TID)}
	number, known := b.threads[who]
	if !known {
		number = len(b.threads)
		b.threads[who], b.samples.threads = number, append(b.samples.threads, who)
	}
	b.key = binary.AppendUvarint(b.key[:0], uint64(number))
	for _, f := range s.Frames {
		if f.Note == 0 {
			f.Note = b.locationOf(&f.Site)
		}
		b.key = binary.AppendUvarint(b.key, uint64(f.Note))
	}
	values := b.samples.valuesOf(b.key)
	values[0]++
	add := func(e *perfdata.Event, period uint64) {
		for _, column := range b.columns[e] {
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
	return nil
}

// locationOf returns the id of a frame's location.
func (b *builder) locationOf(f *replay.Site) locationID {
	key := locationKey{addr: f.Addr, caller: f.Caller, region: f.Region}
	if f.Region != nil {
		key.mapping = b.mapping(mappingKey{hi: math.MaxUint64, path: jitMapping}, nil)
	} else if m := f.Mapping; m != nil {
		key.mapping = b.mapping(mappingKey{m.Lo, m.Hi, m.Offset, m.Path}, b.session.BuildID(m))
	}
	if id := b.locations[key]; id != 0 {
		return id
	}
	location := &pprof.Location{ID: uint64(len(b.profile.Location) + 1), Address: f.Addr, Mapping: key.mapping}
	b.locations[key], b.profile.Location = locationID(location.ID), append(b.profile.Location, location)
	if f.Region != nil {
		b.inJIT = append(b.inJIT, jitPlace{location, f.Source, f.Region, f.Within()})
		b.generated = append(b.generated, location)
	} else {
		b.natives.want(b.ctx, f, location)
		if f.Mapping != nil && isCodeFile(f.Mapping.Path) { // the recording is from inject
			b.generated = append(b.generated, location)
		}
	}
	return locationID(location.ID)
}

// jitMapping holds all named JIT code. The brackets keep pprof from looking for
// a file of that name.
const jitMapping = "[jit]"

func (b *builder) mapping(key mappingKey, buildID []byte) *pprof.Mapping {
	if m := b.mappings[key]; m != nil {
		return m
	}
	jit := key.path == jitMapping
	m := &pprof.Mapping{
		Start: key.lo, Limit: key.hi, Offset: key.offset, File: diag.Escape(key.path), BuildID: hex.EncodeToString(buildID),
		HasFunctions: jit, HasFilenames: jit, HasLineNumbers: jit,
	}
	b.mappings[key], b.profile.Mapping = m, append(b.profile.Mapping, m)
	return m
}

// putProgramFirst numbers the mappings. pprof takes the first for the main binary, so
// that is the program of the process with the most JIT samples, or else the most samples.
func (b *builder) putProgramFirst(report *replay.Report) {
	p := b.profile
	if report.Main != nil && report.Main.Program() != nil {
		program := report.Main.Program()
		main := b.mapping(mappingKey{program.Lo, program.Hi, program.Offset, program.Path}, b.session.BuildID(program))
		p.Mapping[slices.Index(p.Mapping, main)], p.Mapping[0] = p.Mapping[0], main
	}
	for i, m := range p.Mapping {
		m.ID = uint64(i + 1)
	}
}
