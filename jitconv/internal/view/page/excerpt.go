package page

import (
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

// excerpt returns the numbers of the lines to show of a function. sampled is in order.
// The layout of the text tells where the function ends, so that no language needs a parser.
func excerpt(lines []string, f runtimes.Function, sampled []int) (numbers []int) {
	if len(sampled) > 0 && sampled[len(sampled)-1] > len(lines) || f.Line > len(lines) {
		return nil // it is not the text that ran
	}
	first := f.Line
	if first <= 0 {
		first = findStart(lines, f.Name, sampled)
	}
	// The code at the top of a script starts where its file does, and surrounds the other functions.
	isTopLevel := f.Anonymous && f.Line == 1 && f.Column == 1
	if first == 0 || isTopLevel {
		return sampled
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
	return slices.Compact(wanted)
}

// findStart returns the line on which a function is declared whose runtime does not say so, or 0.
func findStart(lines []string, name string, sampled []int) int {
	parts := strings.Split(strings.TrimPrefix(name, "py::"), ".")
	if len(sampled) == 0 {
		return findPythonDefinition(lines, parts)
	}
	method, indent := parts[len(parts)-1], indentOf(lines[sampled[0]-1])
	for number := sampled[0]; number > max(sampled[0]-longestWhole, 0); number-- {
		line := lines[number-1]
		if strings.Contains(line, " "+method+"(") && indentOf(line) < indent {
			return number
		}
	}
	return 0
}

// findPythonDefinition follows a qualified name from the outside in. Where that name has
// several definitions, as a property has, none of them is known to be the right one.
func findPythonDefinition(lines []string, parts []string) (number int) {
	first, last := 1, len(lines)
	for _, part := range parts {
		if part == "<locals>" {
			continue
		}
		var outermost []int
		for at := first; at <= last; at++ {
			if defined := definedOn(lines[at-1]); defined != "" {
				if defined == part {
					outermost = append(outermost, at)
				}
				at = findEnd(lines, at)
			}
		}
		if len(outermost) != 1 {
			return 0
		}
		number = outermost[0]
		first, last = number+1, findEnd(lines, number)
	}
	return number
}

// definedOn returns the name of the Python function or class that starts on a line, or "".
func definedOn(line string) string {
	line = strings.TrimPrefix(strings.TrimSpace(line), "async ")
	keyword, rest, _ := strings.Cut(line, " ")
	if end := strings.IndexAny(rest, "([:"); end > 0 && (keyword == "def" || keyword == "class") {
		return strings.TrimSpace(rest[:end])
	}
	return ""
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
		case indentOf(line) == indent && (text == "end" || strings.ContainsAny(text[:1], "{})]")):
			last = number
		default:
			return last
		}
	}
	return last
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }
