// Package calls lays a profile out as viewers want it: a tree of calls, and each thread's samples in time order.
package calls

import (
	"cmp"
	"math"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Tree holds each distinct start of a stack once.
type Tree struct {
	Functions []Function
	Sites     []Site
	// Nodes has each after its parent.
	Nodes []Node
	// Tracks is in the order of hosts and recordings. Within a recording it starts with the busiest
	// thread of the busiest process, and keeps each process together.
	Tracks []*Track
	// Value is what the samples measure.
	Value profile.Value
	// IsComparison is set if the profile is the difference between two runs.
	IsComparison bool
}

// A Function is all that has one name in a profile, and has run from one text of its file.
type Function struct {
	// Function is one of its versions.
	*profile.Function
	Shown string
	// Home is the file that holds it, or "".
	Home     string
	Category profile.Category
	// MayBeOwn is set if it may own time; see [profile.Standing].
	MayBeOwn bool
	// TextNumber is the same for functions that have run from equal texts, and 0 for one without text.
	TextNumber int
	edition    int
}

// Label returns a short name.
func (f *Function) Label() string {
	switch {
	case f.Kind.IsGenerated():
		return withEdition(runtimes.Label(f.Runtime, f.Key.Function), f.edition)
	case f.Category == profile.UnnamedCode:
		return f.Shown
	}
	return runtimes.NativeLabel(f.Shown)
}

// A Site is a place in a function, and how it ran. The page's script reads sites as JSON.
type Site struct {
	Function int32 `json:"function"`
	// Line is 0 if it is unknown, or not in the function's home.
	Line        int32         `json:"line"`
	Tier        runtimes.Tier `json:"tier"`
	IsInlined   bool          `json:"isInlined"`
	IsUncertain bool          `json:"isUncertain"`
}

// A Node is a site, as it was called from its parent.
type Node struct {
	Parent, Site int32
	Category     profile.Category
	// Owner is the site whose own time the node's samples are, by [profile.Charge]. It may be
	// that of a category's placeholder, which is then on no stack.
	Owner int32
}

// Root is the parent of the outermost nodes.
const Root = -1

// A Track is the samples of one thread.
type Track struct {
	profile.Thread
	// Process is the name of its process's main thread, or else of the busiest.
	Process string
	Samples []Sample
	// Busy is the sum of their weights, without waits.
	Busy int64
}

// A Sample is a node at one time, or a sum of such samples.
type Sample struct {
	Node int32
	// Time is in nanoseconds from the recording's first sample. That of a wait is its end.
	Time int64
	// Weight is in the unit of the tree's value. Count is how many samples it stands for, or 0 if unknown.
	Weight, Count int64
}

// New lays out the value that a profile shows. Each of its frames must have a function.
func New(p *profile.Profile) *Tree {
	b := &builder{
		Tree: &Tree{Value: p.Values[p.ShownIndex()]}, profile: p, classifier: profile.NewClassifier(p),
		functions: make(map[string]int32, len(p.Frames)/2), sites: make(map[Site]int32, len(p.Frames)),
		children: children{further: make(map[Node]int32, p.Stacks.Len())}, versions: map[version]int32{},
		sitesOf: make([][]int32, len(p.Frames)), leaves: make(map[stackKey]int32, p.Stacks.Len()),
		editions: newEditions(),
	}
	b.IsComparison = p.IsComparison()
	tracks, shown := b.addTracks(), p.ShownIndex()
	for i, sample := range p.Samples.List {
		values := p.Samples.Values(i)
		if values[shown] == 0 {
			continue
		}
		track, waited := tracks[sample.Thread], p.Waited(values)
		add := func(weight int64, isWait bool) {
			node := b.leafOf(stackKey{sample.Stack, b.classifier.OfThread(&track.Thread), isWait, track.IsBase()})
			// A sum may hold both waits and time on the processor, which then share its count.
			count := math.Ceil(float64(p.Count(values)) * (float64(weight) / float64(values[shown])))
			track.Samples = append(track.Samples, Sample{node, int64(sample.Time - p.Origin), weight, int64(count)})
		}
		if waited != 0 {
			add(waited, true)
		}
		if busy := values[shown] - waited; busy != 0 {
			add(busy, false)
			track.Busy += busy
		}
	}
	b.sortTracks()
	b.nameProcesses()
	return b.Tree
}

// IsTime reports whether weights are nanoseconds.
func (t *Tree) IsTime() bool { return t.Value.Unit == profile.Nanoseconds }

// FunctionOf returns that of a node.
func (t *Tree) FunctionOf(node int32) *Function {
	return &t.Functions[t.Sites[t.Nodes[node].Site].Function]
}

type builder struct {
	*Tree
	profile    *profile.Profile
	classifier *profile.Classifier
	editions   editions

	// These hold the indexes of what has been added.
	functions map[string]int32
	versions  map[version]int32
	sites     map[Site]int32
	children  children
	leaves    map[stackKey]int32
	// sitesOf holds those of each frame, callers first.
	sitesOf [][]int32
	stack   []profile.FrameID
	// categorySites holds the site of each category's placeholder plus one, or 0.
	categorySites [profile.Categories]int32
}

type stackKey struct {
	stack          profile.StackID
	start          profile.Category
	isWait, isBase bool
}

// addTracks returns the track for each of the profile's threads. One that has been renamed keeps its last name.
func (b *builder) addTracks() (tracks []*Track) {
	type identity struct {
		process
		tid    int
		isBase bool
	}
	known := map[identity]*Track{}
	for _, thread := range b.profile.Threads {
		id := identity{processOf(&thread), thread.TID, thread.IsBase()}
		if known[id] == nil {
			known[id] = &Track{}
			b.Tracks = append(b.Tracks, known[id])
		}
		known[id].Thread = thread
		tracks = append(tracks, known[id])
	}
	for _, sample := range b.profile.Samples.List { // a thread may go back to an earlier name
		tracks[sample.Thread].Name = b.profile.Threads[sample.Thread].Name
	}
	return tracks
}

// A process is one of any recording.
type process struct {
	host, recording string
	pid             int
}

func processOf(t *profile.Thread) process { return process{t.Host, t.Recording, t.PID} }

func (b *builder) sortTracks() {
	b.Tracks = slices.DeleteFunc(b.Tracks, func(t *Track) bool { return len(t.Samples) == 0 })
	byProcess := map[process]int64{}
	for _, t := range b.Tracks {
		byProcess[processOf(&t.Thread)] += t.Busy
		slices.SortStableFunc(t.Samples, func(a, b Sample) int { return cmp.Compare(a.Time, b.Time) })
	}
	slices.SortStableFunc(b.Tracks, func(a, b *Track) int {
		byOrigin := cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Recording, b.Recording))
		busierProcess := cmp.Compare(byProcess[processOf(&b.Thread)], byProcess[processOf(&a.Thread)])
		return cmp.Or(byOrigin, busierProcess, cmp.Compare(a.PID, b.PID), cmp.Compare(b.Busy, a.Busy))
	})
}

