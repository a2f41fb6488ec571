package testenv

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Weight adds up the values of the folded stacks that match all of the patterns.
func Weight(t testing.TB, folded string, patterns ...string) (sum float64) {
	t.Helper()
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	for line := range strings.Lines(folded) {
		lastSpace := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(strings.TrimSpace(line[lastSpace+1:]), 64)
		Check(t, err)
		misses := func(pattern *regexp.Regexp) bool { return !pattern.MatchString(line[:lastSpace]) }
		if !slices.ContainsFunc(compiled, misses) {
			sum += value
		}
	}
	return sum
}

// Share returns the share of the folded stacks that match part, among those that match whole.
func Share(t testing.TB, folded, part, whole string) float64 {
	t.Helper()
	return Weight(t, folded, whole, part) / Weight(t, folded, whole)
}
