package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const spinJS = "function spin() { let x = 0; for (let i = 0; i < 1e6; i++) x = (x * 31 + i) % 1009; return x; }\n"

const waitingJS = `process.on("SIGTERM", () => { console.log("term"); setTimeout(() => process.exit(3), 300); });
console.log(process.execArgv); console.error("started"); console.log("ready"); setTimeout(() => {}, 20000);`

func TestLiveNodeIsNotHarmed(t *testing.T) {
	const worker = `const {Worker} = require("worker_threads");
console.error("started");
new Worker("console.log('ready')", {eval: true, execArgv: process.execArgv});
setTimeout(() => {}, 20000);`
	const surroundings = `console.log(process.env, require("fs").readdirSync(".")); console.error(process.execArgv);`
	for _, node := range Nodes(t) {
		for name, script := range map[string]string{"alone": waitingJS, "with a worker": worker, "its surroundings": surroundings} {
			t.Run(node+" "+name, func(t *testing.T) {
				files := map[string]string{"app.cjs": script}
				checkHarmless(t, program{command: []string{node, "app.cjs"}, files: files})
			})
		}
	}
}

func TestLiveDenoIsNotHarmed(t *testing.T) {
	command := []string{Program(t, "JITCONV_DENO", "deno"), "run", "-A", "app.cjs"}
	checkHarmless(t, program{command: command, files: map[string]string{"app.cjs": waitingJS}})
}

func TestLiveRecordNode(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	command := Command(t)
	start := func(t *testing.T, script string) Dir {
		dir := NewDir(t)
		dir.Write("app.js", []byte(spinJS+script))
		return dir
	}
	t.Run("behind a shell, with its own streams and status", func(t *testing.T) {
		dir := start(t, "for (let i = 0; i < 100; i++) spin();")
		cmd := dir.Command("sh", "-c", `"$0" record -- sh -c 'node app.js; cat; echo third >&3; exit 7' 3>&1`, command)
		cmd.Stdin = strings.NewReader("typed\n")
		out, err := cmd.Output()
		Fails(t, err, "exit status 7")
		Equal(t, "standard output", string(out), "typed\nthird\n")
		checkShare(t, dir, "JS:.spin", 0.4)
		info, err := os.Stat(dir.Path("moved"))
		Check(t, err)
		Equal(t, "permissions", info.Mode().Perm(), 0o700)
	})
	t.Run("as another user, who cannot write here", func(t *testing.T) {
		NeedRoot(t)
		if setting := strings.TrimSpace(string(ReadFile(t, "/proc/sys/kernel/perf_event_paranoid"))); setting > "2" {
			t.Skip("the kernel lets only root record")
		}
		dir, results := start(t, "for (let i = 0; i < 100; i++) spin();"), NewDir(t)
		for _, path := range []string{filepath.Dir(command), filepath.Dir(filepath.Dir(command)), dir.Path("."), dir.Path("..")} {
			Check(t, os.Chmod(path, 0o755))
		}
		Check(t, os.Chmod(results.Path("."), 0o777))
		cmd := dir.Command(command, "record", "-o", results.Path("out"), "--", "node", "app.js")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		said, err := cmd.CombinedOutput()
		Contains(t, string(said), "JS:spin", "flamegraph.html")
		Check(t, err)
	})
	t.Run("in the place of an earlier recording", func(t *testing.T) {
		dir := start(t, "for (let i = 0; i < 50; i++) spin();")
		dir.Run(command, "record", "--", "node", "app.js")
		released := Entries(t, dir.Path("jitconv.out"))
		Check(t, os.Chmod(dir.Write("broken", []byte("#!/no/such/interpreter\n")), 0o755))
		for _, program := range []string{"nodee", "./broken"} {
			said, _ := withEnvironment(t, dir, nil, command, "record", "--force", "--", program)
			Contains(t, said, "cannot run "+program)
			Equal(t, "files after "+program, Entries(t, dir.Path("jitconv.out")), released)
		}
		for range 2 {
			dir.Run(command, "record", "--force", "--", "node", "app.js")
			Equal(t, "dumps", len(Glob(t, dir.Path("jitconv.out/jit-*"))), 1)
		}
		checkShare(t, dir, "JS:.spin", 0.3)
	})
	t.Run("behind npm", func(t *testing.T) {
		Need(t, "npm")
		dir := start(t, "for (let i = 0; i < 150; i++) spin();")
		dir.Write("package.json", []byte(`{"scripts": {"start": "node app.js"}}`))
		_, said := dir.Output(command, "record", "--", "npm", "start", "--offline", "--no-update-notifier")
		Contains(t, said, "JS:spin", "flamegraph.html")
		checkShare(t, dir, "JS:.spin", 0.2)
	})
	t.Run("a busy loop, until the time is up", func(t *testing.T) {
		dir := start(t, "for (;;) spin();")
		dir.Run(command, "record", "--duration", "1500ms", "--", "node", "app.js")
		checkShare(t, dir, "JS:.spin", 0.4)
	})
	t.Run("a cluster, until Ctrl-C", func(t *testing.T) {
		dir := start(t, `const cluster = require("cluster");
if (cluster.isPrimary) {
  process.on("SIGINT", () => setTimeout(() => { console.log("bye"); process.exit(); }, 300));
  cluster.fork(); cluster.fork();
} else {
  for (let i = 0; i < 100; i++) spin();
  console.log("ready");
  setInterval(spin, 0);
}`)
		cmd := dir.Command(command, "record", "--", "node", "app.js")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, err := cmd.StdoutPipe()
		Check(t, err)
		Check(t, cmd.Start())
		var said []string
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if said = append(said, lines.Text()); len(said) == 2 {
				Check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
			}
		}
		Check(t, cmd.Wait())
		Equal(t, "output", said, []string{"ready", "ready", "bye"})
		checkShare(t, dir, "JS:.spin", 0.4)
	})
}

