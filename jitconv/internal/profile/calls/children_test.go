package calls

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestEachDistinctNodeIsKeptOnce(t *testing.T) {
	testenv.Property(t, 200, func(t *rapid.T) {
		c := children{further: map[Node]int32{}}
		var nodes, model []Node
		for range rapid.IntRange(1, 80).Draw(t, "steps") {
			node := Node{
				Parent: rapid.Int32Range(Root, int32(len(model)-1)).Draw(t, "parent"),
				Site:   rapid.Int32Range(0, 2).Draw(t, "site"),
				Owner:  rapid.Int32Range(0, 1).Draw(t, "owner"),
			}
			if !slices.Contains(model, node) {
				model = append(model, node)
			}
			testenv.Equal(t, "its index", int(c.intern(&nodes, node)), slices.Index(model, node))
		}
		testenv.Equal(t, "the nodes", nodes, model)
	})
}
