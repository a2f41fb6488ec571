// Package profile is the model of a profile: functions, frames, stacks, threads and
// samples. The package assemble fills it, shape changes it, and export and view read it.
package profile

import (
	"path"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A Profile is samples of the stacks of some threads.
type Profile struct {
	Header
	// Mappings starts with that of the main program.
	Mappings []*Mapping
	// Frames holds each at its id less one.
	Frames  []Frame
	Stacks  Stacks
	Threads []Thread
	Samples Samples
	// Names holds the functions that go by another name than the one they were given.
	Names map[*Function]Name
	// Labelled is set in a sum of recordings whose Samples tell threads apart only by name. It visits
	// the same samples with all their labels, one recording at a time.
	Labelled func(visit func([]Thread, *Samples)) error
}

// A Header says what the samples of a profile measure, and when.
type Header struct {
	// Values describes the numbers that each sample has.
	Values []Value
	// Shown is the name of the one to show by default. If it is empty, that is the last.
	Shown string
	// Counted is the index of the one to write where a format has room for one count.
	Counted int
	// Start is in nanoseconds since 1970, or 0.
	Start, Duration int64
	// Origin is the time of the recording's first sample on its own clock. It is 0 unless the samples have times.
	Origin uint64

	// The rest is as in pprof's format.
	PeriodType                     Value
	Period                         int64
	Comments                       []string
	DropFrames, KeepFrames, DocURL string
}

// A Value is something that samples measure.
type Value struct{ Name, Unit string }

const (
	// SamplesValue is the name of a first value that counts the samples of all events.
	SamplesValue = "samples"
	// WallTime is that of the value which adds the waits from jitconv record --wall to CPU time.
	WallTime = "wall-time"
	// Nanoseconds is the unit of times.
	Nanoseconds = "nanoseconds"
)

// Count returns how many samples have gone into some values, or 0 if that is unknown.
func (h *Header) Count(values []int64) int64 {
	if h.Values[0].Name != SamplesValue {
		return 0
	}
	return max(values[0], -values[0])
}

// Waited returns how much of the value to show is time off the processor.
func (h *Header) Waited(values []int64) int64 {
	shown := h.ShownIndex()
	waiting := slices.IndexFunc(h.Values, func(v Value) bool { return strings.HasPrefix(v.Name, perfdata.WaitingEvent) })
	switch {
	case waiting < 0, shown != waiting && h.Values[shown].Name != WallTime:
		return 0
	case values[shown] < 0:
		return max(values[shown], values[waiting])
	}
	return min(values[shown], values[waiting])
}

// ShownIndex returns the index of the value to show by default.
func (h *Header) ShownIndex() int {
	if i := slices.IndexFunc(h.Values, func(v Value) bool { return v.Name == h.Shown }); i >= 0 {
		return i
	}
	return len(h.Values) - 1
}

// A Mapping is a file in memory, and says what is known of the frames in it.
type Mapping struct {
	Start, Limit, Offset uint64
	File, BuildID        string

	HasFunctions, HasFiles, HasLines, HasInlined bool
}

// IsAnonymous reports whether the memory is no file's, as that of generated code is.
func (m *Mapping) IsAnonymous() bool {
	return m != nil && perfdata.IsAnonymous(m.File)
}

// JITFile stands for the file of all named JIT code. The brackets keep pprof from
// looking for it.
const JITFile = "[jit]"

// A FrameID counts from 1.
type FrameID uint32

// A Frame is an address on a stack, and the source functions that were running there.
type Frame struct {
	Address uint64
	// Mapping may be nil.
	Mapping *Mapping
	// Lines starts with the innermost function. All but the last were inlined into the next.
	Lines []Line
	// Folded says that a linker has put several functions at the address.
	Folded bool
	// IsUncertain says that other code may have been there.
	IsUncertain bool
}

// A Line is a place in a function. Its numbers are 0 where they are unknown.
type Line struct {
	Function *Function
	// File is usually the function's own.
	File         string
	Line, Column int32
	// Start is the line on which the function begins, if the place lies below that.
	Start int32
}

// Frame returns the frame with an id. The pointer holds until a frame is added.
func (p *Profile) Frame(id FrameID) *Frame { return &p.Frames[id-1] }

// AddFrame adds a frame, and returns its id.
func (p *Profile) AddFrame(f Frame) FrameID {
	if len(p.Frames) == cap(p.Frames) { // append would grow by a quarter, and so copy each frame five times
		p.Frames = slices.Grow(p.Frames, len(p.Frames))
	}
	p.Frames = append(p.Frames, f)
	return FrameID(len(p.Frames))
}

// Intern returns the index in list of the value for a key. If the key is new, value is added.
func Intern[Key comparable, T any](indexes map[Key]int32, list *[]T, key Key, value T) int32 {
	index, isKnown := indexes[key]
	if !isKnown {
		index = int32(len(*list))
		indexes[key], *list = index, append(*list, value)
	}
	return index
}

// Lines yields the lines of all frames.
func (p *Profile) Lines(yield func(*Line) bool) {
	for _, f := range p.Frames {
		for i := range f.Lines {
			if !yield(&f.Lines[i]) {
				return
			}
		}
	}
}

// Functions returns those in the frames, each once.
func (p *Profile) Functions() (all []*Function) {
	seen := make(map[*Function]bool, len(p.Frames)/2)
	for line := range p.Lines {
		if !seen[line.Function] {
			seen[line.Function] = true
			all = append(all, line.Function)
		}
	}
	return all
}

// IsBare reports whether no function of the frame has a name.
func (f *Frame) IsBare() bool {
	return !slices.ContainsFunc(f.Lines, func(line Line) bool { return line.Function.Given.Shown != "" })
}

// UnknownName stands for a frame of which nothing is known.
const UnknownName = "[unknown]"

// BareName returns what to call a frame that has no function.
func (f *Frame) BareName() string {
	switch {
	case f.Mapping == nil || f.Mapping.File == "":
		return UnknownName
	case strings.HasPrefix(f.Mapping.File, "["):
		file, _, _ := strings.Cut(f.Mapping.File, "]")
		return file + "]"
	}
	return "[" + path.Base(f.Mapping.File) + "]"
}

// NameBareFrames gives a function to each frame that has none. Generated code gets one name for all,
// and other code that of its file.
func (p *Profile) NameBareFrames() {
	byName := map[string]*Function{}
	for i := range p.Frames {
		f := &p.Frames[i]
		f.Lines = slices.DeleteFunc(f.Lines, func(line Line) bool { return line.Function.Given.Shown == "" })
		if len(f.Lines) > 0 {
			continue
		}
		name := f.BareName()
		if f.Mapping.IsAnonymous() {
			name = UnnamedCode.Placeholder()
		}
		if byName[name] == nil {
			byName[name] = NewPlaceholder(name)
			byName[name].Kind = Unnamed
		}
		f.Lines = []Line{{Function: byName[name]}}
	}
}

// A Thread is where samples were taken. In another tool's profile it is a set of labels.
type Thread struct {
	PID, TID int
	// Name is empty if it is unknown.
	Name string
	// Host and Recording say where it ran. They are only set in a sum of recordings.
	Host, Recording string
	// Labels holds all that is written with its samples, the fields above included.
	Labels []Label
}

// A Label has either a text or a number.
type Label struct {
	Key, Text string
	Number    int64
	Unit      string
}

// The keys of the labels that say what a thread is.
const (
	NameLabel      = "comm"
	PIDLabel       = "pid"
	TIDLabel       = "tid"
	HostLabel      = "host"
	RecordingLabel = "recording"
)

// NewThread returns a thread of a recording. pprof takes -tagfocus=tid=7 for a number,
// and would match no text.
func NewThread(pid, tid int, name string) Thread {
	labels := []Label{{Key: NameLabel, Text: name}, {Key: PIDLabel, Number: int64(pid)}, {Key: TIDLabel, Number: int64(tid)}}
	return Thread{PID: pid, TID: tid, Name: name, Labels: labels}
}

// In returns the thread as one of a recording, unless it says where it ran already. host may be empty.
func (t Thread) In(host, recording string) Thread {
	t.Labels = slices.Clip(t.Labels)
	if t.Host == "" && host != "" {
		t.Host, t.Labels = host, append(t.Labels, Label{Key: HostLabel, Text: host})
	}
	if t.Recording == "" {
		t.Recording, t.Labels = recording, append(t.Labels, Label{Key: RecordingLabel, Text: recording})
	}
	return t
}

// baseLabel marks the samples that have been subtracted, as pprof does.
var baseLabel = Label{Key: "pprof::base", Text: "true"}

// IsBase reports whether the thread is one of the earlier run in a comparison.
func (t *Thread) IsBase() bool { return slices.Contains(t.Labels, baseLabel) }

// AsBase returns the thread as such a one.
func (t Thread) AsBase() Thread {
	t.Labels = append(slices.Clip(t.Labels), baseLabel)
	return t
}

// IsComparison reports whether the profile is the difference between two runs.
func (p *Profile) IsComparison() bool {
	return slices.ContainsFunc(p.Threads, func(t Thread) bool { return t.IsBase() })
}
