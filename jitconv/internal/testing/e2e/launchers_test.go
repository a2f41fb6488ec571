package e2e

import (
	"errors"
	"os"
	"strconv"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLiveRecordBehindLaunchers(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	command := Command(t)
	t.Run("a version manager that looks for the next node", func(t *testing.T) {
		dir := NewDir(t)
		const shim = `#!/bin/sh
for node in $(which -a node); do [ "$node" = "$0" ] || exec "$node" "$@"; done`
		Check(t, os.Chmod(dir.Write("shims/node", []byte(shim)), 0o755))
		path := "PATH=" + dir.Path("shims") + ":" + os.Getenv("PATH")
		said, _ := withEnvironment(t, dir, []string{path}, command, "record", "--duration", "20s", "--", "sh", "-c", `node -p "'answer ' + 6 * 7"`)
		Contains(t, said, "answer 42")
	})
	t.Run("one that becomes a user who cannot write here", func(t *testing.T) {
		NeedRoot(t)
		Need(t, "setpriv")
		dir := NewDir(t)
		dir.Write("app.js", []byte(spinJS+`for (let i = 0; i < 100; i++) spin();
new (require("worker_threads").Worker)("console.log('worker')", {eval: true, execArgv: process.execArgv});`))
		Check(t, errors.Join(os.Chmod(dir.Path("."), 0o755), os.Chmod(dir.Path(".."), 0o755)))
		out, said := dir.Output(command, "record", "--", "setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "node", "app.js")
		Equal(t, "standard output", out, "worker\n")
		Contains(t, said, "JS:spin")
	})
	t.Run("a shell gets its terminal back from a program that stops itself", func(t *testing.T) {
		Need(t, "script", "bash")
		dir := NewDir(t)
		dir.Write("job.sh", []byte(`set -m
"$1" record -q -- sh -c 'kill -TSTP $$; echo resumed'
echo "stopped with $?"
fg
echo "ended with $?"`))
		out := dir.Run("timeout", "30", "script", "-qec", "bash job.sh "+strconv.Quote(command), "/dev/null")
		Contains(t, out, "stopped with 148", "resumed\r\n", "ended with 0")
	})
	t.Run("Ctrl-C while a runtime is tried", func(t *testing.T) {
		dir := NewDir(t)
		Check(t, os.Chmod(dir.Write("ruby", []byte("#!/bin/sh\nkill -INT $PPID; exec sleep 5")), 0o755))
		said, status := withEnvironment(t, dir, nil, command, "record", "--runtime", "ruby", "--", "./ruby")
		Contains(t, said, "interrupted")
		Equal(t, "status", status, 130)
		Equal(t, "files", Entries(t, dir.Path(".")), []string{"ruby"})
	})
}
