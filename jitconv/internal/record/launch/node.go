package launch

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Node writes its dump and V8's own log into the current directory. Where it cannot, it
// prints that log on standard output or dies, and no variable can name another place. So a
// script takes its place on the PATH, and passes flags that write nothing there.

const nodeScript = `#!/bin/sh
ours=%s node=%s
case $NODE_OPTIONS in *"$ours"*)
	[ -w . ] && exec "$node" "$@"
	NODE_OPTIONS=${NODE_OPTIONS%%%%"$ours"*}${NODE_OPTIONS#*"$ours"}
esac
exec "$node" %s "$@"
`

// guardNode returns Node's setting, made safe for directories that it cannot write to.
func (e *Environment) guardNode(setting []runtimes.Variable) ([]runtimes.Variable, error) {
	ours := setting[0].Value
	flags := slices.DeleteFunc(strings.Fields(ours), func(flag string) bool { return flag == "--perf-prof" })
	flags = append(flags, "--no-logfile-per-isolate", "--logfile="+filepath.Join(e.scratch, "v8.log"))
	if unix.Access(".", unix.W_OK) != nil {
		setting = nil
		if strings.HasSuffix(e.Command[0], "/node") { // which passes the script by
			e.Command = slices.Insert(slices.Clone(e.Command), 1, flags...)
		}
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return setting, nil
	}
	bin := filepath.Join(e.scratch, "bin")
	script := fmt.Sprintf(nodeScript, Quote(ours), Quote(node), Quote(flags...))
	err = cmp.Or(os.Mkdir(bin, 0o755), os.WriteFile(filepath.Join(bin, "node"), []byte(script), 0o755))
	return append(slices.Clip(setting), runtimes.Variable{Name: "PATH", Value: bin, Separator: ":"}), err
}

// Quote returns words as a shell reads them.
func Quote(words ...string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+,-./:=_", r)
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, isSpecial) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
