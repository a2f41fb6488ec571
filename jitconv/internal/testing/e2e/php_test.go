package e2e

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

const phpPrograms = "jitconv/internal/testing/e2e/testdata/"

func TestLivePHPIsNotHarmed(t *testing.T) {
	const script = `fputs(STDERR, "started\n"); echo ini_get("opcache.enable_cli"), "\nready\n"; sleep(20);`
	checkHarmless(t, program{command: []string{"php", "-r", script}})
}

// phpStacks returns a recording's folded stacks with only the frames that are read or marked, as in "App\f:12;".
func phpStacks(t *testing.T, recording string) string {
	t.Helper()
	p, _ := profileOf(t, recording, jitconv.ProfileOptions{})
	const natives = `\[(?:generated|unread).*|PHP_MD5Update|zend_gc_collect_cycles`
	kept := regexp.MustCompile(`^php::(?:Shapes\\)?(.*)|^(` + natives + `)$`)
	column := slices.IndexFunc(p.SampleType, func(v *pprof.ValueType) bool { return v.Type == p.DefaultSampleType })
	var folded strings.Builder
	for _, sample := range p.Sample {
		for _, location := range slices.Backward(sample.Location) {
			for _, line := range slices.Backward(location.Line) {
				name := strings.TrimSuffix(line.Function.Name, ":"+line.Function.Filename)
				if match := kept.FindStringSubmatch(name); match != nil {
					fmt.Fprintf(&folded, "%s%s:%d;", match[1], match[2], line.Line)
				}
			}
		}
		fmt.Fprintf(&folded, " %d\n", sample.Value[max(column, 0)])
	}
	return folded.String()
}

func checkPHPShapes(t *testing.T, recording string) {
	t.Helper()
	const start = `^\{main\}:\d+;repeat:\d+;`
	folded := phpStacks(t, recording)
	Between(t, "the unread share", Share(t, folded, `\[unread PHP frames\]`, ""), 0, 0.5)
	folded = regexp.MustCompile(`(?m)^.*\[unread.*\n`).ReplaceAllString(folded, "")
	// Each stack that matches the first pattern must also match the second. The numbers are lines of shapes.php.
	for whole, want := range map[string]string{
		"Inner:.*spin:":      "calls:11;(?:left:8;leftInner:7|right:10;array_map:0;rightInner:9);spin:[05];",
		"methods:.*spin:":    "methods:18;Box::make:16;Box::__call:15;Box::__get:14;spin:",
		"closures:.*spin:":   `closures:20;usort:0;\{closure@20\}:20;spin:`,
		"generators:.*spin:": "generators:25;relay:24;middle:23;numbers:22;spin:",
		"task:.*spin:":       "fibers:28;Fiber::(?:start|resume):0;task:27;spin:",
		"included:.*spin:":   `included:30;\{main\}:2;spin:`,
		"PHP_MD5Update":      "digest:31;md5:0;PHP_MD5Update",
		`\[generated`:        `scrub:32;preg_replace:0;\[generated`,
		"deep:.*spin:":       "(?:deep:33;){501}spin:",
		"reuse:.*spin:":      `reuse:40;\{main\}:1;(?:even:35|odd_:36);spin:`,
		"garbage:.*zend_gc":  `garbage:(?:43|0);zend_gc_collect_cycles`,
	} {
		Between(t, "the right share of "+whole, Share(t, folded, start+want, whole), 0.95, 1)
	}
}

func TestLivePHPShapes(t *testing.T) {
	NeedRecording(t)
	for _, php := range PHPs(t) {
		for _, mode := range []string{"plain", "tracing", "function"} {
			t.Run(php.Name+" "+mode, func(t *testing.T) {
				dir := NewDir(t)
				command := php.Command(mode, Root(phpPrograms+"shapes.php"))
				said := recordWithoutPerf(t, dir, append([]string{"-F", "999", "--"}, command...)...)
				Equal(t, "frames are said to be missing", strings.Contains(said, "missing frames"), false)
				checkPHPShapes(t, dir.Path(usualRecording))
			})
		}
	}
}

