// Package inject rewrites a recording so that perf names its JIT frames.
//
// perf knows a process's memory only from the mapping records that it has read.
// The rewriter keeps a model of that view. Just before a sample that perf would
// misname, it adds a mapping of the right code. So nothing has to be dropped, a
// later anonymous mapping can hide nothing for long, and code that no sample
// touches costs nothing.
package inject

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say where the outputs go.
type Options struct {
	Output files.Output
	// SymsDir gets the ELF files. It defaults to a name like the output's.
	SymsDir string
	// AllCode keeps the code that no sample touches, too.
	AllCode bool
	// Caches get the ELF files too.
	Caches []perfcache.Cache
	Stacks Stacks
}

// Stacks is what to do with stack dumps. The zero value converts them, unless that
// would lose stacks.
type Stacks int

// Convert turns them into call chains, and Keep leaves unwinding to perf.
const (
	Convert Stacks = iota + 1
	Keep
)

// keepsStacks decides whether the output has stack dumps, and says why if it was not asked to.
func keepsStacks(ctx context.Context, session *replay.Session, wanted Stacks) (keep bool, why string) {
	if !session.Recording.HasStackDumps() || wanted == Convert && session.CanUnwind() {
		return false, ""
	}
	if wanted == Keep {
		return true, ""
	}
	why = session.WhyKeepStacks(ctx)
	return why != "", why
}

// A Result is what Run wrote.
type Result struct {
	*replay.Report
	// Files holds the paths of the ELF files, by the process that owns them.
	Files map[*procs.Process][]string
}

// Run rewrites the session's recording. If it fails, it leaves nothing behind.
func Run(ctx context.Context, session *replay.Session, options Options) (*Result, error) {
	out, err := files.Create(options.Output, session.Recording.Content.Perm(), session.Contents()...)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	symsDir := options.Output.Path + ".syms"
	if out.IsStream() {
		symsDir = "perf.jit.data.syms"
	}
	// A relative path would only work from one directory.
	if symsDir, err = filepath.Abs(cmp.Or(options.SymsDir, symsDir)); err != nil {
		return nil, err
	}

	keep, whyKept := keepsStacks(ctx, session, options.Stacks)
	r := &rewriter{
		session:  session,
		out:      perfdata.NewWriter(out, &session.Recording.Header),
		layout:   newLayout(symsDir, keep),
		memories: map[int]*perfMemory{},
		copies:   map[int][]codeCopy{},
	}
	wanted := replay.JITWords
	if !keep {
		wanted = replay.JITFrames
		r.out.DropStacks()
	}
	stage := staging{session: session, symsDir: symsDir, recording: r.out}
	defer stage.close()
	err = files.Guard(session.Verify, func() error {
		if err := replay.Run(ctx, session, r, wanted); err != nil {
			return err
		}
		if options.AllCode {
			r.layout.addAll(session.Finder.Files.InUse())
		}
		// The dumps are only known now.
		if err := files.CheckOutput(options.Output, session.Contents()...); err != nil {
			return err
		}
		if err := stage.write(ctx, r.layout); err != nil {
			return err
		}
		return cmp.Or(r.out.Finish(stage.binaries), out.Flush())
	})
	if err == nil {
		err = stage.commit(ctx, out, options.Output.Path)
	}
	if err != nil {
		return nil, err
	}

	result := &Result{Report: session.Report(), Files: stage.paths}
	warn := func(kind diag.Kind, message string) {
		result.Warnings = append(result.Warnings, diag.NewWarning(kind, "", message))
	}
	if whyKept != "" {
		warn(diag.KindStacksKept, "the stack dumps are kept, for perf to unwind: "+whyKept)
	} else if why := session.WhyNotUnwound(); why != "" && !keep {
		warn(diag.KindCallChains, why)
	}
	if len(result.Processes) == 0 {
		warn(diag.KindUnnamed, "no sample is in JIT code, so there was nothing to name")
	}
	if err := fillCache(ctx, options.Caches, stage.binaries); err != nil {
		warn(diag.KindBuildIDCache, fmt.Sprintf("perf's build-id cache was not filled, which perf archive and running containers need: %v", err))
	}
	return result, nil
}

