package export

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// firefoxVersion is that of the Firefox Profiler's processed format. It reads all older ones.
const firefoxVersion = 48

// Times in that format are in milliseconds.
type firefoxProfile struct {
	Meta    firefoxMeta      `json:"meta"`
	Libs    [0]struct{}      `json:"libs"`
	Threads []*firefoxThread `json:"threads"`
}

type firefoxMeta struct {
	Version             int               `json:"version"`
	PreprocessedVersion int               `json:"preprocessedProfileVersion"`
	Product             string            `json:"product"`
	Interval            float64           `json:"interval"`
	StartTime           float64           `json:"startTime"`
	ProcessType         int               `json:"processType"`
	Stackwalk           int               `json:"stackwalk"`
	Symbolicated        bool              `json:"symbolicated"`
	Categories          []firefoxCategory `json:"categories"`
	SampleUnits         map[string]string `json:"sampleUnits"`
	MarkerSchema        [0]struct{}       `json:"markerSchema"`
}

type firefoxCategory struct {
	Name          string   `json:"name"`
	Color         string   `json:"color"`
	Subcategories []string `json:"subcategories"`
}

type firefoxThread struct {
	Name               string       `json:"name"`
	ProcessName        string       `json:"processName"`
	ProcessType        string       `json:"processType"`
	IsMainThread       bool         `json:"isMainThread"`
	PID                string       `json:"pid"`
	TID                cell         `json:"tid"`
	ProcessStartupTime float64      `json:"processStartupTime"`
	RegisterTime       float64      `json:"registerTime"`
	ShutdownTime       *float64     `json:"processShutdownTime"`
	UnregisterTime     *float64     `json:"unregisterTime"`
	PausedRanges       [0]struct{}  `json:"pausedRanges"`
	Samples            firefoxTable `json:"samples"`
	Markers            firefoxTable `json:"markers"`
	Stacks             firefoxTable `json:"stackTable"`
	Frames             firefoxTable `json:"frameTable"`
	Functions          firefoxTable `json:"funcTable"`
	Resources          firefoxTable `json:"resourceTable"`
	NativeSymbols      firefoxTable `json:"nativeSymbols"`
	Strings            []string     `json:"stringArray"`
}

// A firefoxTable is written as one array for each column.
type firefoxTable struct {
	names []string
	cells [][]cell
}

// A cell is a JSON value.
type cell = json.RawMessage

var null = cell("null")

func integer[T int | int32 | int64 | profile.Category](n T) cell {
	return strconv.AppendInt(nil, int64(n), 10)
}

// positive returns null for a line or a column that is unknown.
func positive[T int | int32](n T) cell {
	if n <= 0 {
		return null
	}
	return integer(n)
}

func newTable(names ...string) firefoxTable {
	return firefoxTable{names: names, cells: slices.Repeat([][]cell{{}}, len(names))}
}

// add returns the index of the new row.
func (t *firefoxTable) add(row ...cell) cell {
	for i, value := range row {
		t.cells[i] = append(t.cells[i], value)
	}
	return integer(len(t.cells[0]) - 1)
}

func (t firefoxTable) MarshalJSON() (_ []byte, err error) {
	object := map[string]cell{"length": integer(len(t.cells[0]))}
	for i, name := range t.names {
		if object[name], err = json.Marshal(t.cells[i]); err != nil {
			return nil, err
		}
	}
	return json.Marshal(object)
}

func milliseconds(nanoseconds int64) float64 { return float64(nanoseconds) / float64(time.Millisecond) }

// Firefox writes all threads for the Firefox Profiler.
func Firefox(w io.Writer, from *profile.Profile) error {
	const geckoVersion = 28
	tree := calls.New(from)
	if len(tree.Tracks) == 0 {
		return errNoSamples
	}
	interval := tree.Interval()
	p := firefoxProfile{Meta: firefoxMeta{
		Version: geckoVersion, PreprocessedVersion: firefoxVersion, Product: tree.Tracks[0].Process,
		Interval: milliseconds(interval), StartTime: milliseconds(from.Start), Stackwalk: 1, Symbolicated: true,
		SampleUnits: map[string]string{"time": "ms", "eventDelay": "ms", "threadCPUDelta": "µs"},
	}}
	// The profiler takes the grey one for its default.
	colors := [profile.Categories]string{
		"green", "blue", "purple", "orange", "magenta", "yellow", "brown", "grey", "lightblue", "red",
	}
	for c, color := range colors {
		p.Meta.Categories = append(p.Meta.Categories, firefoxCategory{profile.Category(c).String(), color, []string{"Other"}})
	}
	numbers := map[string]int32{}
	var recordings []string
	for _, track := range tree.Tracks {
		thread := newFirefoxThread(track)
		if track.Recording != "" {
			thread.placeIn(track, profile.Intern(numbers, &recordings, track.Recording, track.Recording))
		}
		stackOf := thread.addStacks(tree, track)
		thread.addSamples(tree, tree.Spans(track), stackOf, interval)
		p.Threads = append(p.Threads, thread)
	}
	return json.NewEncoder(w).Encode(p)
}

