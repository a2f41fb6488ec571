package testenv

import "testing"

func TestAShareCountsOnlyStacksOfItsWhole(t *testing.T) {
	const folded = "app;main;rest 3\napp;main;other work 1\nsh;irqrestore 50\n"
	Equal(t, "the share of rest", Share(t, folded, "rest", "^app;"), 0.75)
	Equal(t, "the weight of all", Weight(t, folded), 54)
	Equal(t, "the weight of a pattern that spans two stacks", Weight(t, folded, "work[^;]*sh"), 0)
	Equal(t, "the weight of a pattern that fits a value", Weight(t, folded, "50"), 0)
}