// nameProcesses needs the tracks in their order.
func (b *builder) nameProcesses() {
	names := map[process]string{}
	for _, t := range b.Tracks {
		if _, isNamed := names[processOf(&t.Thread)]; !isNamed || t.TID == t.PID {
			names[processOf(&t.Thread)] = t.Name
		}
	}
	for _, t := range b.Tracks {
		t.Process = names[processOf(&t.Thread)]
	}
}

// leafOf returns the innermost node of a stack. A wait has one more, for the waiting itself.
func (b *builder) leafOf(key stackKey) int32 {
	if leaf, isKnown := b.leaves[key]; isKnown {
		return leaf
	}
	leaf, charge := int32(Root), profile.NewCharge(key.start)
	var innermostOwner int32
	enter := func(site int32) {
		f := &b.Functions[b.Sites[site].Function]
		if charge.Enter(profile.Standing{Category: f.Category, MayOwn: f.MayBeOwn}) {
			innermostOwner = site
		}
		node := Node{leaf, site, charge.Category, innermostOwner}
		if category, isOwner := charge.OwningCategory(); isOwner {
			node.Owner = b.siteFor(category)
		}
		leaf = b.children.intern(&b.Nodes, node)
	}
	b.stack = b.profile.Stacks.Append(b.stack[:0], key.stack)
	for _, id := range slices.Backward(b.stack) {
		for _, site := range b.sitesIn(id, key.isBase) {
			enter(site)
		}
	}
	if key.isWait && charge.Category != profile.Waiting { // a wait for a processor has such a node already
		enter(b.siteFor(profile.Waiting))
	} else if leaf == Root {
		enter(b.placeholder(profile.UnknownName, profile.NativeCode))
	}
	b.leaves[key] = leaf
	return leaf
}

func (b *builder) sitesIn(id profile.FrameID, isBase bool) []int32 {
	if b.sitesOf[id-1] != nil {
		return b.sitesOf[id-1]
	}
	frame := b.profile.Frame(id)
	outermost := len(frame.Lines) - 1
	for i, line := range slices.Backward(frame.Lines) {
		index := b.functionFor(frame, version{line.Function, isBase})
		site := Site{Function: index, Tier: frame.Lines[outermost].Function.Tier, IsInlined: i < outermost, IsUncertain: frame.IsUncertain}
		home := &b.Functions[index].Home
		if *home = cmp.Or(*home, line.File); *home == line.File {
			site.Line = line.Line
		}
		b.sitesOf[id-1] = append(b.sitesOf[id-1], profile.Intern(b.sites, &b.Sites, site, site))
	}
	return b.sitesOf[id-1]
}

// A version is one of the profile's functions, in one run of a comparison.
type version struct {
	*profile.Function
	isBase bool
}

// functionFor returns the index of the function that a version in some frame belongs to.
func (b *builder) functionFor(frame *profile.Frame, v version) int32 {
	if index, isKnown := b.versions[v]; isKnown {
		return index
	}
	f := v.Function
	standing := b.classifier.OfFunction(frame, f)
	name := b.profile.NameOf(f).Shown
	edition := b.editions.of(f, name, v.isBase)
	shown := withEdition(name, edition)
	b.versions[v] = profile.Intern(b.functions, &b.Functions, shown, Function{
		Function: f, Shown: shown, Home: f.File, Category: standing.Category, MayBeOwn: standing.MayOwn,
		TextNumber: b.editions.textOf(f), edition: edition,
	})
	return b.versions[v]
}

// siteFor returns the site that stands for the time in a category.
func (b *builder) siteFor(category profile.Category) int32 {
	if b.categorySites[category] == 0 {
		b.categorySites[category] = b.placeholder(category.Placeholder(), category) + 1
	}
	return b.categorySites[category] - 1
}

func (b *builder) placeholder(name string, category profile.Category) int32 {
	f := Function{Function: profile.NewPlaceholder(name), Shown: name, Category: category, MayBeOwn: true}
	site := Site{Function: profile.Intern(b.functions, &b.Functions, name, f)}
	return profile.Intern(b.sites, &b.Sites, site, site)
}
