package page

import (
	"regexp"
	"strconv"
	"strings"
)

// Some runtimes do not say where a function starts. This file finds its declaration by the layout of the text.

var (
	// qualifier matches what follows a package, a namespace or a class in a name.
	qualifier = regexp.MustCompile(`\.|::|\\`)
	// phpClosure matches the end of a name that holds its own line.
	phpClosure = regexp.MustCompile(`\{closure@(\d{1,9})\}$`)
	// statement matches the words before a call that could be taken for a type.
	statement = regexp.MustCompile(`(^|[{};])\s*(return|new|else|throw|yield|assert|case|do|await)\b[^{};]*$`)
	// beforeName matches what comes before the name in a declaration: a type, a modifier or Kotlin's fun.
	beforeName = regexp.MustCompile(`(^|[{};])\s*(@\w+(\(.*\))?\s+)*\w[\w<>\[\],.?&*\s]*[\s*]$|\bfun\b[^(=]*[\s.]$`)
)

// findStart returns the line on which a function is declared, or 0. sampled holds its sampled lines, in order.
func findStart(lines []string, name string, sampled []int) int {
	if closure := phpClosure.FindStringSubmatch(name); closure != nil {
		number, _ := strconv.Atoi(closure[1]) // which is a few digits
		if number > len(lines) {
			return 0
		}
		return number
	}
	parts := qualifier.Split(strings.TrimPrefix(name, "py::"), -1)
	if len(sampled) == 0 {
		return findPythonDefinition(lines, parts)
	}
	first, last := sampled[0], sampled[len(sampled)-1]
	switch method := parts[len(parts)-1]; {
	case strings.HasPrefix(method, "lambda$"):
		return findAround(lines, first, last, startsLambda)
	case method == "<clinit>":
		return findInitialiser(lines, sampled, func(line string) bool { return strings.Contains(line, "static {") })
	case method == "<init>" && len(parts) > 1:
		class := parts[len(parts)-2]
		class = class[strings.LastIndex(class, "$")+1:]
		return findInitialiser(lines, sampled, func(line string) bool {
			return declares(line, class) || strings.HasPrefix(strings.TrimSpace(line), class+"(")
		})
	default:
		return findAround(lines, first, last, func(line string) bool { return declares(line, method) })
	}
}

func startsLambda(line string) bool {
	text := strings.TrimSpace(line)
	isCase := strings.HasPrefix(text, "case ") || strings.HasPrefix(text, "default ")
	return strings.Contains(text, "->") && !isCase
}

// declares reports whether a line declares a method, and does not merely call it.
func declares(line, method string) bool {
	before, _, found := strings.Cut(line, method+"(")
	return found && beforeName.MatchString(before) && !statement.MatchString(before)
}

// findInitialiser finds a constructor or a static block. Those also run the lines that give fields their values.
func findInitialiser(lines []string, sampled []int, starts func(line string) bool) int {
	for _, number := range sampled {
		if start := findAround(lines, number, number, starts); start > 0 {
			return start
		}
	}
	return 0
}

// findAround returns the start of the innermost block of some kind that holds the lines from first to last, or 0.
func findAround(lines []string, first, last int, starts func(line string) bool) int {
	const farthest, longest = 2000, 1000 // lines, and bytes in a line
	for number := first; number > max(first-farthest, 0); number-- {
		if line := lines[number-1]; len(line) < longest && starts(line) && findEnd(lines, number) >= last {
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
