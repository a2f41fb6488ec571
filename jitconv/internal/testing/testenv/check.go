package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// A T is a test, or one run of a property.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Check ends the test at an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Equal reports how got differs from want. Empty and nil are the same.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%.4000s", what, diff)
	}
}

// Contains reports each of parts that text lacks.
func Contains(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.4000s", part, text)
		}
	}
}

// Fails reports unless err is an error that mentions each of parts.
func Fails(t T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// ReadFile returns the content of a file.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	Check(t, err)
	return data
}

// Entries returns the names in a directory, in order.
func Entries(t testing.TB, dir string) (names []string) {
	t.Helper()
	all, err := os.ReadDir(dir)
	Check(t, err)
	for _, entry := range all {
		names = append(names, entry.Name())
	}
	return names
}

// Glob returns the paths that match any of the patterns.
func Glob(t testing.TB, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(pattern)
		Check(t, err)
		paths = append(paths, matches...)
	}
	return paths
}

// Between reports unless got lies from least to most. NaN, the share of nothing, lies in no range.
func Between(t T, what string, got, least, most float64) {
	t.Helper()
	if !(least <= got && got <= most) {
		t.Errorf("%s is %.3f, want %.3f to %.3f", what, got, least, most)
	}
}
