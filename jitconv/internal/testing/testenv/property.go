package testenv

import (
	"flag"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on the same inputs in every run. The flags
// -rapid.seed and -rapid.checks explore further.
func Property(t *testing.T, checks int, property func(*rapid.T)) {
	t.Helper()
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": strconv.Itoa(checks), "rapid.nofailfile": "true"} {
		if !given[name] {
			Check(t, flag.Lookup(name).Value.Set(value))
		}
	}
	rapid.Check(t, property)
}
