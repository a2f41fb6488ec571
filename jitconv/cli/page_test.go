package cli_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// times are a function's self and total time, in milliseconds.
type times [2]int

// timesInPprof returns what jitconv pprof has for each function with a prefix, read by pprof's own parser.
func timesInPprof(t *testing.T, prefix string, args ...string) map[string]times {
	t.Helper()
	p, err := pprof.ParseData([]byte(NewDir(t).Run("jitconv", append([]string{"pprof", "--merge-versions", "-o", "-"}, args...)...)))
	Check(t, err)
	self, total := map[string]float64{}, map[string]float64{}
	for _, sample := range p.Sample {
		milliseconds, onStack := float64(sample.Value[1])/1e6, map[string]bool{}
		for i, location := range sample.Location {
			for k, line := range location.Line {
				onStack[line.Function.Name] = true
				if i == 0 && k == 0 {
					self[line.Function.Name] += milliseconds
				}
			}
		}
		for name := range onStack {
			total[name] += milliseconds
		}
	}
	all := map[string]times{}
	for name := range total {
		if strings.HasPrefix(name, prefix) {
			all[name] = times{int(math.Round(self[name])), int(math.Round(total[name]))}
		}
	}
	if len(all) == 0 {
		t.Fatalf("pprof has no function that starts with %s", prefix)
	}
	return all
}

// timesInTable is the same for the page's table.
func (b *browser) timesInTable(prefix string) map[string]times {
	b.t.Helper()
	return evaluate[map[string]times](b, `Object.fromEntries([...document.querySelectorAll("#table tbody tr")]
		.map((row) => [row.querySelector(".function").title.split("\n")[0],
			[...row.querySelectorAll(".amount")].map((e) => parseInt(e.textContent.replaceAll(",", "")))])
		.filter(([name]) => name.startsWith(%q)))`, prefix)
}

// deepRecording has 100 calls of descend, and below them hot or needle. It also has an address with two names, and one with none.
func deepRecording(t *testing.T) string {
	const pid, heap, second = 70001, 0x7f00_0000_0000, dumptest.Second
	const descend, hot, needle, reused, nameless = heap + 8, heap + 0x108, heap + 0x208, heap + 0x308, heap + 0x808
	recording, dir := dumptest.NewRecording(), NewDir(t)
	recording.Exec(second, pid, "node")
	recording.Map(second, pid, heap, 1<<20, "//anon")
	depths := slices.Repeat([]uint64{descend}, 100)
	for i, leaf := range append(slices.Repeat([]uint64{hot}, 599), needle) {
		recording.Sample(2*second+uint64(i)*dumptest.Period, pid, append([]uint64{leaf}, depths...)...)
	}
	for i, leaf := range slices.Repeat([]uint64{reused, nameless}, 200) {
		recording.Sample(3*second+uint64(i)*dumptest.Period, pid, leaf)
	}
	var names strings.Builder
	for i, name := range []string{"descend", "hot", "Needle", "earlier"} {
		fmt.Fprintf(&names, "%x 100 JS:*%s /p/app.js:%d:1\n", heap+0x100*i, name, 10+i)
	}
	fmt.Fprintf(&names, "%x 100 JS:*later /p/app.js:20:1\n", heap+0x300)
	dir.Write("perf-70001.map", []byte(names.String()))
	return dir.Write("perf.data", recording.Bytes())
}

func TestThePage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"Node": testNodeOnThePage, "processes": testProcessesOnThePage, "JVM": testJVMOnThePage, "doubt": testDoubtOnThePage,
		"search": testSearchOnThePage, "keys": testKeysOnThePage, "hostile": testHostileNamesOnThePage, "change": testChangeOnThePage,
		"one answer":  testThePageAgreesWithTheTerminal,
		"time fields": testTimeFieldsOnThePage, "selection": testSelectionOnThePage, "scope": testScopeOnThePage,
		"many threads": testManyThreadsOnThePage, "keys after the mouse": testKeysAfterTheMouseOnThePage,
		"gap": testSourceWithAGapOnThePage,
	} {
		t.Run(name, func(t *testing.T) {
			complaints := b.complaints()
			test(t, &browser{t, b.ctx})
			Equal(t, "the console", complaints(), nil)
		})
	}
}

