package page

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

const (
	// longestWhole is the most lines of a function that are shown whole.
	longestWhole = 150
	// margin is how many lines are shown on each side of a sampled one in a longer function.
	margin = 3
)

var (
	rubyTopLevels = []string{"rb::<main>", "rb::<top (required)>"}
	// continuesBlock matches a line that belongs to a block although it has the indent of that block's start.
	continuesBlock = regexp.MustCompile(`^([{})\]]|(end|rescue|ensure)\b)`)
)

// excerpt returns the numbers of the lines to show of a function, and its start or 0. sampled is in order.
// The layout of the text tells where the function ends, so that no language needs a parser.
func excerpt(lines []string, f runtimes.Function, sampled []int) (numbers []int, first int) {
	if len(sampled) > 0 && sampled[len(sampled)-1] > len(lines) || f.Line > len(lines) {
		return nil, 0 // it is not the text that ran
	}
	first = f.Line
	if first <= 0 {
		first = findStart(lines, f.Name, sampled)
	}
	// The code at the top of a script starts where its file does, and surrounds the other functions.
	isTopLevel := f.Anonymous && f.Line == 1 && f.Column == 1 || slices.Contains(rubyTopLevels, f.Name)
	if first == 0 || isTopLevel {
		return sampled, first
	}
	last := findEnd(lines, first)
	wanted := append([]int{first}, sampled...)
	for number := first; number <= last; number++ {
		next, _ := slices.BinarySearch(sampled, number-margin)
		isNearSample := next < len(sampled) && sampled[next] <= number+margin
		if last-first < longestWhole || isNearSample {
			wanted = append(wanted, number)
		}
	}
	slices.Sort(wanted)
	return slices.Compact(wanted), first
}

// findEnd returns the last line of the block that starts on a line.
func findEnd(lines []string, first int) (last int) {
	indent := indentOf(lines[first-1])
	last = first
	for number := first + 1; number <= len(lines); number++ {
		line := lines[number-1]
		text := strings.TrimSpace(line)
		switch {
		case text == "":
		case indentOf(line) > indent:
			last = number
		case indentOf(line) == indent && continuesBlock.MatchString(text):
			last = number
		default:
			return last
		}
	}
	return last
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }
