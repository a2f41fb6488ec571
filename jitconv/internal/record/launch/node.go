package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// Node writes its dump and V8's own log into the current directory. If Node cannot write there, it
// prints V8's log on standard output or dies, and no variable can name another place. So
// whatever starts Node must choose Node's options: the script bin/node for a shell, v8-log.cjs
// for Node's own children, and this file for the command itself.

// guardNode returns Node's setting for the command, and puts the script bin/node on PATH if need be.
func (e *Environment) guardNode(setting []runtimes.Variable, isCommand bool) []runtimes.Variable {
	options := setting[0]
	if e.home.files == "" {
		return e.withoutSupport(options)
	}
	isConfined := slices.ContainsFunc(e.Words, confinement.MatchString)
	if isConfined || slices.ContainsFunc(e.Command, isSandbox) {
		return e.withoutSupport(options)
	}
	if !e.canWriteHere() {
		options.Value = strings.TrimPrefix(options.Value, runtimes.V8DumpFlag+" ")
		if isCommand {
			e.Command = slices.Insert(slices.Clone(e.Command), 1, e.logFlags()...)
		}
	}
	// The script and v8-log.cjs recognize jitconv's options by the blank before each option.
	options.Value = " " + options.Value
	setting = []runtimes.Variable{options, {Name: "JITCONV_RECORDING", Value: runtimes.RunDir}}
	if _, err := exec.LookPath("node"); err == nil && !isCommand {
		setting = append(setting, runtimes.Variable{Name: "PATH", Value: runtimes.FilesDir + "/bin", Separator: ":"})
	}
	return setting
}

func (e *Environment) logFlags() []string {
	return append(strings.Fields(runtimes.V8LogFlags), "--logfile="+e.home.logs+"/v8.log")
}

// withoutSupport returns the setting for a Node that may be unable to read jitconv's files.
func (e *Environment) withoutSupport(options runtimes.Variable) []runtimes.Variable {
	if !e.canWriteHere() {
		e.request.Warn("Node has no safe place for its log here, so its functions will have no names; " +
			"run it in a directory that it can write to")
		return nil
	}
	options.Value, _, _ = strings.Cut(options.Value, " --require")
	return []runtimes.Variable{options}
}

// confinement matches the option with which Node 20 refuses to read files that are not on its list.
var confinement = regexp.MustCompile(`(^|[ =])--(experimental-)?permission( |$)`)

// isSandbox reports whether a word is a program that gives its command another view of the file system.
func isSandbox(word string) bool {
	return slices.Contains([]string{"bwrap", "chroot", "firejail", "nsenter", "nsjail", "proot"}, filepath.Base(word))
}

// canWriteHere reports whether the command can write to the current directory, even after a change of user.
func (e *Environment) canWriteHere() bool {
	userChangers := []string{"chpst", "doas", "gosu", "runuser", "setpriv", "setuidgid", "su", "su-exec", "sudo"}
	changesUser := func(word string) bool { return slices.Contains(userChangers, filepath.Base(word)) }
	if slices.ContainsFunc(e.Command, changesUser) {
		info, err := os.Stat(".")
		return err == nil && info.Mode()&0o002 != 0
	}
	return unix.Access(".", unix.W_OK) == nil
}