func TestLiveRunningPHPHasTheLineOfItsLeaf(t *testing.T) {
	NeedRecording(t)
	const script = `<?php function planted($n) {
		$text = md5($n);
		while ($n) $n--;
	}
	echo "ready\n";
	while (true) planted(1000000);`
	for _, php := range PHPs(t) {
		t.Run(php.Name, func(t *testing.T) {
			dir := NewDir(t)
			process, _ := startBehind(t, dir, php.Command("opcache", dir.Write("app.php", []byte(script)))...)
			recordWithoutPerf(t, dir, "-p", strconv.Itoa(process.Pid), "--duration", "700ms")
			Check(t, process.Kill())
			folded := phpStacks(t, dir.Path(usualRecording))
			Between(t, "the planted lines", Share(t, folded, `^\{main\}:6;planted:3;`, "planted"), 0.9, 1)
		})
	}
}

func TestLivePHPFunctionThatIsEditedGetsItsNewLines(t *testing.T) {
	NeedRecording(t)
	// Both versions have the same name, size, first line and last line. Once the allocator has settled,
	// they also get the same addresses.
	const script = `<?php
	function run($before, $after, $seconds) {
		$source = '<?php return function ($n) {' . $before . 'while ($n) $n--;' . $after . '};';
		file_put_contents("edited.php", $source);
		$planted = require "edited.php";
		for ($end = microtime(true) + $seconds; microtime(true) < $end;) $planted(100000);
	}
	for ($i = 0; $i < 8; $i++) run("\n", "\n\n", 0.125);
	run("\n\n", "\n", 1);`
	dir := NewDir(t)
	command := PHPs(t)[0].Command("plain", dir.Write("app.php", []byte(script)))
	recordWithoutPerf(t, dir, append([]string{"--"}, command...)...)
	Between(t, "the share of the new line", Share(t, phpStacks(t, dir.Path(usualRecording)), `@1\}:3;`, `@1\}`), 0.25, 0.7)
}

func TestLivePHPsOwnLogIsKeptOnRequest(t *testing.T) {
	NeedRecording(t)
	dir := NewDir(t)
	dir.Write("app.php", []byte(`<?php function hot($n) { for ($x = 0; $n; $n--) $x = ($x * 3 + $n) & 127; return $x; }
		for ($i = 0; $i < 1000; $i++) hot(200000);`))
	command := []string{"--runtime", "php", "--", PHPs(t)[0].Path, "app.php"}
	recordWithoutPerf(t, dir, append([]string{"-o", "log", "--call-graph", "fp"}, command...)...)
	Between(t, "the share of the trace", foldedShare(t, dir.Path("log"), `TRACE.*hot`, ""), 0.5, 1)
	recordWithoutPerf(t, dir, append([]string{"-o", "both"}, command...)...)
	Between(t, "the share of hot", Share(t, phpStacks(t, dir.Path("both")), `^\{main\}:2;hot:0;`, ""), 0.4, 1)
}

// fastCGI has php-fpm run a script, and returns the records of its answer.
func fastCGI(socket, script, query string) ([]byte, error) {
	const version, requestID, begin, parameters, input, responder = 1, 1, 1, 4, 5, 1
	var request, pairs []byte
	add := func(kind byte, content ...byte) {
		request = binary.BigEndian.AppendUint16(append(request, version, kind, 0, requestID), uint16(len(content)))
		request = append(append(request, 0, 0), content...)
	}
	variables := map[string]string{"SCRIPT_FILENAME": script, "QUERY_STRING": query, "REQUEST_METHOD": "GET"}
	for name, value := range variables {
		const longForm = 1 << 31
		pairs = binary.BigEndian.AppendUint32(append(pairs, byte(len(name))), longForm|uint32(len(value)))
		pairs = append(pairs, name+value...)
	}
	add(begin, 0, responder, 0, 0, 0, 0, 0, 0)
	add(parameters, pairs...)
	add(parameters)
	add(input)
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	if _, err := connection.Write(request); err != nil {
		return nil, err
	}
	return io.ReadAll(connection)
}