func newFirefoxThread(track *calls.Track) *firefoxThread {
	return &firefoxThread{
		Name: track.Name, ProcessName: track.Process, ProcessType: "default",
		IsMainThread: track.PID == track.TID, PID: strconv.Itoa(track.PID), TID: integer(track.TID),
		Samples:       newTable("stack", "time", "weight", "threadCPUDelta"),
		Markers:       newTable("data", "name", "startTime", "endTime", "phase", "category"),
		Stacks:        newTable("frame", "prefix", "category", "subcategory"),
		Frames:        newTable("func", "category", "line", "subcategory", "address", "inlineDepth", "nativeSymbol", "innerWindowID", "implementation", "column"),
		Functions:     newTable("name", "isJS", "relevantForJS", "resource", "fileName", "lineNumber", "columnNumber"),
		Resources:     newTable("lib", "name", "host", "type"),
		NativeSymbols: newTable("libIndex", "address", "name", "functionSize"),
	}
}

// placeIn tells a thread from those of other recordings, since the profiler takes equal ids for one process.
func (t *firefoxThread) placeIn(track *calls.Track, recording int32) {
	t.ProcessName = fmt.Sprintf("%s (%s)", track.Process, strings.TrimSpace(track.Host+" "+track.Recording))
	t.PID, t.TID = fmt.Sprintf("%d.%d", track.PID, recording), fmt.Appendf(nil, `"%d.%d"`, track.TID, recording)
}

// addStacks returns the index of the stack for each of a track's nodes.
func (t *firefoxThread) addStacks(tree *calls.Tree, track *calls.Track) map[int32]int {
	zero, none := integer(0), integer(-1)
	frames, functions := map[calls.Node]cell{}, map[*calls.Function]cell{}
	reached, stackOf := tree.Reach(track)
	for _, index := range reached {
		node, f := tree.Nodes[index], tree.FunctionOf(index)
		if functions[f] == nil {
			isGenerated := strconv.AppendBool(nil, f.Kind == profile.Program)
			functions[f] = t.Functions.add(t.text(f.Shown), isGenerated, cell("false"), none, t.text(f.Home), positive(f.Line), positive(f.Column))
		}
		frame, category := calls.Node{Site: node.Site, Category: node.Category}, integer(node.Category)
		if frames[frame] == nil {
			frames[frame] = t.Frames.add(functions[f], category, positive(tree.Sites[node.Site].Line), zero, none, zero, null, zero, null, null)
		}
		prefix := null
		if node.Parent != calls.Root {
			prefix = integer(stackOf[node.Parent])
		}
		t.Stacks.add(frames[frame], prefix, category, zero)
	}
	return stackOf
}

// addSamples weighs each span in whole intervals. What is left over goes to the next, so that the total stays true.
func (t *firefoxThread) addSamples(tree *calls.Tree, spans []calls.Span, stackOf map[int32]int, interval int64) {
	owed := interval / 2
	for _, span := range spans {
		owed += span.Length
		weight := owed / interval
		if owed %= interval; weight == 0 {
			continue
		}
		busy := time.Duration(weight * interval)
		if tree.Nodes[span.Node].Category == profile.Waiting {
			busy = 0
		}
		end := strconv.AppendFloat(nil, milliseconds(span.Start+span.Length), 'f', 3, 64)
		t.Samples.add(integer(stackOf[span.Node]), end, integer(weight), integer(busy.Microseconds()))
	}
}

// text returns the index of a string, or null for an empty one.
func (t *firefoxThread) text(s string) cell {
	if s == "" {
		return null
	}
	t.Strings = append(t.Strings, s)
	return integer(len(t.Strings) - 1)
}
