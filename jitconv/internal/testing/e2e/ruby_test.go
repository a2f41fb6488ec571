package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLiveRubyIsNotHarmed(t *testing.T) {
	const script = `trap("TERM") { puts "term"; exit 3 }; warn "started"
puts RUBY_DESCRIPTION, ENV["RUBYOPT"]; puts "ready"; $stdout.flush; sleep 20`
	checkHarmless(t, program{command: []string{"ruby", "-e", script}})
}

// rubyStacks returns folded stacks of only Ruby's frames and zlib's. Each of Ruby's has its line, as in "f@3;".
func rubyStacks(t *testing.T, recording string) string {
	t.Helper()
	p, _ := profileOf(t, recording, jitconv.ProfileOptions{})
	place := regexp.MustCompile(`^rb::|Object#| at .*`)
	var folded strings.Builder
	for _, sample := range p.Sample {
		stack := ""
		for _, location := range sample.Location {
			for _, line := range location.Line {
				if name := line.Function.Name; strings.HasPrefix(name, "rb::") {
					stack = fmt.Sprintf("%s@%d;%s", place.ReplaceAllString(name, ""), line.Line, stack)
				} else if strings.HasPrefix(name, "adler32") || strings.HasPrefix(name, "[unread") {
					stack = name + ";" + stack
				}
			}
		}
		fmt.Fprintf(&folded, "%s %d\n", stack, sample.Value[0])
	}
	return folded.String()
}

func TestLiveRubyShapes(t *testing.T) {
	NeedRecording(t)
	script := Root("jitconv/internal/testing/e2e/testdata/shapes.rb")
	for _, ruby := range Rubies(t) {
		t.Run(ruby.Name, func(t *testing.T) {
			dir := NewDir(t)
			// Nothing tells jitconv that a shell is going to start Ruby.
			shell := []string{"-F", "999", "--", "/bin/sh", "-c", `"$@"; exit`, "sh"}
			said := recordWithoutPerf(t, dir, append(shell, ruby.With("--disable-gems", script)...)...)
			Equal(t, "frames are said to be missing", strings.Contains(said, "missing frames"), false)
			folded := regexp.MustCompile(`@\d+`).ReplaceAllString(rubyStacks(t, dir.Path(usualRecording)), "")
			Between(t, "the unread share", Share(t, folded, `\[unread`, ""), 0, 0.5)
			read := regexp.MustCompile(`(?m)^.*\[unread.*\n`).ReplaceAllString(folded, "")
			const repeat = "repeat;Integer#times;block in repeat;block[^;]* in <main>;"
			// Each stack that matches the first pattern must also match the second.
			for whole, want := range map[string]string{
				"calls;.*(?:left|right)": "^<main>;" + repeat + "calls;Integer#times;block in calls;(?:left|right);",
				"adler32[^;]*;":          "^<main>;" + repeat + `split;checksum;Zlib\.adler32;`,
				"callback;.*spin;":       `block in callback;Geometry::Point\.origin;(?:Class#new;)?Geometry::Point#initialize;spin;`,
				"produce;.*spin;":        "^block in <main>;produce;Kernel#loop;block in produce;spin;",
				"rescued;.*spin;":        "^<main>;" + repeat + "rescued;rescue in rescued;spin;",
				"deep;.*spin;":           "^<main>;" + repeat + "(?:deep;){501}spin;",
				"made_.*spin;":           "reuse;.*Kernel#eval;[^;]*;(?:made_even;even|made_odd;odd);spin;",
				"in_thread;":             `^block \(2 levels\) in <main>;` + repeat + "in_thread;",
				"in_child;":              "^<main>;Kernel#fork;block in <main>;" + repeat + "in_child;",
			} {
				Between(t, "the right share of "+whole, Share(t, read, want, whole), 0.95, 1)
			}
		})
	}
}

func TestLiveRunningRubyHasItsLinesInPprofAndPerf(t *testing.T) {
	NeedPerfRecord(t)
	const script = `def planted(n)
  n -= 1 while n > 0
end
puts "ready"; $stdout.flush
loop do
  planted(100_000)
end
`
	for _, ruby := range Rubies(t) {
		t.Run(ruby.Name, func(t *testing.T) {
			dir := NewDir(t)
			process, _ := startBehind(t, dir, ruby.With(dir.Write("app.rb", []byte(script)))...)
			recordWithoutPerf(t, dir, "-p", strconv.Itoa(process.Pid), "--duration", "700ms")
			Check(t, process.Kill())
			folded := rubyStacks(t, dir.Path(usualRecording))
			shown := dir.Run("perf", "script", "-i", "jitconv.out/perf.jit.data", "-F", "ip,sym,srcline",
				"--hide-call-graph", "--no-inline", "--symbols", "rb::Object#planted at "+dir.Path("app.rb")+":1")
			Contains(t, shown, "rb::Object#planted")
			leaf := "planted@0;" // compiled code does not say where it is
			if !strings.HasSuffix(ruby.Name, "yjit") {
				leaf = "planted@2;"
				Contains(t, shown, "app.rb:2")
			}
			Between(t, "the planted line", Share(t, folded, "^<main>@5;Kernel#loop@\\d+;block in <main>@6;"+leaf, ""), 0.5, 1)
		})
	}
}

func TestLiveRubyWaitShowsUnderItsCaller(t *testing.T) {
	NeedRecording(t)
	for _, ruby := range Rubies(t) {
		t.Run(ruby.Name, func(t *testing.T) {
			dir := NewDir(t)
			dir.Write("app.rb", []byte("def fetch = sleep(0.2)\n5.times { fetch }\n"))
			recordWithoutPerf(t, dir, append([]string{"--wall", "--"}, ruby.With("--disable-gems", "app.rb")...)...)
			share := foldedShare(t, dir.Path(usualRecording), "rb::Object#fetch[^;]*;rb::Kernel#sleep", "rb::")
			Between(t, "the share of fetch", share, 0.6, 1)
		})
	}
}

func TestLiveRubysOwnSwitchWorksBesideTheReader(t *testing.T) {
	NeedRecording(t)
	for _, ruby := range Rubies(t) {
		if hasLog := ruby.Name >= "3.3"; !hasLog || !strings.HasSuffix(ruby.Name, "yjit") {
			continue
		}
		dir := NewDir(t)
		const script = "def hot(n) = (n -= 1 while n > 0)\n9000.times { hot(50_000) }"
		said := dir.Run(Command(t), "record", "-q", "--runtime", "ruby", "--", ruby.Command[0], "--disable-gems", "-e", script)
		Contains(t, said, "YJIT perf map: ")
		checkShare(t, dir, "rb::Object#hot", 0.4)
	}
}
