package bulk_test

import (
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
)

func TestReuseAllocatesOnlyWithoutRoom(t *testing.T) {
	s := bulk.Make[int](3, 10)
	if same := bulk.Reuse(s, 10); len(same) != 0 || &same[:1][0] != &s[0] {
		t.Error("a slice with room was not emptied in place")
	}
	// Doubling keeps a run of growing requests linear.
	if grown := bulk.Reuse(s, 11); len(grown) != 0 || cap(grown) < 20 {
		t.Errorf("got length %d and capacity %d, want 0 and at least 20", len(grown), cap(grown))
	}
}

func TestProject(t *testing.T) {
	const n = 5000
	for _, c := range []struct {
		name                                       string
		length, capacity, done, total, least, most int
	}{
		{"room is left", n, n + 1, 1, 10, n + 1, n + 1},
		{"too few to judge", 100, 100, 1, 10, 100, 100},
		{"a tenth is read", n, n, 1, 10, 10 * n, 12 * n},
		{"all is read", n, n, 10, 10, n + n/4, 2 * n},
		{"a wild projection is capped", n, n, 0, 1 << 30, n + 1, 2048 * n},
	} {
		s := make([]byte, c.length, c.capacity)
		s[c.length-1] = 7
		got := bulk.Project(s, c.done, c.total)
		if !slices.Equal(got, s) || cap(got) < c.least || cap(got) > c.most {
			t.Errorf("%s: the elements changed, or capacity %d is outside %d to %d", c.name, cap(got), c.least, c.most)
		}
	}
}