func TestLiveRecordNamesInlinedFunctions(t *testing.T) {
	NeedRecording(t)
	command := Command(t)
	start := func(t *testing.T) Dir {
		dir := NewDir(t)
		for _, name := range []string{"app.js", "hash.js"} {
			dir.Write(name, ReadFile(t, Fixture("node-inlined/"+name)))
		}
		return dir
	}
	const inlined = `JS:[^;]*checksum [^;]*;JS:digest [^;]*;JS:scramble `
	for _, node := range Nodes(t) {
		for where, script := range map[string]string{
			"a worker": `new (require("worker_threads").Worker)("./app.js", {execArgv: process.execArgv})`,
			"a child":  `require("child_process").fork("./app.js")`,
		} {
			t.Run(node+" in "+where, func(t *testing.T) {
				dir := start(t)
				dir.Write("main.js", []byte(script))
				dir.Run(command, "record", "--", node, "main.js")
				checkShare(t, dir, inlined, 0.1)
			})
		}
	}
	t.Run("Deno, with TypeScript that is gone afterwards", func(t *testing.T) {
		dir, deno := NewDir(t), Program(t, "JITCONV_DENO", "deno")
		t.Setenv("DENO_DIR", dir.Path("cache"))
		t.Setenv("DENO_NO_UPDATE_CHECK", "1")
		source := dir.Write("app.ts", []byte("interface A {\n  a: number;\n}\nfunction step(h: number): number {\n"+
			"  return Math.sqrt(h) % 3;\n}\nlet sum = 0;\nfor (let i = 0; i < 3e7; i++) sum += step(i);\n"))
		dir.Run(command, "record", "--", deno, "run", "app.ts")
		Check(t, cmp.Or(os.RemoveAll(dir.Path("cache")), os.Remove(source)))
		p, _ := profileOf(t, dir.Path("jitconv.out/perf.data"), jitconv.ProfileOptions{SourceMaps: true, OnlyJIT: true, MergeVersions: true})
		hottest := slices.MaxFunc(p.Sample, func(a, b *pprof.Sample) int { return cmp.Compare(a.Value[0]*isStep(a), b.Value[0]*isStep(b)) })
		line := hottest.Location[0].Line[0]
		Equal(t, "the hottest line", fmt.Sprint(line.Function.Name, " ", line.Function.Filename, ":", line.Line), "JS:step "+source+":5")
	})
}

