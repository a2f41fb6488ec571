package jitdump

import (
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// Where optimised code passes from one script to another, recent versions of V8 write the
// new file's name a row too late. Nothing in a dump gives its version, but functions whose
// rows are all in one file show which positions that file has.

// A sourcePlace is a position in a file.
type sourcePlace struct {
	file dump.Text
	position
}

// A lagTest is what a dump's rows say of that.
type lagTest struct {
	known map[sourcePlace]bool
	lags  bool
}

func hasSeveralFiles(rows []dump.Line) bool {
	return slices.ContainsFunc(rows, func(row dump.Line) bool { return row.File != rows[0].File })
}

func (t *details) testLag() *lagTest {
	test := &lagTest{known: map[sourcePlace]bool{}}
	// Each change of file has one row in doubt: under its own name, and under the next.
	var doubts [][2]sourcePlace
	var rows []dump.Line
	for _, d := range t.list {
		if d.lines == 0 {
			continue
		}
		rows, _ = t.appendEntries(rows[:0], t.record(d.lines))
		isMixed := hasSeveralFiles(rows)
		for i, row := range rows {
			if !isMixed {
				test.known[sourcePlace{row.File, positionOf(row)}] = true
			} else if i+1 < len(rows) && rows[i+1].File != row.File {
				doubts = append(doubts, [2]sourcePlace{{row.File, positionOf(row)}, {rows[i+1].File, positionOf(row)}})
			}
		}
	}
	var votes [2]int
	for _, doubt := range doubts {
		for i, reading := range doubt {
			if test.known[reading] {
				votes[i]++
			}
		}
	}
	test.lags = votes[1] > votes[0]
	return test
}

// mend gives each row of a function its own file, if names lag in this dump.
func (test *lagTest) mend(rows []dump.Line) {
	if !test.lags {
		return
	}
	for i := range len(rows) - 1 {
		rows[i].File = rows[i+1].File
	}
	// The last row's file was never written. It is usually in the function's own.
	last := &rows[len(rows)-1]
	for _, file := range []dump.Text{last.File, rows[0].File} {
		if test.known[sourcePlace{file, positionOf(*last)}] {
			last.File = file
			return
		}
	}
	*last = dump.Line{Offset: last.Offset}
}
