package calls

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A program may rewrite a file and load it again. A function then has several editions, whose lines count in
// different texts, although they have one name and one path.

// editions numbers the texts of each function from 0, in the order of their first samples.
type editions struct {
	byText map[functionInText]int
	counts map[functionInFile]int
	// A text may have megabytes and thousands of functions, so it gets a number, once for each script.
	textNumbers map[string]int
	byScript    map[*dump.Script]int
}

// A functionInFile is a function in one run. The nth editions in the two runs of a comparison are counterparts.
type functionInFile struct {
	shown, file string
	isBase      bool
}

type functionInText struct {
	functionInFile
	text int
}

func newEditions() editions {
	return editions{map[functionInText]int{}, map[functionInFile]int{}, map[string]int{"": 0}, map[*dump.Script]int{}}
}

// textOf returns a number that only functions with equal texts share. It is 0 for a function without text.
func (e editions) textOf(f *profile.Function) int {
	number, isKnown := e.byScript[f.Script]
	if isKnown {
		return number
	}
	if number, isKnown = e.textNumbers[f.Text()]; !isKnown {
		number = len(e.textNumbers)
		e.textNumbers[f.Text()] = number
	}
	e.byScript[f.Script] = number
	return number
}

// of returns the edition of a function that is shown under a name.
func (e editions) of(f *profile.Function, shown string, isBase bool) int {
	if f.File == "" || f.Text() == "" {
		return 0
	}
	key := functionInText{functionInFile{shown, f.File, isBase}, e.textOf(f)}
	edition, isNumbered := e.byText[key]
	if !isNumbered {
		edition = e.counts[key.functionInFile]
		e.byText[key] = edition
		e.counts[key.functionInFile]++
	}
	return edition
}

// withEdition returns a name that tells a later edition from the first.
func withEdition(name string, edition int) string {
	if edition == 0 {
		return name
	}
	return fmt.Sprintf("%s (script %d)", name, edition+1)
}
