package runtimes

import (
	"cmp"
	"fmt"
	"path"
	"strings"
)

// Label returns a short name for one of an engine's functions, as its programmers would say it.
func Label(engine string, f Function) string {
	f.Name = start(f.Name)
	if shorten := ofEngine(engine).label; shorten != nil {
		return cmp.Or(shorten(f), f.Name)
	}
	return f.Name
}

// NativeLabel returns a C++ or Rust name without its namespaces and template arguments.
func NativeLabel(name string) string {
	return cmp.Or(lastParts(withoutBrackets(start(name), '<', '>'), "::", 2), name)
}

// lastParts returns at most so many parts from the end of a name.
func lastParts(name, separator string, count int) string {
	parts := strings.Split(name, separator)
	return strings.Join(parts[max(len(parts)-count, 0):], separator)
}

// withoutBrackets removes them and what they hold, unless they are unbalanced.
func withoutBrackets(name string, opening, closing rune) string {
	var outside strings.Builder
	depth := 0
	for _, r := range name {
		switch {
		case r == opening:
			depth++
		case r == closing:
			depth--
		case depth == 0:
			outside.WriteRune(r)
		}
	}
	if depth != 0 {
		return name
	}
	return outside.String()
}

// without returns a label that removes what a pattern matches.
func without(expression string) func(Function) string {
	unwanted := re(expression)
	return func(f Function) string { return unwanted().ReplaceAllString(f.Name, "") }
}

func v8Label(f Function) string {
	kind, name, _ := strings.Cut(f.Name, ":")
	switch {
	case kind == "RegExp", !v8Function.matches(f.Name): // the latter is from another tool
		return f.Name
	case f.Anonymous && f.Line > 0:
		return fmt.Sprintf("%s:%d", name, f.Line)
	}
	return name
}

func pythonLabel(f Function) string {
	name := strings.ReplaceAll(strings.TrimPrefix(f.Name, "py::"), ".<locals>", "")
	if name == "<module>" {
		return name + " " + path.Base(f.File)
	}
	return name
}

var phpLogPrefix = re(`^(TRACE|JIT)\$+`)

func phpLabel(f Function) string {
	name, isRead := strings.CutPrefix(f.Name, "php::")
	switch {
	case !isRead:
		return phpLogPrefix().ReplaceAllString(name, "")
	case name == "{main}":
		return name + " " + path.Base(f.File)
	}
	return lastParts(name, `\`, 1)
}

var rubyPrefix = re(`^(\[JIT\] |zjit::|rb::)`)

func rubyLabel(f Function) string {
	name := rubyPrefix().ReplaceAllString(f.Name, "")
	if name == "<top (required)>" {
		return name + " " + path.Base(f.File)
	}
	return name
}

func jvmLabel(f Function) string {
	if f.Parameters == "" {
		return f.Name
	}
	return lastParts(f.Name, ".", 2)
}

var (
	// dotnetMethod matches a class and a method, once all square brackets are gone.
	dotnetMethod = re(`([^\s.+:]+)::([^\s(]+)\(`)
	// dotnetGenerated matches what C# makes of a method: its name, a letter for the kind, and the rest.
	dotnetGenerated = re(`^<+([^<>]+)>(\w)__(\w*)`)
)

var (
	// dotnetStateMachine matches the class and the name of an async method or an iterator, whose body
	// C# moves into MoveNext. Mono's compiler writes c__ where Roslyn has d__.
	// The method that holds top-level statements is <Main>$.
	dotnetStateMachine = re(`([^\s<>]+)\+<(?:<(Main)>\$|([^<>]+))>(?:d__|c__async|c__Iterator)[^\s:]+::MoveNext\(\)$`)
	dotnetArity        = re("`\\d+")
)

// WrittenName returns the name of the method that a compiler has rewritten into f, or else f's own.
func WrittenName(f Function) string {
	if !strings.HasSuffix(f.Name, "::MoveNext()") {
		return f.Name
	}
	match := dotnetStateMachine().FindStringSubmatch(withoutBrackets(f.Name, '[', ']'))
	if match == nil {
		return f.Name
	}
	class := strings.ReplaceAll(dotnetArity().ReplaceAllString(match[1], ""), "+", ".")
	return class + "." + cmp.Or(match[2], match[3])
}

func dotnetLabel(f Function) string {
	match := dotnetMethod().FindStringSubmatch(withoutBrackets(f.Name, '[', ']'))
	if match == nil {
		return ""
	}
	class, _, _ := strings.Cut(match[1], "`")
	method := match[2]
	if method == "MoveNext" && dotnetGenerated().MatchString(class) {
		return dotnetGenerated().FindStringSubmatch(class)[1]
	}
	switch generated := dotnetGenerated().FindStringSubmatch(method); {
	case generated == nil:
		return class + "." + strings.TrimPrefix(method, ".")
	case generated[2] == "g": // a local function
		return generated[3]
	default:
		return generated[1] + " lambda"
	}
}