func fillCache(ctx context.Context, caches []perfcache.Cache, binaries []perfdata.BuildID) error {
	for _, cache := range caches {
		for _, binary := range binaries {
			if err := cache.Add(ctx, binary.Path, binary.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// shownAt is the note on a frame: the mark at which perf was last known to see it right.
type shownAt uint64

type (
	frame  = replay.Frame[shownAt]
	sample = replay.Sample[shownAt]
)

type rewriter struct {
	session *replay.Session
	out     *perfdata.Writer
	layout  *layout
	// memories holds the mappings of ours that perf has, by pid: it keeps them
	// across an exec.
	memories map[int]*perfMemory
	// copies holds those that wait for a sample, by pid.
	copies map[int][]codeCopy
	// changes covers all memories.
	changes interval.Changes
	// latest is the time of the last record written.
	latest uint64
	chain  []uint64
}

// A perfMemory is what perf takes to be mapped in a process.
type perfMemory = interval.Tree[placement]

func (r *rewriter) memoryOf(pid int) *perfMemory {
	if r.memories[pid] == nil {
		r.memories[pid] = interval.NewTree[placement]()
	}
	return r.memories[pid]
}

// Other implements [replay.Visitor].
func (r *rewriter) Other(record *perfdata.Record, change procs.Change) error {
	if m := change.Mapped; m != nil && r.memories[m.PID] != nil {
		v := r.memories[m.PID]
		if _, hidden := v.Overlap(m.Range); hidden {
			v.Remove(m.Range)
			r.changes.Add(m.Range)
			if r.layout.unwinding {
				r.changes.Add(interval.Everything()) // it may hide the tables of code elsewhere
			}
		}
	}
	if m := change.Mapped; m != nil && r.layout.unwinding {
		if original, isCopy := originalOf(m, r.session.Processes.Running(m.PID)); isCopy {
			r.copies[m.PID] = append(r.copies[m.PID], codeCopy{m.Lo, original})
		}
	}
	if child := change.Forked; child != nil {
		// perf copies the parent's mappings; repeating them does no harm.
		delete(r.memories, child.PID)
	}
	r.latest = max(r.latest, record.Time)
	return r.out.Write(record.Data)
}

// Sample implements [replay.Visitor].
func (r *rewriter) Sample(record *perfdata.Record, s *sample) error {
	if r.layout.unwinding {
		for _, c := range r.copies[s.PID] {
			r.showCopy(c, s)
		}
		delete(r.copies, s.PID)
	}
	for _, frames := range [...][]*frame{s.Frames, s.Pointers} {
		for _, f := range frames {
			if f.Region != nil && f.Note != shownAt(r.changes.Mark()) {
				r.refresh(f, s)
			}
		}
	}
	r.latest = max(r.latest, record.Time)
	return r.out.WriteSample(record, &s.Sample, r.userChain(s))
}

// refresh makes perf see a frame right, if that may have changed.
func (r *rewriter) refresh(f *frame, s *sample) {
	within := f.Within()
	if r.changes.Since(uint64(f.Note), f.Addr) || r.changes.Since(uint64(f.Note), within) {
		shown := r.showFrame(f, f.Addr, s)
		// perf looks a caller up one byte early, which is nearly always in the same mapping.
		if !shown.Contains(within) {
			r.showFrame(f, within, s)
		}
	}
	f.Note = shownAt(r.changes.Mark())
}

// userChain returns the call chain for the frames that the replay has rebuilt. perf
// looks addresses up as they are, so a caller gets one within its call.
func (r *rewriter) userChain(s *sample) []uint64 {
	r.chain = r.chain[:0]
	if r.layout.unwinding && s.NeedsUnwinding() {
		return nil
	}
	for _, f := range s.Rebuilt {
		if !f.Caller { // the marker tells jitconv so, if it reads this again
			r.chain = append(r.chain, perfdata.ContextUser)
		}
		r.chain = append(r.chain, f.Within())
	}
	return r.chain
}

// showFrame makes perf see a frame's code at addr, and returns where else it then does.
func (r *rewriter) showFrame(f *frame, addr uint64, s *sample) interval.Range {
	place, part := r.layout.place(f.Code, addr, s.Symbols.Process.Memory)
	var span interval.Range
	shown, _ := r.memoryOf(s.PID).At(addr)
	if shown.Value != place {
		span = s.Symbols.Span(f.Addr, f.Source)
		span.Lo = min(span.Lo, addr) // the byte before a return address may have newer code by now
		span = span.Intersect(part)
		shown.Range = span
	}
	r.show(place, span, s)
	return shown.Intersect(part)
}

// show maps span, unless it is empty, and the unwind tables that go with it.
func (r *rewriter) show(place placement, span interval.Range, s *sample) {
	v := r.memoryOf(s.PID)
	if span.Len() > 0 {
		r.addMapping(v, s, span, place)
	}
	if tables := place.image.tables; tables.Len() > 0 {
		at := placement{place.image, tables.Lo}
		if shown, _ := v.At(tables.Lo); shown.Range != tables || shown.Value != at {
			r.addMapping(v, s, tables, at)
		}
	}
}

// addMapping maps span just before a sample.
func (r *rewriter) addMapping(v *perfMemory, s *sample, span interval.Range, place placement) {
	// An earlier time keeps the order in readers whose sort is not stable.
	time := s.Time
	if time > r.latest+1 {
		time--
	}
	img := place.image
	img.mentions = append(img.mentions, r.out.Map(&perfdata.Mapping{Range: span, Offset: span.Lo - place.bias, Path: img.path}, &s.Sample, time))
	v.Put(span, place)
	r.changes.Add(span)
}
