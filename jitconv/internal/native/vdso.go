package native

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// VDSOPath is what recordings call the library that the kernel maps into every process.
const VDSOPath = "[vdso]"

// ownVDSO returns the vDSO of this process, or nil. It is no file, but it is the
// same in all processes of one word size.
func ownVDSO() []byte {
	listing, _ := os.ReadFile("/proc/self/maps") // other systems have none
	for line := range strings.Lines(string(listing)) {
		var lo, hi int64
		if n, _ := fmt.Sscanf(line, "%x-%x", &lo, &hi); n < 2 || !strings.HasSuffix(line, " "+VDSOPath+"\n") {
			continue
		}
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil
		}
		defer memory.Close()
		data, _ := io.ReadAll(io.NewSectionReader(memory, lo, hi-lo)) // what is cut short is no ELF file
		return data
	}
	return nil
}