func testNodeOnThePage(t *testing.T, b *browser) {
	const anonymous = "JS:(anonymous) app:1:1"
	recording := Fixture("node-inlined")
	want := timesInPprof(t, "JS:", recording)
	b.open(recording)
	Equal(t, "inlined boxes", b.texts(".box.inlined:not(:empty)"), []string{"digest", "scramble"})

	b.click(".box", "checksum")
	Contains(t, b.texts("#details")[0], "app.js:3", fmt.Sprintf("Total: %d ms", want["JS:checksum"][1]), "optimised")
	Contains(t, b.texts("#source .hottest")[0], "state = digest(state, i);")
	Contains(t, b.texts(`[aria-label="Callees"]`)[0], fmt.Sprintf("%d ms", want["JS:digest"][1]), "digest")
	Equal(t, "width after a zoom", b.locate(".box", "checksum").Width, b.locate(".box", "all:").Width)

	b.click(`[aria-label="Callers"] button`, "(anonymous)")
	Contains(t, b.texts("#details")[0], anonymous, fmt.Sprintf("Total: %d ms", want[anonymous][1]))
	b.do(chromedp.Reload())
	b.await(`document.querySelector("#details h2")?.textContent === "(anonymous) app:1"`)
	evaluate[chromedp.Void](b, "history.back()")
	b.await(`document.querySelector("#details h2").textContent === "checksum"`)

	b.click("#views button", "Inverted")
	Equal(t, "the first inverted box", b.texts(".box")[1], "scramble")
	b.click("#views button", "Functions")
	b.click("#all", "")
	for name, got := range b.timesInTable("JS:") {
		Equal(t, name, got, want[name])
	}
	b.click("#table th button", "total")
	rows := b.texts("#table .function")
	Equal(t, "checksum is above scramble", slices.Index(rows, "checksum") < slices.Index(rows, "scramble"), true)
}

func testProcessesOnThePage(t *testing.T, b *browser) {
	recording := Fixture("php-fork")
	b.open(recording)
	Equal(t, "processes, the busiest first", b.texts(".process"), []string{"php (18320)", "php (18324)"})
	Contains(t, b.texts("#warnings")[0], "only its innermost compiled function")
	b.press("3a")
	Equal(t, "all", b.timesInTable("TRACE"), timesInPprof(t, "TRACE", recording))

	b.click(".track button", "18324")
	Equal(t, "one process", b.timesInTable("TRACE"), timesInPprof(t, "TRACE", recording, "--pid", "18324"))
	b.drag(".lane", 0.5, 0.2)
	span := evaluate[string](b, `["#from", "#to"].map((id) => "+" + document.querySelector(id).value + "s").join()`)
	Contains(t, span, "+0.18", ",+0.46")
	Equal(t, "one process in "+span, b.timesInTable("TRACE"), timesInPprof(t, "TRACE", recording, "--tid", "18324", "--time", span))
	b.click("#reset", "")
	Equal(t, "all again", b.timesInTable("TRACE"), timesInPprof(t, "TRACE", recording))
}

func testJVMOnThePage(t *testing.T, b *browser) {
	recording := Fixture("released/0.3.0/java.out")
	b.open(recording, "--source-path", Fixture("released/0.3.0"))
	b.click(".box", "Mix.main")
	Contains(t, b.texts("#source")[0], "static void main(")
	Equal(t, "its place", b.texts("#details .place"), []string{"Mix.java:11"})
	b.press("3a")
	Equal(t, "times", b.timesInTable("Mix."), timesInPprof(t, "Mix.", recording))
}

