package runtimes

import "strings"

// DemangleJVM turns "Ljava/lang/String;charAt(I)C" into
// "java.lang.String.charAt(int)", as perf shows it. Other names are unchanged.
func DemangleJVM(raw string) string {
	class, rest, found := strings.Cut(raw, ";")
	if !found || !strings.HasPrefix(class, "L") || strings.Contains(class, " ") {
		return raw
	}
	method, rest, opened := strings.Cut(rest, "(")
	list, rest, closed := strings.Cut(rest, ")")
	if !opened || !closed {
		return raw
	}
	var parameters []string
	for list != "" {
		var parameter string
		if parameter, list = jvmType(list); parameter == "" {
			return raw
		}
		parameters = append(parameters, parameter)
	}
	result, suffix := jvmType(rest)
	if result == "" {
		return raw
	}
	return jvmClass(class) + "." + method + "(" + strings.Join(parameters, ", ") + ")" + suffix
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