func isStep(s *pprof.Sample) int64 {
	return int64(strings.Count(s.Location[0].Line[0].Function.Name, "JS:step"))
}

func TestLiveNodeStackOf300FramesReachesItsRoot(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	node, err := exec.LookPath("node")
	Check(t, err)
	dir := NewDir(t)
	dir.Write("app.js", []byte(spinJS+`function down(n) { return n ? down(n - 1) + 1 : spin(); }
function root() { for (let i = 0; i < 60; i++) down(300); }
root();`))
	recordWithoutPerf(t, dir, "--", node, "app.js")
	Between(t, "the share with a root", foldedShare(t, dir.Path(usualRecording), `root.*spin`, `JS:.spin`), 0.98, 1)
}

func TestLiveNodeThatSurvivesWithItsLogAddsNothingAndCanStartNode(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	command := Command(t)
	dir := NewDir(t)
	dir.Write("daemon.js", []byte(`const fs = require("fs");
setInterval(() => {
  if (!fs.existsSync("go")) return;
  for (let i = 0; i < 3000; i++) eval("(function f" + i + "() {})")();
  fs.writeFileSync("result", require("child_process").execSync("node -p 6*7"));
  fs.renameSync("result", "done");
  process.exit();
}, 100);
setTimeout(process.exit, 30000);`))
	_, said := dir.Output(command, "record", "--runtime", "node", "--", "sh", "-c", "node daemon.js > /dev/null 2>&1 &")
	Contains(t, said, "is still running, and goes on writing", dir.Path("jit-"))
	dump := Glob(t, dir.Path("jitconv.out/jit-*.dump"))[0]
	size := len(ReadFile(t, dump))
	dir.Write("go", nil)
	Equal(t, "its child's output", dir.Run("timeout", "20", "sh", "-c", "until cat done; do sleep 0.1; done"), "42\n")
	Equal(t, "the dump's size", len(ReadFile(t, dump)), size)
}

// A library is busy with a huge frame before V8 has opened its dump.
func TestLiveNodesOwnDumpIsKeptAfterAnEarlyDeepStack(t *testing.T) {
	NeedRecording(t)
	Need(t, "node", "gcc")
	dir := NewDir(t)
	dir.Write("early.c", []byte(`__attribute__((constructor)) static void spin(void) {
  volatile char frame[200000];
  for (long i = 0; i < 100000000; i++) frame[i % sizeof frame] = 1;
}`))
	dir.Run("gcc", "-shared", "-fPIC", "-o", "early.so", "early.c")
	dir.Run(Command(t), "record", "--runtime", "node", "--", "env", "LD_PRELOAD=./early.so", "node", "-e", "0")
	Equal(t, "dumps left behind", len(Glob(t, dir.Path("jit-*.dump"))), 0)
}

func TestLiveNodeWithPerfAsTheSource(t *testing.T) {
	NeedPerfRecord(t)
	Need(t, "node")
	for _, perf := range Perfs(t) {
		t.Run(perf, func(t *testing.T) {
			dir := NewDir(t)
			dir.Write("app.js", []byte(spinJS+"function root() { for (let i = 0; i < 100; i++) spin(); }\nroot();"))
			// The wrapper shows that this perf ran, and that jitconv did not take the samples itself.
			const script = "#!/bin/sh\necho \"$@\" >> \"$0.log\"\nexec %q \"$@\"\n"
			wrapper := dir.Write("wrapped-perf", fmt.Appendf(nil, script, perf))
			Check(t, os.Chmod(wrapper, 0o755))
			dir.Run(Command(t), "record", "--perf", wrapper, "-F", "777", "--", "node", "app.js")
			Contains(t, string(ReadFile(t, wrapper+".log")), "record", "777")
			Contains(t, dir.Run(perf, "script", "-F", "ip,sym", "-i", "jitconv.out/perf.jit.data"), "JS:*spin")
			checkShare(t, dir, "JS:.root.*JS:.?spin", 0.4)
		})
	}
}
