package page

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// data is what the script reads. script/data.js describes the fields.
type data struct {
	Title        string     `json:"title"`
	Command      string     `json:"command"`
	Start        int64      `json:"start"`
	Duration     int64      `json:"duration"`
	Samples      int        `json:"samples"`
	Warnings     []string   `json:"warnings"`
	Value        string     `json:"value"`
	Unit         string     `json:"unit"`
	HasTimes     bool       `json:"hasTimes"`
	IsComparison bool       `json:"isComparison"`
	Categories   []string   `json:"categories"`
	Functions    []function `json:"functions"`
	Files        []file     `json:"files"`
	Sites        []site     `json:"sites"`
	Nodes        nodes      `json:"nodes"`
	Tracks       []track    `json:"tracks"`
}

type function struct {
	Name      string           `json:"name"`
	Label     string           `json:"label"`
	Category  profile.Category `json:"category"`
	File      int              `json:"file"`
	Line      int              `json:"line"`
	IsUnnamed bool             `json:"isUnnamed"`
	IsOwn     bool             `json:"isOwn"`
	Source    []int            `json:"source,omitempty"`
}

type file struct {
	Path    string         `json:"path"`
	Lines   map[int]string `json:"lines,omitempty"`
	IsNewer bool           `json:"isNewer"`
}

type site struct {
	Function    int32         `json:"function"`
	Line        int32         `json:"line"`
	Tier        runtimes.Tier `json:"tier"`
	IsInlined   bool          `json:"isInlined"`
	IsUncertain bool          `json:"isUncertain"`
}

// Nodes and samples are many, so they go by columns, and as differences where those are smaller.
type nodes struct {
	ToParent []int32 `json:"toParent"`
	Site     []int32 `json:"site"`
	Category []int   `json:"category"`
}

type track struct {
	Name    string  `json:"name"`
	Process string  `json:"process"`
	PID     int     `json:"pid"`
	TID     int     `json:"tid"`
	IsBase  bool    `json:"isBase"`
	Node    []int32 `json:"node"`
	Weight  []int64 `json:"weight"`
	Gap     []int64 `json:"gap,omitempty"`
	Count   []int64 `json:"count,omitempty"`
}

func newData(p *profile.Profile, tree *calls.Tree, report *replay.Report) data {
	d := data{
		Title: diag.Escape(path.Base(report.Input)), Command: diag.Escape(strings.Join(report.Command, " ")),
		Start: time.Duration(p.Start).Milliseconds(), Duration: time.Duration(p.Duration).Microseconds(),
		Samples: report.Samples, Value: tree.Value.Name, Unit: tree.Value.Unit,
		HasTimes: p.Origin != 0, IsComparison: p.IsComparison(),
		Warnings: []string{}, Functions: []function{}, Sites: []site{}, Tracks: []track{},
	}
	if busiest := tree.Busiest(); busiest != nil {
		d.Title = cmp.Or(diag.Escape(tree.ProcessName(busiest.PID)), d.Title)
	}
	for _, w := range report.Warnings {
		if !w.Note {
			d.Warnings = append(d.Warnings, w.String())
		}
	}
	for c := range profile.Categories {
		d.Categories = append(d.Categories, c.String())
	}
	d.addFunctions(tree)
	d.addNodes(tree)
	for _, t := range tree.Tracks {
		d.addTrack(t, tree.ProcessName(t.PID))
	}
	return d
}

func (d *data) addFunctions(tree *calls.Tree) {
	fileAt := map[string]int{"": 0}
	d.Files = []file{{}}
	for _, f := range tree.Functions {
		if _, isKnown := fileAt[f.Home]; !isKnown {
			fileAt[f.Home] = len(d.Files)
			d.Files = append(d.Files, file{Path: diag.Escape(f.Home)})
		}
		d.Functions = append(d.Functions, function{
			Name: f.Shown, Label: diag.Escape(f.Label()), Category: f.Category, File: fileAt[f.Home], Line: f.Line,
			IsUnnamed: f.Kind == profile.Unnamed, IsOwn: f.MayBeOwn,
		})
	}
}

func (d *data) addNodes(tree *calls.Tree) {
	for _, s := range tree.Sites {
		d.Sites = append(d.Sites, site(s))
	}
	count := len(tree.Nodes)
	d.Nodes = nodes{make([]int32, count), make([]int32, count), make([]int, count)}
	for i, node := range tree.Nodes {
		d.Nodes.ToParent[i], d.Nodes.Site[i], d.Nodes.Category[i] = int32(i)-node.Parent, node.Site, int(node.Category)
	}
}

func (d *data) addTrack(t *calls.Track, process string) {
	added := track{Name: diag.Escape(t.Name), Process: diag.Escape(process), PID: t.PID, TID: t.TID, IsBase: t.IsBase()}
	var last int64
	for _, s := range t.Samples {
		added.Node, added.Weight = append(added.Node, s.Node), append(added.Weight, s.Weight)
		if d.HasTimes {
			now := time.Duration(s.Time).Microseconds()
			added.Gap, last = append(added.Gap, now-last), now
		}
		if d.IsComparison {
			added.Count = append(added.Count, s.Count)
		}
	}
	d.Tracks = append(d.Tracks, added)
}