func testDoubtOnThePage(t *testing.T, b *browser) {
	b.open(deepRecording(t))
	Equal(t, "uncertain boxes", b.texts(".box.uncertain"), []string{"later"})
	Equal(t, "unnamed boxes", b.texts(".box.unnamed"), []string{"[unnamed code]"})
	b.hover(".box", "later")
	Contains(t, b.texts("#tooltip")[0], "JS:later", "/p/app.js:20", "50 ms, 20.0%", "uncertain")
	Contains(t, b.texts("#warnings")[0], "200 JIT samples are uncertain")
	Equal(t, "legend", b.texts("#legend .category"), []string{"own code 200 ms · 80.0%", "unnamed code 50 ms · 20.0%"})
	Contains(t, b.texts("#legend")[0], "uncertain 50 ms · 20.0%")
	b.press("3")
	Equal(t, "marked rows", b.texts("#table .function:has(.doubt)"), []string{"100% uncertain later"})
}

func testSearchOnThePage(t *testing.T, b *browser) {
	b.open(deepRecording(t))
	b.press("/")
	Equal(t, "the focus", evaluate[string](b, "document.activeElement.id"), "search")
	b.press(kb.Backspace + "DESC") // chromedp types a key even if the page has taken it
	Equal(t, "matches in a recursion", b.texts("#matches"), []string{"100 frames, 60.0%"})
	b.press(strings.Repeat(kb.Backspace, 4) + "needle")
	Equal(t, "matches", b.texts("#matches"), []string{"1 frame, 0.1%"})
	found, pane := b.locate(".box.matched", "Needle"), b.locate("#flame", "")
	Equal(t, "the match is in view", pane.Y <= found.Y && found.Y+found.Height <= pane.Y+pane.Height, true)
	b.press(".*")
	Equal(t, "matches for a pattern", b.texts("#matches"), []string{"No match"})
}

func testKeysOnThePage(t *testing.T, b *browser) {
	b.do(chromedp.EmulateViewport(800, 700))
	defer b.do(chromedp.EmulateViewport(1400, 900))
	b.open(deepRecording(t))
	b.press(kb.ArrowDown + kb.ArrowRight + kb.Enter)
	Equal(t, "selected", b.texts("#details h2"), []string{"later"})
	b.press(kb.Escape)
	Equal(t, "selected after Escape", b.texts("#details h2"), []string{})
	Equal(t, "width of the page", evaluate[int](b, "document.documentElement.scrollWidth"), 800)
}

func testHostileNamesOnThePage(t *testing.T, b *browser) {
	b.open(hostileProfile(t).Path("in.pb.gz"))
	b.press("3")
	Equal(t, "names", slices.Sorted(maps.Keys(b.timesInTable(""))), slices.Sorted(maps.Keys(onceEach())))
	b.click("#table button", "planted")
	Equal(t, "signs of a name that ran", evaluate[bool](b, `document.title === "hacked" || document.querySelector("#planted") !== null`), false)
}

func testChangeOnThePage(t *testing.T, b *browser) {
	run := func(steady, grown, shrunk int64) string {
		p := newProfile()
		p.add(steady, p.frame("steady", "", 0))
		p.add(grown, p.frame("grown", "", 0))
		p.add(shrunk, p.frame("shrunk", "", 0))
		return p.dir(t).Path("in.pb.gz")
	}
	b.open("--diff-base", run(1000, 100, 400), run(1020, 600, 0))
	for name, colour := range map[string]string{"steady": "var(--noise)", "grown": "--more", "shrunk": "--less"} {
		Contains(t, evaluate[string](b, `[...document.querySelectorAll(".box")].find((e) => e.textContent === %q).style.cssText`, name), colour)
	}
	b.press("3")
	Equal(t, "changes", b.texts("#table td:first-child"), []string{"+500", "-400", "~+20"})
}
