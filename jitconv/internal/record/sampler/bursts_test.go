package sampler

import (
	"testing"
	"time"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestTheStacksOfWaitsStayWithinTheirBudget(t *testing.T) {
	taken := func(waitsASecond int) (stacks float64) {
		const seconds = 10
		var budget waitBudget
		for i := range seconds * waitsASecond {
			if budget.update(uint64(i) * uint64(time.Second) / uint64(waitsASecond)); !budget.isOff {
				budget.spend()
				stacks++
			}
		}
		return stacks / seconds
	}
	Equal(t, "stacks a second of an ordinary program", taken(1500), 1500)
	Between(t, "stacks a second of a program that switches all the time", taken(100_000), 2000, 2300)
}
