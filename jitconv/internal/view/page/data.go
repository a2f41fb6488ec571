package page

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// data is what the script reads. script/data.js describes the fields.
type data struct {
	Title        string       `json:"title"`
	ID           string       `json:"id"`
	Command      string       `json:"command"`
	NarrowedBy   string       `json:"narrowedBy"`
	Runs         []run        `json:"runs"`
	Start        int64        `json:"start"`
	Duration     int64        `json:"duration"`
	Samples      int          `json:"samples"`
	Warnings     []string     `json:"warnings"`
	Value        string       `json:"value"`
	Unit         string       `json:"unit"`
	HasTimes     bool         `json:"hasTimes"`
	IsComparison bool         `json:"isComparison"`
	Categories   []string     `json:"categories"`
	Functions    []function   `json:"functions"`
	Files        []file       `json:"files"`
	Sites        []calls.Site `json:"sites"`
	Nodes        nodes        `json:"nodes"`
	Tracks       []track      `json:"tracks"`
}

type run struct {
	Input   string `json:"input"`
	Command string `json:"command"`
	Samples int    `json:"samples"`
}

type function struct {
	Name      string           `json:"name"`
	Label     string           `json:"label"`
	Category  profile.Category `json:"category"`
	File      int32            `json:"file"`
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

type nodes struct {
	Length int `json:"length"`
}

type track struct {
	Name      string `json:"name"`
	Process   string `json:"process"`
	Host      string `json:"host"`
	Recording string `json:"recording"`
	PID       int    `json:"pid"`
	TID       int    `json:"tid"`
	IsBase    bool   `json:"isBase"`
	Length    int    `json:"length"`
}

func newData(p *profile.Profile, tree *calls.Tree, report *replay.Report) data {
	d := data{
		Title: diag.Escape(path.Base(report.Input)), Command: diag.Escape(report.Program),
		Start: time.Duration(p.Start).Milliseconds(), Duration: time.Duration(p.Duration).Microseconds(),
		Samples: report.Samples, Value: tree.Value.Name, Unit: tree.Value.Unit,
		HasTimes: p.Origin != 0, IsComparison: p.IsComparison(), Nodes: nodes{len(tree.Nodes)},
		Warnings: []string{}, Functions: []function{}, Sites: append([]calls.Site{}, tree.Sites...), Tracks: []track{},
	}
	d.NarrowedBy, d.Runs = diag.Escape(report.NarrowedBy), []run{}
	if report.Base != nil {
		d.Runs = []run{runOf(report.Base), runOf(report)}
	}
	isMixture := len(report.Recordings) > 1 && report.Program == ""
	if busiest := tree.Busiest(); busiest != nil && !isMixture {
		d.Title = cmp.Or(diag.Escape(busiest.Process), d.Title)
	}
	for _, outcome := range report.Recordings {
		if outcome.Err != nil {
			d.Warnings = append(d.Warnings, "left out: "+diag.Escape(outcome.Err.Error()))
		}
	}
	for w, text := range diag.Condense(report.Warnings) {
		if !w.Note {
			d.Warnings = append(d.Warnings, text)
		}
	}
	for _, process := range report.Processes {
		if text := process.HiddenFrames; text != "" && !slices.Contains(d.Warnings, text) {
			d.Warnings = append(d.Warnings, text)
		}
	}
	for c := range profile.Categories {
		d.Categories = append(d.Categories, c.String())
	}
	d.addFunctions(tree)
	for _, t := range tree.Tracks {
		d.Tracks = append(d.Tracks, track{
			Name: diag.Escape(t.Name), Process: diag.Escape(t.Process), Host: diag.Escape(t.Host),
			Recording: diag.Escape(t.Recording), PID: t.PID, TID: t.TID, IsBase: t.IsBase(), Length: len(t.Samples),
		})
	}
	d.ID = d.fingerprint()
	return d
}

func runOf(report *replay.Report) run {
	return run{diag.Escape(report.Input), diag.Escape(report.Program), report.Samples}
}

// fingerprint is the same for two pages only if their functions and tracks have the same indexes.
func (d *data) fingerprint() string {
	sum := crc32.NewIEEE()
	for _, f := range d.Functions {
		fmt.Fprintln(sum, f.Name)
	}
	for _, t := range d.Tracks {
		fmt.Fprintln(sum, t.Recording, t.TID)
	}
	return fmt.Sprintf("%08x", sum.Sum32())
}

func (d *data) addFunctions(tree *calls.Tree) {
	// A file that was rewritten and loaded again has several texts.
	type script struct {
		path string
		text int
	}
	fileAt := map[script]int32{{}: 0}
	d.Files = []file{{}}
	labels := labelsOf(tree.Functions)
	for i, f := range tree.Functions {
		var ran script
		if f.Home != "" {
			ran = script{f.Home, f.TextNumber}
		}
		home := profile.Intern(fileAt, &d.Files, ran, file{Path: diag.Escape(f.Home)})
		d.Functions = append(d.Functions, function{
			Name: f.Shown, Label: diag.Escape(labels[i]), Category: f.Category, File: home, Line: f.Line,
			IsUnnamed: f.Kind == profile.Unnamed, IsOwn: f.MayBeOwn,
		})
	}
}

// columns returns the nodes and the samples, of which there may be millions. Each of their fields
// is a list of varints, since like values compress well, and the script reads them faster than JSON.
func columns(tree *calls.Tree) []byte {
	b := appendColumn(nil, tree.Nodes, func(i int, n calls.Node) int64 { return int64(i) - int64(n.Parent) })
	b = appendColumn(b, tree.Nodes, func(_ int, n calls.Node) int64 { return int64(n.Site) })
	b = appendColumn(b, tree.Nodes, func(_ int, n calls.Node) int64 { return int64(n.Category) })
	b = appendColumn(b, tree.Nodes, func(_ int, n calls.Node) int64 { return int64(n.Owner) })
	for _, t := range tree.Tracks {
		b = appendColumn(b, t.Samples, func(_ int, s calls.Sample) int64 { return int64(s.Node) })
		b = appendColumn(b, t.Samples, func(_ int, s calls.Sample) int64 { return s.Weight })
		var last int64
		b = appendColumn(b, t.Samples, func(_ int, s calls.Sample) (gap int64) {
			gap = time.Duration(s.Time).Microseconds() - last
			last += gap
			return gap
		})
		b = appendColumn(b, t.Samples, func(_ int, s calls.Sample) int64 { return s.Count })
	}
	return b
}

func appendColumn[Row any](b []byte, rows []Row, field func(int, Row) int64) []byte {
	for i, row := range rows {
		b = binary.AppendVarint(b, field(i, row))
	}
	return b
}
