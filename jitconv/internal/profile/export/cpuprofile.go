package export

import (
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"path"
	"strconv"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// These are the DevTools protocol's Profiler.Profile. Times are in microseconds, and lines count from 0.
type cpuProfile struct {
	Nodes      []*cpuNode `json:"nodes"`
	StartTime  int64      `json:"startTime"`
	EndTime    int64      `json:"endTime"`
	Samples    []int      `json:"samples"`
	TimeDeltas []int64    `json:"timeDeltas"`
}

type cpuNode struct {
	ID        int          `json:"id"`
	CallFrame cpuCallFrame `json:"callFrame"`
	HitCount  int64        `json:"hitCount"`
	Children  []int        `json:"children,omitempty"`
}

type cpuCallFrame struct {
	FunctionName string `json:"functionName"`
	ScriptID     string `json:"scriptId"`
	URL          string `json:"url"`
	LineNumber   int    `json:"lineNumber"`
	ColumnNumber int    `json:"columnNumber"`
}

var errNoSamples = errors.New("there are no samples to write")

// CPUProfile writes the busiest thread as V8's own profiler would.
func CPUProfile(w io.Writer, from *profile.Profile) error {
	tree := calls.New(from)
	track := tree.Busiest()
	if track == nil {
		return errNoSamples
	}
	p := &cpuProfile{}
	root := p.addNode(nil, builtIn("(root)"))
	idle := p.addNode(root, builtIn("(idle)"))
	nodeFor := p.addCalls(root, tree, track)

	// A sample lasts until the next one, so each gap needs one too.
	var last, end int64
	sample := func(node *cpuNode, start int64) {
		now := time.Duration(start).Microseconds()
		p.Samples, p.TimeDeltas = append(p.Samples, node.ID), append(p.TimeDeltas, now-last)
		last = now
	}
	for _, span := range tree.Spans(track) {
		if span.Start > end {
			sample(idle, end)
		}
		sample(nodeFor[span.Node], span.Start)
		end = span.Start + span.Length
	}
	sample(idle, end)
	p.EndTime = last
	p.countHits(max(time.Duration(tree.Interval()).Microseconds(), 1))
	return json.NewEncoder(w).Encode(p)
}

// countHits gives each node a hit for each interval of its time, since DevTools takes hits for time.
// What is left over goes to the next node that has any, so that the total stays true.
func (p *cpuProfile) countHits(interval int64) {
	times := make([]int64, len(p.Nodes))
	for i, length := range p.TimeDeltas[1:] {
		times[p.Samples[i]-1] += length
	}
	owed := interval / 2
	for i, node := range p.Nodes {
		owed += times[i]
		node.HitCount, owed = owed/interval, owed%interval
	}
}

func (p *cpuProfile) addNode(parent *cpuNode, frame cpuCallFrame) *cpuNode {
	node := &cpuNode{ID: len(p.Nodes) + 1, CallFrame: frame}
	p.Nodes = append(p.Nodes, node)
	if parent != nil {
		parent.Children = append(parent.Children, node.ID)
	}
	return node
}

// addCalls returns the node for each of the tree's. Those that differ only in their lines share one.
func (p *cpuProfile) addCalls(root *cpuNode, tree *calls.Tree, track *calls.Track) map[int32]*cpuNode {
	type call struct {
		from *cpuNode
		to   *calls.Function
	}
	nodeFor, byCall, scripts := map[int32]*cpuNode{calls.Root: root}, map[call]*cpuNode{}, map[string]int{"": 0}
	reached, _ := tree.Reach(track)
	for _, node := range reached {
		c := call{nodeFor[tree.Nodes[node].Parent], tree.FunctionOf(node)}
		if _, isKnown := scripts[c.to.Home]; !isKnown {
			scripts[c.to.Home] = len(scripts)
		}
		if byCall[c] == nil {
			byCall[c] = p.addNode(c.from, callFrameOf(c.to, scripts[c.to.Home]))
		}
		nodeFor[node] = byCall[c]
	}
	return nodeFor
}

func builtIn(name string) cpuCallFrame {
	return cpuCallFrame{FunctionName: name, ScriptID: "0", LineNumber: -1, ColumnNumber: -1}
}

func callFrameOf(f *calls.Function, script int) cpuCallFrame {
	frame := cpuCallFrame{f.Shown, strconv.Itoa(script), f.Home, f.Line - 1, f.Column - 1}
	if f.Column > 0 { // its position tells it from others, as in V8's own
		frame.FunctionName = f.Label()
	}
	if path.IsAbs(f.Home) {
		frame.URL = (&url.URL{Scheme: "file", Path: f.Home}).String()
	}
	return frame
}
