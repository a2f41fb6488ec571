package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// A Hot is a function or a category, and its share of a profile in percent.
type Hot struct {
	Name    string
	Percent float64
}

// Hottest returns the program's functions with the most time of their own. A profile without any gives
// its innermost functions in user space. Time without a stack is listed under its cause.
// Hottest also returns the time in garbage collection and compiling.
func Hottest(p *profile.Profile, count int) (hottest, upkeep []Hot) {
	tree := calls.New(p)
	var total int64
	var byCategory [profile.Categories]int64
	times, unowned, gaps := map[string]int64{}, map[string]int64{}, map[string]int64{}
	for _, track := range tree.Tracks {
		for _, s := range track.Samples {
			node := tree.Nodes[s.Node]
			total += s.Weight
			byCategory[node.Category] += s.Weight
			if f := tree.FunctionOf(s.Node); node.Parent == calls.Root && profile.IsGap(f.Shown) {
				gaps[f.Shown] += s.Weight
			} else if node.Owner != calls.NoOwner && tree.Functions[node.Owner].Kind != profile.Placeholder {
				times[tree.Functions[node.Owner].Shown] += s.Weight
			} else if f := innermostInUserSpace(tree, s.Node); f != nil && !node.Category.IsUpkeep() {
				unowned[f.Shown] += s.Weight
			}
		}
	}
	if len(times) == 0 {
		times = unowned
	}
	const fairShare = 100 // one part in so many
	maps.DeleteFunc(gaps, func(_ string, time int64) bool { return time*fairShare < total })
	maps.Copy(times, gaps)
	share := func(name string, time int64) Hot { return Hot{name, 100 * float64(time) / float64(max(total, 1))} }
	for name, time := range times {
		hottest = append(hottest, share(name, time))
	}
	slices.SortFunc(hottest, func(a, b Hot) int {
		return cmp.Or(cmp.Compare(b.Percent, a.Percent), strings.Compare(a.Name, b.Name))
	})
	for _, c := range []profile.Category{profile.Collecting, profile.Compiling} {
		if byCategory[c] > 0 {
			upkeep = append(upkeep, share(c.String(), byCategory[c]))
		}
	}
	return hottest[:min(count, len(hottest))], upkeep
}

func innermostInUserSpace(tree *calls.Tree, node int32) *calls.Function {
	for ; node != calls.Root; node = tree.Nodes[node].Parent {
		if f := tree.FunctionOf(node); f.Category != profile.TheKernel && f.Category != profile.Waiting {
			return f
		}
	}
	return nil
}
