package perfmap

import (
	"bytes"
	"strconv"
)

// AppendEntry appends one line of a map. A line end within the name is written
// as a backslash escape, since the format has no way to hold one.
func AppendEntry(dst []byte, addr, size uint64, name []byte) []byte {
	dst = append(strconv.AppendUint(dst, addr, 16), ' ')
	dst = append(strconv.AppendUint(dst, size, 16), ' ')
	if bytes.ContainsAny(name, "\n\r") {
		name = bytes.ReplaceAll(bytes.ReplaceAll(name, []byte("\n"), []byte(`\n`)), []byte("\r"), []byte(`\r`))
	}
	return append(append(dst, name...), '\n')
}
