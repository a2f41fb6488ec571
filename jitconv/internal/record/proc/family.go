package proc

import (
	"os"
	"slices"
)

// DescendantsOf returns the running processes that descend from some others, each after its parent.
// This process and its own descendants are left out.
func DescendantsOf(ancestors []int) []int {
	children := map[int][]int{}
	for _, pid := range All() {
		if status, exists := StatusOf(pid); exists && pid != os.Getpid() && !slices.Contains(ancestors, pid) {
			children[status.Parent] = append(children[status.Parent], pid)
		}
	}
	family := slices.Clone(ancestors)
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family[len(ancestors):]
}
