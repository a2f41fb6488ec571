package replay

import (
	"path"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// describeProgram returns a process's name and its script, given the recorder's command line.
func describeProgram(comm string, commandLine []string) string {
	const longestComm = 15 // the kernel cuts a longer name
	for i, word := range commandLine {
		if name := path.Base(word); name[:min(len(name), longestComm)] == comm {
			return strings.TrimSpace(comm + " " + runtimes.ScriptIn(comm, commandLine[i+1:]))
		}
	}
	return comm
}
