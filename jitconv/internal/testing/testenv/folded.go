package testenv

import (
	"regexp"
	"strconv"
	"testing"
)

// Share returns the share of the folded stacks that match part, among those that match whole.
func Share(t testing.TB, folded, part, whole string) float64 {
	t.Helper()
	weight := func(pattern string) (sum float64) {
		for _, line := range regexp.MustCompile(`(?m)^.*(?:`+pattern+`).* (\d+)$`).FindAllStringSubmatch(folded, -1) {
			count, err := strconv.ParseFloat(line[1], 64)
			Check(t, err)
			sum += count
		}
		return sum
	}
	return weight(part) / weight(whole)
}
