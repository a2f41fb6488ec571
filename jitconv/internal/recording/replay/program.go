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
		isOutput := i > 0 && (commandLine[i-1] == "-o" || commandLine[i-1] == "--output")
		if name := path.Base(word); !isOutput && name[:min(len(name), longestComm)] == comm {
			return strings.TrimSpace(comm + " " + runtimes.ScriptIn(comm, commandLine[i+1:]))
		}
	}
	return comm
}
