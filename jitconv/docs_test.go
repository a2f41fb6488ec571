package jitconv_test

import (
	"regexp"
	"slices"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestTheManualListsEveryKindOfWarning(t *testing.T) {
	find := func(path, pattern string) (kinds []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(ReadFile(t, Root(path)), -1) {
			kinds = append(kinds, string(match[1]))
		}
		slices.Sort(kinds)
		return kinds
	}
	defined := find("jitconv/internal/diag/kinds.go", `Kind = "(.*)"`)
	Equal(t, "kinds", find("docs/warnings.md", "(?m)^\\| `([a-z-]+)` "), defined)
	Equal(t, "exported constants", find("jitconv/kinds.go", `diag\.(Kind\w+)`), find("jitconv/internal/diag/kinds.go", `(Kind\w+) +Kind =`))
	Equal(t, "any were found", len(defined) > 0, true)
}
