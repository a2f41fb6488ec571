package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// A change is the time in something in two runs.
type change struct{ before, after, samples int64 }

func (c *change) add(s calls.Sample, isBase bool) {
	if isBase {
		c.before -= s.Weight
	} else {
		c.after += s.Weight
	}
	c.samples += s.Count
}

func (c change) amount() int64 { return c.after - c.before }
func (c change) size() int64   { return max(c.amount(), -c.amount()) }

// isNoise reports whether chance alone could have made the change. A count of samples varies
// by its square root, and chance seldom reaches three times that.
func (c change) isNoise() bool {
	if c.samples == 0 {
		return false
	}
	oneSample := float64(c.before+c.after) / float64(c.samples)
	return float64(c.size()) <= 3*math.Sqrt(float64(c.samples))*oneSample
}

type functionChange struct {
	name        string
	self, total change
}

// topChanges writes the functions of a comparison, with the largest change first.
func topChanges(w io.Writer, tree *calls.Tree) error {
	const listed = 30
	rows, whole := changesByFunction(tree)
	slices.SortFunc(rows, func(a, b functionChange) int {
		return cmp.Or(cmp.Compare(b.self.size(), a.self.size()), cmp.Compare(b.total.size(), a.total.size()), strings.Compare(a.name, b.name))
	})
	amount := func(n int64) string {
		if tree.IsTime() {
			return fmt.Sprintf("%.0fms", float64(n)/float64(time.Millisecond))
		}
		return fmt.Sprint(n)
	}
	signed := func(c change) string {
		text := amount(c.amount())
		if c.amount() > 0 {
			text = "+" + text
		}
		if c.isNoise() {
			text = "~" + text
		}
		return text
	}
	var table strings.Builder
	fmt.Fprintf(&table, "%s: %s before, %s after, %s\n", tree.Value.Name, amount(whole.before), amount(whole.after), signed(whole))
	fmt.Fprintln(&table, "A change with ~ is within sampling noise.")
	const format = "%10s %10s %10s %13s  %s\n"
	fmt.Fprintf(&table, format, "change", "before", "after", "with callees", "function")
	for _, row := range rows[:min(listed, len(rows))] {
		fmt.Fprintf(&table, format, signed(row.self), amount(row.self.before), amount(row.self.after), signed(row.total), row.name)
	}
	_, err := io.WriteString(w, table.String())
	return err
}

func changesByFunction(tree *calls.Tree) (rows []functionChange, whole change) {
	for _, f := range tree.Functions {
		rows = append(rows, functionChange{name: f.Shown})
	}
	// countedIn keeps a recursive function from counting twice in one sample.
	countedIn, serial := make([]int, len(rows)), 0
	for _, track := range tree.Tracks {
		isBase := track.IsBase()
		for _, s := range track.Samples {
			serial++
			whole.add(s, isBase)
			rows[tree.Sites[tree.Nodes[s.Node].Site].Function].self.add(s, isBase)
			for node := s.Node; node != calls.Root; node = tree.Nodes[node].Parent {
				if f := tree.Sites[tree.Nodes[node].Site].Function; countedIn[f] != serial {
					countedIn[f] = serial
					rows[f].total.add(s, isBase)
				}
			}
		}
	}
	return rows, whole
}
