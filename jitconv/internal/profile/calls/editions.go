package calls

import (
	"fmt"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// A program may rewrite a file and load it again. A function then has several editions, whose lines count in
// different texts, although they have one name and one path.

// editions numbers the texts of each function from 0, in the order of their first samples.
type editions struct {
	byText map[functionInText]int
	counts map[functionInFile]int
	// known spares hashing a text for each frame.
	known map[*profile.Function]int
}

// A functionInFile is a function in one run. The nth editions in the two runs of a comparison are counterparts.
type functionInFile struct {
	shown, file string
	isBase      bool
}

type functionInText struct {
	functionInFile
	text string
}

func newEditions() editions {
	return editions{map[functionInText]int{}, map[functionInFile]int{}, map[*profile.Function]int{}}
}

// of returns the edition of a function that is shown under a name.
func (e editions) of(f *profile.Function, shown string, isBase bool) int {
	if edition, isKnown := e.known[f]; isKnown || f.File == "" || f.Text() == "" {
		return edition
	}
	key := functionInText{functionInFile{shown, f.File, isBase}, f.Text()}
	if _, isNumbered := e.byText[key]; !isNumbered {
		e.byText[key] = e.counts[key.functionInFile]
		e.counts[key.functionInFile]++
	}
	e.known[f] = e.byText[key]
	return e.known[f]
}

// withEdition returns a name that tells a later edition from the first.
func withEdition(name string, edition int) string {
	if edition == 0 {
		return name
	}
	return fmt.Sprintf("%s (script %d)", name, edition+1)
}
