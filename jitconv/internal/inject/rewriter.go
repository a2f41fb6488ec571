package inject

import (
	"github.com/jitconv/jitconv/jitconv/internal/interval"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/procs"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// A rewriter copies the records of a recording, and adds the mappings that perf lacks.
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

// Needs implements [replay.Visitor].
func (r *rewriter) Needs() replay.Needs {
	if r.layout.unwinding {
		return replay.Pointers | replay.StackWords
	}
	return replay.Pointers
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
func (r *rewriter) Sample(record *perfdata.Record, s *replay.Sample) error {
	if r.layout.unwinding {
		for _, c := range r.copies[s.PID] {
			r.showCopy(c, s)
		}
		delete(r.copies, s.PID)
	}
	for _, frames := range [...][]*replay.Frame{s.Frames, s.Pointers} {
		for _, f := range frames {
			if f.Region != nil && f.Mark != r.changes.Mark() {
				r.refresh(f, s)
			}
		}
	}
	r.latest = max(r.latest, record.Time)
	return r.out.WriteSample(record, &s.Sample, r.userChain(s))
}

// refresh makes perf see a frame right, if that may have changed. The frame's mark
// is when perf was last known to.
func (r *rewriter) refresh(f *replay.Frame, s *replay.Sample) {
	within := f.Within()
	if r.changes.Since(f.Mark, f.Addr) || r.changes.Since(f.Mark, within) {
		shown := r.showFrame(f, f.Addr, s)
		// perf looks a caller up one byte early, which is nearly always in the same mapping.
		if !shown.Contains(within) {
			r.showFrame(f, within, s)
		}
	}
	f.Mark = r.changes.Mark()
}

// userChain returns the call chain for the frames that the replay has rebuilt. perf
// looks addresses up as they are, so a caller gets one within its call.
func (r *rewriter) userChain(s *replay.Sample) []uint64 {
	r.chain = r.chain[:0]
	if r.layout.unwinding && s.NeedsUnwinding() {
		return nil
	}
	for _, f := range s.Rebuilt() {
		if !f.Caller { // the marker tells jitconv so, if it reads this again
			r.chain = append(r.chain, perfdata.ContextUser)
		}
		r.chain = append(r.chain, f.Within())
	}
	return r.chain
}

// showFrame makes perf see a frame's code at addr, and returns where else it then does.
func (r *rewriter) showFrame(f *replay.Frame, addr uint64, s *replay.Sample) interval.Range {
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
func (r *rewriter) show(place placement, span interval.Range, s *replay.Sample) {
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
func (r *rewriter) addMapping(v *perfMemory, s *replay.Sample, span interval.Range, place placement) {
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
