package resolve

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// maxCuts is how many cut marks a name carries. Without a limit, the pieces of
// one large region would have names of quadratic total length.
const maxCuts = 16

// marks are the suffixes of a name: (#0|#1)* (%P)? (~N)? (~1)*.
type marks struct {
	duplicate uint32
	// renames counts how often a numbered name was itself taken.
	renames uint32
	// Bit i of cutBits is the digit of cut mark i.
	cutBits uint16
	cuts    uint8
	won     bool
	percent uint8
}

// appendTo appends the marks as a name shows them.
func (m marks) appendTo(dst []byte) []byte {
	for i := range m.cuts {
		dst = append(dst, '#', '0'+byte(m.cutBits>>i&1))
	}
	if m.won {
		dst = strconv.AppendUint(append(dst, '%'), uint64(m.percent), 10)
	}
	if m.duplicate > 0 {
		dst = strconv.AppendUint(append(dst, '~'), uint64(m.duplicate), 10)
	}
	for range m.renames {
		dst = append(dst, "~1"...)
	}
	return dst
}

var marksPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:#[01])*(?:%\d+)?(?:~\d+)*$`) })

// TrimMarks returns a name in a resolved table without the marks that resolving gave it.
func TrimMarks(name string) string {
	if !strings.ContainsAny(name[max(len(name)-12, 0):], "#%~") { // a mark has fewer digits than that
		return name
	}
	return name[:marksPattern().FindStringIndex(name)[0]]
}
