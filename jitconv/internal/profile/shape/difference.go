package shape

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"sort"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Subtract adds the samples of an earlier run to a profile, with their values negated as pprof has
// a base. Each of its functions takes the key of its counterpart. base is used up.
func Subtract(p, base *profile.Profile) error {
	columns, err := commonValues(p, base)
	if err != nil {
		return err
	}
	counterparts := matchFunctions(base, p)
	for line := range base.Lines {
		if key, hasOne := counterparts[line.Function.Key]; hasOne && line.File == line.Function.File {
			line.File = key.File
		}
	}
	for _, f := range base.Functions() {
		f.Key = cmp.Or(counterparts[f.Key], f.Key)
	}

	joined := profile.NewSamples(len(columns), 0)
	for i, sample := range p.Samples.List {
		sum := joined.Sum(sample.Thread, sample.Stack)
		for k, column := range columns {
			sum[k] += p.Samples.Values(i)[column.index]
		}
	}
	var stack []profile.FrameID
	for i, sample := range base.Samples.List {
		stack = base.Stacks.Append(stack[:0], sample.Stack)
		for k := range stack {
			stack[k] += profile.FrameID(len(p.Frames))
		}
		sum := joined.Sum(sample.Thread+int32(len(p.Threads)), p.Stacks.Intern(stack))
		for k, column := range columns {
			sum[k] -= base.Samples.Values(i)[column.inBase]
		}
	}
	for _, thread := range base.Threads {
		p.Threads = append(p.Threads, thread.AsBase())
	}
	p.Frames, p.Mappings = append(p.Frames, base.Frames...), append(p.Mappings, base.Mappings...)
	p.Samples, p.Values, p.Origin, p.Counted = joined, nil, 0, 0
	for _, column := range columns {
		p.Values = append(p.Values, column.Value)
	}
	return nil
}

type commonValue struct {
	profile.Value
	index, inBase int
}

// commonValues returns those that both profiles have, and has p show one of them.
func commonValues(p, base *profile.Profile) (common []commonValue, err error) {
	shown := p.Values[p.ShownIndex()]
	for i, value := range p.Values {
		if inBase := slices.Index(base.Values, value); inBase >= 0 {
			common = append(common, commonValue{value, i, inBase})
		}
	}
	switch {
	case slices.Contains(base.Values, shown):
		p.Shown = shown.Name
	case len(common) > 0 && common[len(common)-1].Name != profile.SamplesValue:
		p.Shown = common[len(common)-1].Name
	default:
		return nil, fmt.Errorf("it measures %s, and the base %s", shown.Name, base.Values[base.ShownIndex()].Name)
	}
	return common, nil
}

// Namesakes are the functions that only their position or their directory tells apart.
type namesakes struct{ name, parameters, file string }

func groupNamesakes(p *profile.Profile) map[namesakes][]profile.Key {
	groups, seen := map[namesakes][]profile.Key{}, map[profile.Key]bool{}
	for _, f := range p.Functions() {
		if group := (namesakes{runtimes.WrittenName(f.Function), f.Parameters, path.Base(f.File)}); !seen[f.Key] {
			groups[group], seen[f.Key] = append(groups[group], f.Key), true
		}
	}
	return groups
}

// A move is how far a function that starts on a line has gone down its file.
type move struct{ line, by int }

// matchFunctions returns the later key for each earlier one that has any. The functions
// with a name of their own show how far the others around them have moved.
func matchFunctions(earlier, later *profile.Profile) map[profile.Key]profile.Key {
	before, after := groupNamesakes(earlier), groupNamesakes(later)
	moves := map[string][]move{}
	for group, keys := range before {
		if len(keys) == 1 && len(after[group]) == 1 && !keys[0].Anonymous {
			moves[keys[0].File] = append(moves[keys[0].File], move{keys[0].Line, after[group][0].Line - keys[0].Line})
		}
	}
	for _, inFile := range moves {
		slices.SortFunc(inFile, func(a, b move) int { return cmp.Or(a.line-b.line, a.by-b.by) })
	}
	counterparts := map[profile.Key]profile.Key{}
	for group, keys := range before {
		pairUp(counterparts, keys, after[group], moves)
	}
	return counterparts
}

// pairUp matches namesakes, the likeliest pairs first.
func pairUp(counterparts map[profile.Key]profile.Key, before, after []profile.Key, moves map[string][]move) {
	const mostPairs = 1 << 20 // beyond which only equal keys match
	type pair struct {
		before, after        int
		path, lines, columns int
	}
	var pairs []pair
	for i := 0; i < len(before) && len(before)*len(after) <= mostPairs; i++ {
		for k, later := range after {
			earlier := before[i]
			lines := distance(earlier.Line, later.Line, moves[earlier.File])
			pairs = append(pairs, pair{i, k, commonEnd(earlier.File, later.File), lines, abs(later.Column - earlier.Column)})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(b.path-a.path, a.lines-b.lines, a.columns-b.columns) })
	taken := map[int]bool{}
	for _, p := range pairs {
		if _, isMatched := counterparts[before[p.before]]; !isMatched && !taken[p.after] {
			counterparts[before[p.before]], taken[p.after] = after[p.after], true
		}
	}
}

// distance returns how far a later line is from where an earlier one would be, had it moved with one of its neighbours.
func distance(earlier, later int, moves []move) int {
	if len(moves) == 0 {
		return abs(later - earlier)
	}
	next := sort.Search(len(moves), func(i int) bool { return moves[i].line > earlier })
	above, below := moves[max(next-1, 0)], moves[min(next, len(moves)-1)]
	return min(abs(later-earlier-above.by), abs(later-earlier-below.by))
}

// commonEnd returns how many bytes two paths share at their ends.
func commonEnd(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

func abs(n int) int { return max(n, -n) }
