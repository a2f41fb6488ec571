package runtimes

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// V8 is the engine of Node and Deno.
const V8 = "V8"

var (
	v8Function = re(`^RegExp\.[<>] |^Builtins_|` +
		`^(JS|Builtin|BytecodeHandler|LazyCompile|RegExp|Eval|Script|Function|InterpretedFunction|Stub):`)
	v8Stub = re(`^(Builtin|BytecodeHandler|Stub|JS:(js-to-wasm|wasm-to-js))`)
	// From Node 26 on, the dump has a pattern with its flags, and the log has it as before. A long name is cut.
	v8RegExp = newShape("RegExp.", `RegExp\.[<>] src: '(?P<pattern>.*?)(?:' flags: '\w*')?$`, "RegExp:$pattern")
	v8Kinds  = []string{"JS", "LazyCompile", "Function", "Eval", "Script", "InterpretedFunction"}
)

// parseV8 takes a name such as "JS:*add /app/a.js:3:14" apart. It is written out
// because V8 has the most names by far, and a pattern took ten times as long.
func parseV8(raw string) (f Function, matches bool) {
	kind, rest, found := strings.Cut(raw, ":")
	if !found || !slices.Contains(v8Kinds, kind) {
		return f, false
	}
	name := trimV8Tier(rest)
	if head, line, column := cutPosition(name); head != name {
		if at := startOfV8File(head); at >= 0 {
			name, f.File, f.Line, f.Column = head[:at], head[at+1:], line, column
		}
	} else {
		name, _ = cutWasmTier(name)
	}
	if name == "" {
		name, f.Anonymous = "(anonymous)", true
		if f.File != "" { // in a narrow box, pprof shows only what follows the last dot
			name += " " + strings.TrimSuffix(path.Base(f.File), path.Ext(f.File))
		}
	}
	f.Name = kind + ":" + name
	return f, true
}

// cutWasmTier removes the index and the compiler that V8's dump adds to a name in WebAssembly, as in
// "add-7-liftoff". V8's log has the name alone.
func cutWasmTier(name string) (head string, tier Tier) {
	at := strings.LastIndexByte(name, '-')
	if tier = wasmTiers[name[at+1:]]; at < 0 || tier == UnknownTier {
		return name, UnknownTier
	}
	head = name[:at]
	if withoutIndex, hasIndex := strings.CutSuffix(strings.TrimRight(head, "0123456789"), "-"); hasIndex {
		head = withoutIndex
	}
	return head, tier
}

var wasmTiers = map[string]Tier{"liftoff": Baseline, "turbofan": Optimised, "turboshaft": Optimised}

// Respell returns a name of V8's with another function and position, and the same tier.
func Respell(raw string, f Function) string {
	kind, _, _ := strings.Cut(raw, ":")
	tier, name := V8Tier(raw), strings.TrimPrefix(f.Name, kind+":")
	if f.Anonymous {
		name = ""
	}
	return fmt.Sprintf("%s:%s%s %s:%d:%d", kind, tier, name, f.File, f.Line, f.Column)
}

// The marks of V8's tiers.
const V8Interpreted, V8Baseline, V8Maglev, V8TurboFan = "~", "^", "+", "*"

// V8Tier returns the mark of the tier in a name of V8's, or "".
func V8Tier(raw string) string {
	kind, rest, _ := strings.Cut(raw, ":")
	if !slices.Contains(v8Kinds, kind) {
		return ""
	}
	return rest[:len(rest)-len(trimV8Tier(rest))]
}

// V8Untiered returns a name of V8's without the mark of its tier.
func V8Untiered(raw string) string {
	kind, rest, _ := strings.Cut(raw, ":")
	return kind + ":" + rest[len(V8Tier(raw)):]
}

// IsV8Script reports whether a name is that of a function in one of V8's scripts.
func IsV8Script(raw string) bool {
	kind, _, _ := strings.Cut(raw, ":")
	head, _, _ := cutPosition(raw)
	return head != raw && slices.Contains(v8Kinds, kind)
}

// trimV8Tier removes a mark such as ~, *' or o+.
func trimV8Tier(name string) string {
	if marked := strings.TrimPrefix(name, "o"); marked != "" && strings.Contains("~^+*", marked[:1]) {
		return strings.TrimPrefix(marked[1:], "'")
	}
	return name
}

// cutPosition removes ":line" or ":line:column" from the end of s.
func cutPosition(s string) (head string, line, column int) {
	head, last, found := cutNumber(s)
	if shorter, first, hasBoth := cutNumber(head); found && hasBoth {
		return shorter, first, last
	}
	return head, last, 0
}

func cutNumber(s string) (head string, n int, found bool) {
	at := strings.LastIndexByte(s, ':')
	number, err := strconv.ParseUint(s[at+1:], 10, 31)
	if at < 0 || err != nil {
		return s, 0, false
	}
	return s[:at], int(number), true
}

// startOfV8File returns the index of the blank before the file, or -1. A function's
// name may hold blanks ("get size"), and so may a path, so the first word that starts
// like a path counts, and failing that the last word.
func startOfV8File(s string) int {
	for at := range len(s) {
		if s[at] != ' ' {
			continue
		}
		word := s[at+1:]
		afterScheme := strings.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz")
		isURL := afterScheme != word && len(afterScheme) > 1 && afterScheme[0] == ':' && afterScheme[1] != ' '
		if strings.HasPrefix(word, "/") || isURL || len(word) > 2 && word[1:3] == `:\` {
			return at
		}
	}
	return strings.LastIndexByte(s, ' ')
}
