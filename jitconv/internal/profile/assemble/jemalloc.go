package assemble

import (
	"bytes"
	"fmt"
)

// fromJemalloc returns a copy of data that pprof can parse. jemalloc's heap_v2 has the
// content of gperftools' heap profile, but the counts follow each stack:
//
//	heap_v2/524288
//	  t*: 3: 4096 [0: 0]
//	@ 0x400100 0x400200
//	  t*: 1: 1024 [0: 0]
//	  t0: 1: 1024 [0: 0]
func fromJemalloc(data []byte) []byte {
	if !bytes.HasPrefix(data, []byte("heap_v2/")) {
		return bytes.Clone(data)
	}
	stacks, libraries, _ := bytes.Cut(data, []byte("MAPPED_LIBRARIES:"))
	header, stacks, _ := bytes.Cut(stacks, []byte("\n"))
	out, stack := []byte("heap profile: "), append([]byte("@ "), bytes.TrimSpace(header)...)
	for line := range bytes.Lines(stacks) {
		line = bytes.TrimSpace(line)
		if counts, isTotal := bytes.CutPrefix(line, []byte("t*: ")); isTotal {
			out = fmt.Appendf(out, "%s %s\n", counts, stack)
			stack = nil
		} else if bytes.HasPrefix(line, []byte("@")) {
			stack = line
		}
	}
	return append(append(out, "\nMAPPED_LIBRARIES:"...), libraries...)
}
