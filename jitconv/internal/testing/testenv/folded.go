package testenv

import (
	"regexp"
	"strconv"
	"testing"
)

// Weight adds up the values of the folded stacks that match a pattern.
func Weight(t testing.TB, folded, pattern string) (sum float64) {
	t.Helper()
	for _, line := range regexp.MustCompile(`(?m)^.*(?:`+pattern+`).* (\d+)$`).FindAllStringSubmatch(folded, -1) {
		value, err := strconv.ParseFloat(line[len(line)-1], 64) // the pattern may have groups too
		Check(t, err)
		sum += value
	}
	return sum
}

// Share returns the share of the folded stacks that match part, among those that match whole.
func Share(t testing.TB, folded, part, whole string) float64 {
	t.Helper()
	return Weight(t, folded, part) / Weight(t, folded, whole)
}
