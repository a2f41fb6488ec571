package names

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Function is a name without its tier marks, and the source position that
// the name carried.
type Function struct {
	Name string
	File string
	Line int
}

// String returns the name and the position, which together tell functions apart.
func (f Function) String() string {
	switch {
	case f.File == "":
		return f.Name
	case f.Line == 0:
		return f.Name + " " + f.File
	}
	return f.Name + " " + f.File + ":" + strconv.Itoa(f.Line)
}

type shape struct {
	// One of clues is in every name of this shape. That spares most names the pattern.
	clues   []string
	pattern *regexp.Regexp
	// name is a template for the plain name. The groups "file" and "line"
	// give the position.
	name string
}

const (
	v8Kind = `(?P<kind>JS|LazyCompile|Function|Eval|Script|InterpretedFunction):(?:o?[~^+*]'?)?`
	v8Tail = `:(?P<line>\d+)(?::\d+)?$`
	// A function name may hold spaces ("get size"), and so may a path, so a
	// path that is recognisable by its start is tried first.
	v8RootedFile = `(?P<file>(?:/|[a-z]+:[^ ]|[A-Z]:\\).*?)`
)

var shapes = sync.OnceValue(func() []shape {
	row := func(clues, pattern, name string) shape {
		return shape{strings.Split(clues, "|"), regexp.MustCompile(`(?s)^` + pattern), name}
	}
	return []shape{
		row(`/|\|node:|ext:`, v8Kind+`(?P<name>.*?) `+v8RootedFile+v8Tail, "$kind:$name"),
		row(":", v8Kind+`(?P<name>.*) (?P<file>[^ ]*?)`+v8Tail, "$kind:$name"),
		row("JS:", `JS:(?P<name>.*)-(?:liftoff|turbofan|turboshaft)$`, "JS:$name"),
		row(":", v8Kind+`(?P<name>.*)$`, "$kind:$name"),
		row("JSC-", `JSC-(?:Baseline|DFG|FTL|LLInt): (?P<name>.*?)(?:#[0-9A-Za-z]{6}.*)?$`, "JSC: $name"),
		row(")[", `(?P<name>.*\))\[(?:\w*Tier\w*|QuickJitted|Optimized|MinOptJitted|PreJIT|ReadyToRun|JIT)\]$`, "$name"),
		row("py::", `(?P<name>py::[^:]*):(?P<file>.*)$`, "$name"),
		row("@", `(?P<name>(?:\[JIT\] |zjit::).*)@(?P<file>.*):(?P<line>\d+)$`, "$name"),
		row("j", `(?P<name>(?:julia|jfptr|japi\d)_.*)_\d+$`, "$name"),
		row("TRACE-", `TRACE-\d+\$(?P<name>.*)\$(?P<line>\d+)$`, "TRACE$$$name"),
		row("TRACE_", `TRACE_\d+::(?P<file>.*):(?P<line>\d+)$`, "TRACE::$file:$line"),
	}
})

// Parse returns what all versions of the function called raw have in common.
func Parse(raw string) Function {
	for _, s := range shapes() {
		if !slices.ContainsFunc(s.clues, func(clue string) bool { return strings.Contains(raw, clue) }) {
			continue
		}
		match := s.pattern.FindStringSubmatchIndex(raw)
		if match == nil {
			continue
		}
		expand := func(template string) string { return string(s.pattern.ExpandString(nil, template, raw, match)) }
		f := Function{Name: expand(s.name), File: expand("$file")}
		f.Line, _ = strconv.Atoi(expand("$line")) // 0 where the name has none
		if expand("$kind") != "" && expand("$name") == "" {
			// Without its file, every anonymous function would be the same one.
			f.Name += "(anonymous)"
			if f.File != "" {
				// In a narrow box, pprof shows only what follows the last dot.
				f.Name += " " + strings.TrimSuffix(path.Base(f.File), path.Ext(f.File))
			}
		}
		return f
	}
	return Function{Name: raw}
}

var marks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:#[01])*(?:%\d+)?(?:~\d+)*$`) })

// SplitMarks parts a name in a resolved table from the marks that resolving
// gave it, and reports whether they tell of an overlap.
func SplitMarks(name string) (plain string, overlapped bool) {
	at := marks().FindStringIndex(name)[0]
	return name[:at], strings.ContainsAny(name[at:], "#%")
}
