package page

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

// packages matches all that comes before a class's own name, in a list of parameters.
var packages = regexp.MustCompile(`[^\s(]*\.`)

// labelsOf returns the shortest label for each function that tells it from the others. Overloads
// get their parameters, and other namesakes their place.
func labelsOf(functions []calls.Function) []string {
	// The program's functions are mostly seen without the runtime's, so those need not lengthen their labels.
	type spelling struct {
		text  string
		isOwn bool
	}
	choices, uses := make([][]string, len(functions)), map[spelling]int{}
	for i := range functions {
		choices[i] = labelChoices(&functions[i])
		for _, text := range choices[i] {
			uses[spelling{text, functions[i].MayBeOwn}]++
		}
	}
	labels := make([]string, len(functions))
	for i, f := range functions {
		for _, text := range choices[i] {
			if labels[i] = text; uses[spelling{text, f.MayBeOwn}] == 1 {
				break
			}
		}
	}
	return labels
}

// labelChoices returns what a function could be called, the shortest first.
func labelChoices(f *calls.Function) []string {
	label := f.Label()
	choices := []string{label}
	if f.Kind == profile.Native { // the full names of native code are too long to be of help
		return choices
	}
	if f.Parameters != "" {
		choices = append(choices, label+packages.ReplaceAllString(f.Parameters, ""))
	} else if f.Home != "" {
		directory, file := path.Split(f.Home)
		choices = append(choices, fmt.Sprintf("%s (%s)", label, file), fmt.Sprintf("%s (%s:%d)", label, file, f.Line))
		if directory != "" {
			choices = slices.Insert(choices, 2, fmt.Sprintf("%s (%s/%s)", label, path.Base(directory), file))
		}
	}
	if f.Shown != label {
		choices = append(choices, f.Shown)
	}
	return choices
}
