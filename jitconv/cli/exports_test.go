package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// installed returns the real path of a program from npm.
func installed(t *testing.T, program string) string {
	Need(t, program)
	path, _ := exec.LookPath(program) // which Need has found
	path, err := filepath.EvalSymlinks(path)
	Check(t, err)
	return path
}

func TestTheFirefoxProfilerReadsItsExport(t *testing.T) {
	t.Parallel()
	dir, recording := NewDir(t), Fixture("node-inlined")
	nodes, script := Nodes(t), installed(t, "profiler-cli")
	sessions, err := os.MkdirTemp("", "") // whose path is short enough for a socket
	Check(t, err)
	defer os.RemoveAll(sessions)
	run := func(args ...string) ([]byte, error) {
		command := dir.Command(nodes[len(nodes)-1], append([]string{script}, args...)...)
		command.Env = append(command.Environ(), "PROFILER_CLI_SESSION_DIR="+sessions)
		return command.Output()
	}
	dir.Run("jitconv", "view", "--format", "firefox", recording)
	run("load", "profile.json") // which gives up on a slow machine, while its server goes on starting
	defer run("stop")
	answer, err := run("thread", "functions", "--json")
	for tries := 0; err != nil && tries < 50; tries++ {
		time.Sleep(200 * time.Millisecond)
		answer, err = run("thread", "functions", "--json")
	}
	Check(t, err)
	var listing struct {
		Functions []struct {
			Name                      string
			SelfSamples, TotalSamples float64
		}
	}
	Check(t, json.Unmarshal(answer, &listing))
	const interval = 2.004008 // milliseconds, at the recording's 499 Hz
	got := map[string]times{}
	for _, f := range listing.Functions {
		got[f.Name] = times{int(f.SelfSamples*interval + 0.5), int(f.TotalSamples*interval + 0.5)}
	}
	want := timesInPprof(t, "JS:", recording)
	for _, name := range []string{"JS:scramble", "JS:digest", "JS:checksum"} {
		Equal(t, name, got[name], want[name])
	}
}

func TestSpeedscopeReadsTheCPUProfile(t *testing.T) {
	t.Parallel()
	dir, recording := NewDir(t), Fixture("node-inlined")
	page := filepath.Join(filepath.Dir(installed(t, "speedscope")), "../dist/release/index.html")
	dir.Run("jitconv", "view", "-o", "main.cpuprofile", recording)
	loader := dir.Write("load.js", fmt.Appendf(nil, `speedscope.loadFileFromBase64("main.cpuprofile", btoa(%q))`, ReadFile(t, dir.Path("main.cpuprofile"))))
	b := newBrowser(t)
	b.do(chromedp.Navigate("file://" + page + "#localProfilePath=" + loader))
	b.await(`document.title.includes("main.cpuprofile")`)
	b.press("3")
	b.await(`document.querySelector("table > tr")`)
	rows := strings.Join(b.texts("table > tr"), "\n")
	want := timesInPprof(t, "JS:", recording)
	for _, name := range []string{"scramble", "checksum"} {
		row := regexp.MustCompile(`(?m)^([\d.]+)ms \(.*?\)([\d.]+)ms \(.*\)` + name + `$`).FindStringSubmatch(rows)
		if row == nil {
			t.Fatalf("%s is not in:\n%s", name, rows)
		}
		var total, self float64
		_, err := fmt.Sscan(row[1]+" "+row[2], &total, &self)
		Check(t, err)
		Equal(t, name, times{int(self + 0.5), int(total + 0.5)}, want["JS:"+name])
	}
}
