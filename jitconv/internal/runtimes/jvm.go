package runtimes

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JVM is the engine of Java and its kin.
const JVM = "JVM"

// JVMExactInlining has a JVM's compilers note where all code comes from, and not only that at calls.
const JVMExactInlining = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"

// JVMInterpreter is what a JVM calls the code that runs all methods which are not compiled.
const JVMInterpreter = "Interpreter"

// IsJVMBundle reports whether a name is that of many routines in one piece, whose start says nothing of the rest.
func IsJVMBundle(name string) bool {
	return name == JVMInterpreter || strings.HasPrefix(name, "StubRoutines")
}

// The versions of a method, beside those from a compiler's tier, such as "tier4".
const (
	JVMInterpreted = "interpreted"
	JVMNative      = "native"
)

// JVMVersion returns the name of one version of a method.
func JVMVersion(method, version string) string { return method + " [" + version + "]" }

// jvmMethodStart matches a result type, a class and a method, up to the parameters.
const jvmMethodStart = `[^\s(:]+ [^\s(:\[]+\.[^(.:]+\(`

// JVMMethod takes a method's three symbols, and returns its name as a JVM's own map has it. That
// is "char java.lang.String.charAt(int)". It returns "" if the descriptor is none.
func JVMMethod(class, method, descriptor string) string {
	parameters, result, _ := jvmDescriptor(descriptor)
	if result == "" {
		return ""
	}
	// A hidden class has its address in its name.
	class = strings.Replace(strings.ReplaceAll(class, "/", "."), "+0x", "/0x", 1)
	return result + " " + class + "." + method + parameters
}

// DemangleJVM turns "Ljava/lang/String;charAt(I)C" into
// "java.lang.String.charAt(int)", as perf shows it. Other names are unchanged.
func DemangleJVM(raw string) string {
	class, rest, found := strings.Cut(raw, ";")
	open := strings.IndexByte(rest, '(')
	if !found || !strings.HasPrefix(class, "L") || strings.Contains(class, " ") || open < 0 {
		return raw
	}
	parameters, result, suffix := jvmDescriptor(rest[open:])
	if result == "" {
		return raw
	}
	return jvmClass(class) + "." + rest[:open] + parameters + suffix
}

// jvmDescriptor decodes "(IJ)V" into "(int, long)" and "void". The result is "" if s starts with no such thing.
func jvmDescriptor(s string) (parameters, result, rest string) {
	rest, opened := strings.CutPrefix(s, "(")
	var types []string
	for !strings.HasPrefix(rest, ")") {
		var parameter string
		if parameter, rest = jvmType(rest); parameter == "" || !opened {
			return "", "", s
		}
		types = append(types, parameter)
	}
	result, rest = jvmType(rest[1:])
	return "(" + strings.Join(types, ", ") + ")", result, rest
}

var (
	jvmMethod = re(`^` + jvmMethodStart)
	// jvmSerial matches what differs between two runs in the name of a generated class.
	jvmSerial = re(`(\$\$Lambda)\$\d+|[/.]0x[0-9a-f]+|/\d+`)
)

// parseJVM takes a method's name from a map, from perf's agent or from jitconv.
func parseJVM(raw string) (f Function, matches bool) {
	name := DemangleJVM(raw)
	if name == raw {
		if !strings.Contains(raw, "(") || !jvmMethod().MatchString(start(raw)) {
			return f, false
		}
		_, name, _ = strings.Cut(raw, " ")
	}
	name, parameters, _ := strings.Cut(name, "(")
	parameters, _, _ = strings.Cut(parameters, ")")
	return Function{Name: jvmSerial().ReplaceAllString(name, "$1"), Parameters: "(" + parameters + ")"}, true
}

func jvmClass(descriptor string) string { return strings.ReplaceAll(descriptor[1:], "/", ".") }

// jvmType decodes the type at the start of s. It returns "" if there is none.
func jvmType(s string) (name, rest string) {
	element := strings.TrimLeft(s, "[")
	brackets := strings.Repeat("[]", len(s)-len(element))
	if element == "" {
		return "", s
	}
	if class, rest, found := strings.Cut(element, ";"); found && element[0] == 'L' {
		return jvmClass(class) + brackets, rest
	}
	primitives := [...]string{"byte", "char", "double", "float", "int", "long", "short", "boolean", "void"}
	if i := strings.IndexByte("BCDFIJSZV", element[0]); i >= 0 {
		return primitives[i] + brackets, element[1:]
	}
	return "", s
}

// FromModifiedUTF8 turns a JVM's text into UTF-8. A JVM writes a character beyond U+FFFF as its two
// halves from UTF-16, of three bytes each. Valid UTF-8 never has those, and so stays as it is.
func FromModifiedUTF8(text string) string {
	const lead, halfSize = "\xed", 3
	half := func(s string) rune {
		if len(s) < halfSize || s[:1] != lead || utf8.RuneStart(s[1]) || utf8.RuneStart(s[2]) {
			return 0
		}
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f)
	}
	if !strings.Contains(text, lead) {
		return text
	}
	var decoded strings.Builder
	for text != "" {
		whole := utf16.DecodeRune(half(text), half(text[min(halfSize, len(text)):]))
		if whole == utf8.RuneError {
			decoded.WriteByte(text[0])
			text = text[1:]
		} else {
			decoded.WriteRune(whole)
			text = text[2*halfSize:]
		}
	}
	return decoded.String()
}
