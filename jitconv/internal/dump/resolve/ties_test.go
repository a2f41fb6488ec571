package resolve_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump/resolve"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// These are the examples in the comment on tie.
func TestTieExamples(t *testing.T) {
	lived := func(name string, lo, hi, seconds uint64) piece {
		return piece{name: name, lo: lo, hi: hi, born: 1, died: 1 + seconds}
	}
	a, b, w := lived("A", 0, 50, 5), lived("B", 20, 40, 5), lived("W", 10, 20, 8)
	for _, c := range []struct {
		name   string
		pieces []piece
		want   string
	}{
		{"the lowest start wins", []piece{a, b}, "A 0-50"},
		{"a winner gives the lead", []piece{a, b, w}, "A 0-10, W 10-20, B 20-40, A 40-50"},
		{"a shorter life leaves it", []piece{a, b, w, lived("X", 25, 30, 7)}, "A 0-10, W 10-20, B 20-25, X 25-30, B 30-40, A 40-50"},
		{"a longer life ends it", []piece{a, b, w, lived("X", 25, 30, 9)}, "A 0-10, W 10-20, B 20-25, X 25-30, A 30-50"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var model, got []string
			for _, p := range modelTable(c.pieces, false) {
				model = append(model, fmt.Sprintf("%.1s %d-%d", p.name, p.lo, p.hi))
			}
			testenv.Equal(t, "the model's table", strings.Join(model, ", "), c.want)

			d := dumptest.NewOProfile()
			for _, p := range c.pieces {
				d.Load(p.born, p.lo, p.hi-p.lo, p.name)
			}
			for _, p := range c.pieces {
				d.Unload(p.died, p.lo)
			}
			table := resolved(t, d.Data, resolve.Options{PlainNames: true})
			for _, s := range table.Symbols {
				got = append(got, fmt.Sprintf("%s %d-%d", table.AppendName(nil, &s), s.Lo, s.Hi))
			}
			testenv.Equal(t, "table", strings.Join(got, ", "), c.want)
		})
	}
}
