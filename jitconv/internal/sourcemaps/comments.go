package sourcemaps

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// withoutComments returns a script without the comments and blank lines that end it.
func withoutComments(code string) string {
	for code != "" {
		start := strings.LastIndexByte(strings.TrimSuffix(code, "\n"), '\n') + 1
		if line := strings.TrimSpace(code[start:]); line != "" && !strings.HasPrefix(line, "//") {
			break
		}
		code = code[:start]
	}
	return code
}

// withoutWrapperEnd removes a last line such as "}}" or "});". A loader that wraps
// a module in a function has to close that function after the module's comments.
func withoutWrapperEnd(text string) string {
	inside := strings.TrimRight(text, " \r\n")
	if inside = strings.TrimRight(inside, " }()];"); strings.HasSuffix(inside, "\n") {
		return inside
	}
	return text
}

// annotation returns the value in a comment such as "//# sourceURL=a.js" at the end of a script, or "".
func annotation(text, name string) string {
	// The comment may share the last line of code. Further up, it would be text in a program that writes such comments.
	code := withoutComments(withoutWrapperEnd(text))
	tail := text[strings.LastIndexByte(strings.TrimSuffix(code, "\n"), '\n')+1:]
	at := strings.LastIndex(tail, " "+name+"=")
	if at < len("//#") || !slices.Contains([]string{"//#", "//@", "/*#", "/*@"}, tail[at-len("//#"):at]) {
		return ""
	}
	value, _, _ := strings.Cut(tail[at+len(name)+2:], "\n")
	value = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(value), "*/"))
	if strings.HasSuffix(strings.TrimRight(value, ");"), `"`) { // it was within a string after all
		return ""
	}
	return value
}

// NameInComment returns the name that a script gives itself, as evaluated ones do, or "".
func NameInComment(text string) string { return annotation(text, "sourceURL") }

func linkIn(text string) string { return annotation(text, "sourceMappingURL") }

func isInline(link string) bool { return strings.HasPrefix(link, "data:") }

// decodeInline returns the content of a data URL up to any damage, which [Decode] then refuses.
func decodeInline(link string) []byte {
	header, data, _ := strings.Cut(link, ",")
	data, _ = url.PathUnescape(data)
	if !strings.HasSuffix(header, ";base64") {
		return []byte(data)
	}
	content, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(data, "="))
	return content
}
