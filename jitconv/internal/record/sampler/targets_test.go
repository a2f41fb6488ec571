package sampler

import (
	"slices"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestManyThreadsAreOnlyFollowedOnTheirOwnProcessors(t *testing.T) {
	var machine []int
	for cpu := range 64 {
		machine = append(machine, cpu)
	}
	pinned := [][]int{{8, 9}, {9, 10}}

	few, err := Config{}.processorsFor(pinned, machine, 1024)
	Check(t, err)
	Equal(t, "in use", few.inUse, []int{8, 9, 10})
	Equal(t, "for two threads", few.all, machine)

	many, err := Config{}.processorsFor(slices.Repeat(pinned, 140), machine, 1<<20)
	Check(t, err)
	Equal(t, "for 280 threads", many.all, []int{8, 9, 10})

	_, err = Config{}.processorsFor(slices.Repeat([][]int{machine}, 281), machine, 1024)
	Fails(t, err, "281 threads on 64 processors need 18361 descriptors") // 281 * 65 + 64 + 32
}