// recordTwig starts php-fpm, and records it by its master's pid while it serves one page again and again.
func recordTwig(t *testing.T, php InstalledPHP, mode, query string, options ...string) Dir {
	t.Helper()
	dir := NewDir(t)
	socket := dir.Path("s")
	config := dir.Write("fpm.conf", fmt.Appendf(nil, "[global]\nerror_log = %s\n[www]\nlisten = %s\n"+
		"pm = static\npm.max_children = 2\n", dir.Path("log"), socket))
	flags := strings.Fields("-d extension=ctype -d include_path=/usr/share/php --nodaemonize --allow-to-run-as-root -y")
	master := dir.Command("php-fpm"+php.Name, slices.Concat(php.Flags(mode), flags, []string{config})...)
	Check(t, master.Start())
	defer func() {
		Check(t, master.Process.Signal(syscall.SIGTERM)) // which also ends the workers
		master.Wait()
	}()
	serve := func() ([]byte, error) { return fastCGI(socket, Root(phpPrograms+"twig.php"), query) }
	page, err := serve()
	for start := time.Now(); err != nil && time.Since(start) < time.Minute; page, err = serve() {
		time.Sleep(20 * time.Millisecond)
	}
	Check(t, err)
	Contains(t, string(page), "&lt;b&gt;200")

	load, stop := context.WithCancel(t.Context())
	var client sync.WaitGroup
	defer client.Wait()
	defer stop()
	client.Go(func() {
		for load.Err() == nil {
			if again, err := serve(); err != nil || !slices.Equal(again, page) {
				t.Errorf("the page has changed: %v\n%s", err, again)
				return
			}
		}
	})
	recordWithoutPerf(t, dir, append(options, "-p", strconv.Itoa(master.Process.Pid), "--duration", "1s")...)
	return dir
}

func TestLivePHPTwigUnderFPM(t *testing.T) {
	NeedPerfRecord(t)
	phps := PHPs(t)
	Need(t, "php-fpm"+phps[0].Name)
	if len(Glob(t, "/usr/share/php/Twig")) == 0 {
		Missing(t, "Debian's php-twig")
	}
	const callers = `^\{main\}:15;Twig.Environment::render:.*::doDisplay:\d+;`
	for _, php := range phps {
		if _, err := exec.LookPath("php-fpm" + php.Name); err != nil { // conda-forge has none
			continue
		}
		for mode, line := range map[string]string{"plain": "6", "opcache": "6", "tracing": "0"} {
			t.Run(php.Name+mode, func(t *testing.T) {
				dir := recordTwig(t, php, mode, "")
				folded := phpStacks(t, dir.Path(usualRecording))
				Between(t, "the planted function", Share(t, folded, "planted:", ""), 0.2, 1)
				Between(t, "its line and callers", Share(t, folded, callers+"planted:"+line+";", "planted:"), 0.9, 1)
				shown := dir.Run("perf", "script", "-i", "jitconv.out/perf.jit.data", "-F", "ip,sym,srcline",
					"--hide-call-graph", "--no-inline", "--symbols", "php::planted:"+Root(phpPrograms+"twig.php"))
				Contains(t, shown, "php::planted:")
				Equal(t, "perf has the line", strings.Contains(shown, "twig.php:6"), line == "6")
			})
		}
		t.Run(php.Name+"wall", func(t *testing.T) {
			folded := phpStacks(t, recordTwig(t, php, "tracing", "sleep", "--wall").Path(usualRecording))
			Between(t, "the sleep", Share(t, folded, `^\{main\}:16;fetch:10;usleep:0;`, `\{main\}`), 0.2, 1)
		})
	}
}
