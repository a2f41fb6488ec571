package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// fill types a text into a field, in place of what is there, and returns what the field then holds.
func (b *browser) fill(selector, text string) string {
	b.t.Helper()
	b.click(selector, "")
	evaluate[chromedp.Void](b, "document.activeElement.select()")
	b.press(kb.Backspace + text + kb.Enter)
	return evaluate[string](b, "document.querySelector(%q).value", selector)
}

func testTimeFieldsOnThePage(t *testing.T, b *browser) {
	b.open(deepRecording(t))
	for typed, want := range map[string]string{"500ms": "0.5", "1,05": "1.05", "+1 s": "1", "1,020 ms": "1.02", "": ""} {
		Equal(t, typed, b.fill("#from", typed), want)
	}
	b.fill("#from", "0.5")
	b.fill("#to", "0.6")
	Contains(t, b.texts("#empty")[0], "off the processor")
	b.fill("#to", "0.2")
	Contains(t, b.texts("#empty")[0], "0.5 s, is not before the end, 0.2 s")
	b.fill("#to", "")
	b.fill("#from", "9")
	Contains(t, b.texts("#empty")[0], "The recording ends at 1.100 s")
	b.fill("#from", "1 day")
	Contains(t, evaluate[string](b, `document.querySelector("#from").validationMessage`), "500ms")
	Equal(t, "the address after a typing error", evaluate[string](b, "location.hash"), "#from=9")
}

func testSelectionOnThePage(t *testing.T, b *browser) {
	b.open(Fixture("node-inlined"))
	b.press("3a")
	b.click("#table button", "_IO_fwrite")
	b.press("a")
	Contains(t, b.texts("#details .absent")[0], "Tick All frames")

	b.open(deepRecording(t))
	b.click(".box", "later")
	b.fill("#to", "0.5")
	Contains(t, b.texts("#details .absent")[0], "no samples in the selected time")
	address := evaluate[string](b, "location.hash")
	Contains(t, address, "selected=")

	b.open(Fixture("node-inlined"))
	evaluate[string](b, "location.hash = %q", address)
	b.await(`document.querySelector("#to").value === "0.5"`)
	Equal(t, "what another page's address selects", b.texts("#details h2"), []string{})
}

func testScopeOnThePage(t *testing.T, b *browser) {
	recording := Fixture("node-inlined")
	b.open("--from", "checksum", "--time", "+0.1s,", recording)
	Equal(t, "the scope", b.texts("#scope"), []string{"Only a part is shown: --time +0.1s, --from checksum"})

	run := func(file string) string {
		p := newProfile()
		p.add(100, p.frame("JS:*work /p/"+file+":1:1", "", 0))
		return p.dir(t).Path("in.pb.gz")
	}
	before, after := run("old.js"), run("new.js")
	b.open("--diff-base", before, after)
	Contains(t, b.texts("#scope")[0], "Before: "+before, "After: "+after)
	b.press("3")
	Contains(t, strings.Join(b.texts("#table .function"), "\n"), "work (old.js)", "work (new.js)")
}

func testManyThreadsOnThePage(t *testing.T, b *browser) {
	const processes, helpers, code = 4, 12, 0x7f00_0000_0000
	recording, now := dumptest.NewRecording(), uint64(dumptest.Second)
	for pid := uint32(100); pid <= processes*100; pid += 100 {
		recording.Exec(now, pid, "worker")
		for range 100 {
			now += dumptest.Period
			recording.Sample(now, pid, code)
		}
		for helper := range uint32(helpers) {
			recording.Thread(now, pid, pid+1+helper, "helper", code)
		}
	}
	b.do(chromedp.EmulateViewport(1280, 800))
	defer b.do(chromedp.EmulateViewport(1400, 900))
	b.open(NewDir(t).Write("perf.data", recording.Bytes()))
	last, list := b.locate(".track", fmt.Sprint("worker ", processes*100)), b.locate("#tracks", "")
	Equal(t, "the last process is in view", last.Height > 0 && last.Y+last.Height <= list.Y+list.Height+1, true)
	b.click(".more", "12 more threads")
	Equal(t, "threads after a click", len(b.texts(".track:not([hidden])")), processes+helpers)
}

func testKeysAfterTheMouseOnThePage(t *testing.T, b *browser) {
	b.open(deepRecording(t))
	b.click("#views button", "Flame")
	b.press(kb.ArrowDown + kb.Enter)
	Equal(t, "selected after a click on a button", b.texts("#details h2"), []string{"descend"})

	b.press(strings.Repeat(kb.ArrowDown, 90) + kb.Enter)
	b.click("#reset", "")
	Equal(t, "the top row after Reset", b.locate(".box", "all:").Y, b.locate("#flame", "").Y)

	b.click("#from", "")
	b.drag(".lane", 0.01, 0.1)
	b.press("3")
	Equal(t, "the view after a drag", b.texts(`#views [aria-pressed="true"]`), []string{"Functions"})
}

func testSourceWithAGapOnThePage(t *testing.T, b *browser) {
	file := NewDir(t).Write("a.js", []byte("first(line);\n\n\nlast(line);"))
	p := newProfile()
	for _, line := range []int64{1, 4} {
		frame := p.frame("JS:* "+file+":1:1", file, 1)
		frame.Line[0].Line = line
		p.add(10, frame)
	}
	b.open(p.dir(t).Path("in.pb.gz"))
	b.click(".box", "(anonymous)")
	Contains(t, b.texts("#source")[0], "⋮")
	Between(t, "the width of the text", b.locate("#source td", "last(line)").Width, 200, 600)
}
