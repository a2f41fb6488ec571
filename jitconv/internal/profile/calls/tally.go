package calls

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A View says which functions have time of their own.
type View uint8

const (
	// AllFrames gives each sample to its innermost function, and a wait to the function that waits.
	AllFrames View = iota
	// OwnFrames gives each sample to its [Node.Owner].
	OwnFrames
)

// ProgramView returns OwnFrames, unless that would hide all since the profile has only native code.
func (t *Tree) ProgramView() View {
	isGenerated := func(f Function) bool { return f.Category.IsProgram() || f.Category == profile.UnnamedCode }
	if slices.ContainsFunc(t.Functions, isGenerated) {
		return OwnFrames
	}
	return AllFrames
}

// An Amount is the weight of some samples. Only a comparison has any that is before.
type Amount struct{ Before, After, Samples int64 }

func (a *Amount) add(other Amount) {
	a.Before += other.Before
	a.After += other.After
	a.Samples += other.Samples
}

// Change returns how much the amount has grown. Outside a comparison that is the amount itself.
func (a Amount) Change() int64 { return a.After - a.Before }

func (a Amount) size() int64 { return abs(a.Before) + abs(a.After) }

func (a Amount) shareOf(whole Amount) float64 {
	return float64(a.size()) / float64(max(whole.size(), 1))
}

// IsNoise reports whether the chance in sampling could have made the change, which seldom reaches three
// deviations. The page's sum.js has the same rule.
func (a Amount) IsNoise(whole Amount) bool {
	if a.Samples == 0 {
		return false
	}
	// A binomial count has the variance n(1-p). The floor allows for the run's own length, which is not exact.
	const leastFactor = 0.5
	variance := float64(a.Samples) * max(1-a.shareOf(whole), leastFactor)
	oneSample := float64(a.size()) / float64(a.Samples)
	return float64(abs(a.Change())) <= 3*math.Sqrt(variance)*oneSample
}

func abs(n int64) int64 { return max(n, -n) }

// A Row is the time of a function, or of one of its lines.
type Row struct {
	// Function is an index into the tree's functions. Line is 0 in the row of a whole function.
	Function, Line int32
	Own, Total     Amount

	uncertainOwn, uncertainTotal Amount
}

// Uncertain returns the share of the row's own or total time, whichever is larger, in which its name may be wrong.
func (r *Row) Uncertain() float64 {
	return max(r.uncertainOwn.shareOf(r.Own), r.uncertainTotal.shareOf(r.Total))
}

// A Tally lists what has any time. It starts with the most own time, or with the largest change in that.
type Tally struct {
	Whole Amount
	Rows  []Row
}

// ByFunction adds up the time of each function.
func (t *Tree) ByFunction(view View) Tally {
	return t.tally(view, func(s Site) Row { return Row{Function: s.Function} })
}

// ByLine adds up the time of each line that is known. Of a comparison it takes the later run, since lines move.
func (t *Tree) ByLine(view View) Tally {
	later := *t
	later.Tracks = slices.DeleteFunc(slices.Clone(t.Tracks), (*Track).IsBase)
	tally := later.tally(view, func(s Site) Row { return Row{Function: s.Function, Line: s.Line} })
	tally.Rows = slices.DeleteFunc(tally.Rows, func(r Row) bool { return r.Line <= 0 })
	return tally
}

func (t *Tree) tally(view View, emptyRowFor func(Site) Row) (tally Tally) {
	c := counter{sites: t.Sites, rowOf: make([]int32, len(t.Sites))}
	indexes := map[Row]int32{}
	for i, site := range t.Sites {
		row := emptyRowFor(site)
		c.rowOf[i] = profile.Intern(indexes, &c.rows, row, row)
	}
	c.counted = make([]countedFor, len(c.rows))
	for leaf, amount := range t.amountsByNode() {
		if amount.size() == 0 {
			continue
		}
		tally.Whole.add(amount)
		c.start(t.ownerIn(view, int32(leaf)), amount)
		for node := int32(leaf); node != Root; node = t.Nodes[node].Parent {
			if view == AllFrames || t.FunctionOf(node).MayBeOwn {
				c.addToTotal(t.Nodes[node].Site)
			}
		}
	}
	tally.Rows = slices.DeleteFunc(c.rows, func(r Row) bool { return r.Total.size() == 0 })
	slices.SortFunc(tally.Rows, t.compareRows)
	return tally
}

func (t *Tree) compareRows(a, b Row) int {
	return cmp.Or(
		cmp.Compare(abs(b.Own.Change()), abs(a.Own.Change())),
		cmp.Compare(abs(b.Total.Change()), abs(a.Total.Change())),
		strings.Compare(t.Functions[a.Function].Shown, t.Functions[b.Function].Shown),
		cmp.Compare(a.Line, b.Line),
	)
}

func (t *Tree) amountsByNode() []Amount {
	amounts := make([]Amount, len(t.Nodes))
	for _, track := range t.Tracks {
		isBase := track.IsBase()
		for _, s := range track.Samples {
			if isBase {
				amounts[s.Node].add(Amount{Before: -s.Weight, Samples: s.Count})
			} else {
				amounts[s.Node].add(Amount{After: s.Weight, Samples: s.Count})
			}
		}
	}
	return amounts
}

// ownerIn returns the site whose own time a node's samples are.
func (t *Tree) ownerIn(view View, index int32) int32 {
	switch node := t.Nodes[index]; {
	case view == OwnFrames:
		return node.Owner
	case node.Category == profile.Waiting && node.Parent != Root:
		return t.Nodes[node.Parent].Site
	default:
		return node.Site
	}
}

// A counter adds one stack after another to rows.
type counter struct {
	sites []Site
	rows  []Row
	// rowOf holds the index of each site's row.
	rowOf []int32
	// counted keeps a recursive function from counting twice in one stack.
	counted []countedFor

	// stack numbers the current stack from 1, and amount is the weight of its samples.
	stack  int
	amount Amount
}

// countedFor holds the numbers of the last stacks that were added to a row's two totals.
type countedFor struct{ total, uncertainTotal int }

// start begins a stack, and gives its amount to the site that owns it.
func (c *counter) start(owner int32, amount Amount) {
	c.stack++
	c.amount = amount
	row := &c.rows[c.rowOf[owner]]
	row.Own.add(amount)
	if c.sites[owner].IsUncertain {
		row.uncertainOwn.add(amount)
	}
	c.addToTotal(owner)
}

func (c *counter) addToTotal(site int32) {
	row, counted := &c.rows[c.rowOf[site]], &c.counted[c.rowOf[site]]
	if counted.total != c.stack {
		counted.total = c.stack
		row.Total.add(c.amount)
	}
	if c.sites[site].IsUncertain && counted.uncertainTotal != c.stack {
		counted.uncertainTotal = c.stack
		row.uncertainTotal.add(c.amount)
	}
}
