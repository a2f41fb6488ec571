package cli_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// hostile holds names that could break a format, and how each must be shown.
var hostile = map[string]string{
	`</script><script>document['title']='hacked'</script>`: `</script><script>document['title']='hacked'</script>`,
	`<!--<script><b id="planted">`:                         `<!--<script><b id="planted">`,
	`say "hi"]; planted [label="x`:                         `say "hi"]; planted [label="x`,
	`back\Nslash\`:                                         `back\Nslash\`,
	`a &lt; b`:                                             `a &lt; b`,
	"not\uFFFEXML":                                         `not\ufffeXML`,
	"two\nlines":                                           `two\nlines`,
	"\x1b[31mred\xff\u202e":                                `\x1b[31mred\xff\u202e`,
}

// A testProfile is another tool's profile in the making.
type testProfile struct{ *pprof.Profile }

func newProfile() testProfile {
	return testProfile{&pprof.Profile{SampleType: []*pprof.ValueType{{Type: "samples", Unit: "count"}}}}
}

func (p testProfile) frame(name, file string, startLine int64) *pprof.Location {
	id := uint64(len(p.Location) + 1)
	f := &pprof.Function{ID: id, Name: name, Filename: file, StartLine: startLine}
	l := &pprof.Location{ID: id, Line: []pprof.Line{{Function: f}}}
	p.Function, p.Location = append(p.Function, f), append(p.Location, l)
	return l
}

func (p testProfile) add(count int64, stack ...*pprof.Location) {
	p.Sample = append(p.Sample, &pprof.Sample{Location: stack, Value: []int64{count}})
}

// dir returns a directory that holds the profile as in.pb.gz.
func (p testProfile) dir(t *testing.T) Dir {
	var b bytes.Buffer
	Check(t, p.Write(&b))
	dir := NewDir(t)
	dir.Write("in.pb.gz", b.Bytes())
	return dir
}

// hostileProfile has one sample in each hostile name, and such text in its legend too.
func hostileProfile(t *testing.T) Dir {
	p := newProfile()
	for _, name := range slices.Sorted(maps.Keys(hostile)) {
		p.add(1, p.frame(name, name, 1))
		p.Comments = append(p.Comments, name)
	}
	p.Mapping = []*pprof.Mapping{{ID: 1, File: "/gone/<b id=\"planted\">\x1b[31m\\", BuildID: "\"\x1b[31m\n"}}
	return p.dir(t)
}

func onceEach() map[string]int {
	counts := map[string]int{}
	for _, shown := range hostile {
		counts[shown] = 1
	}
	return counts
}

func checkNoMarkup(t *testing.T, output string) {
	t.Helper()
	for _, raw := range []string{"\x1b", "\u202e", "<script>document[", `<b id="planted">`} {
		if strings.Contains(output, raw) {
			t.Errorf("the output holds %q as it is", raw)
		}
	}
}

// topCounts reads the samples of each function from the format top.
func topCounts(t *testing.T, top string) map[string]int {
	counts := map[string]int{}
	for _, row := range regexp.MustCompile(`(?m)^ *(\d+) +\S+% +\S+% +\d+ +\S+%  (.*)$`).FindAllStringSubmatch(top, -1) {
		var count int
		_, err := fmt.Sscan(row[1], &count)
		Check(t, err)
		counts[row[2]] += count
	}
	return counts
}

// pageData is a part of what a page holds.
type pageData struct {
	Functions []struct{ Name string }
	Files     []struct{ Lines map[int]string }
	Sites     []struct{ Function int }
	Nodes     struct{ Length int }
	Tracks    []struct{ Length int }
}

// unpack returns the content of one of a page's elements.
func unpack(t *testing.T, page, id string) *bufio.Reader {
	t.Helper()
	_, packed, _ := strings.Cut(page, `id="`+id+`">`)
	packed, _, _ = strings.Cut(packed, "<")
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	Check(t, err)
	return bufio.NewReader(unpacked)
}

func unpackPage(t *testing.T, page string) (data pageData) {
	t.Helper()
	Check(t, json.NewDecoder(unpack(t, page, "profile")).Decode(&data))
	return data
}

// flameCounts reads the samples of each function from the data in a page.
func flameCounts(t *testing.T, page string) map[string]int {
	t.Helper()
	data, numbers, counts := unpackPage(t, page), unpack(t, page, "columns"), map[string]int{}
	columns := func(count, length int) [][]int {
		all := make([][]int, count)
		for i := range count * length {
			number, err := binary.ReadVarint(numbers)
			Check(t, err)
			all[i/length] = append(all[i/length], int(number))
		}
		return all
	}
	sites := columns(4, data.Nodes.Length)[1]
	for _, track := range data.Tracks {
		samples := columns(4, track.Length)
		for i, node := range samples[0] {
			counts[data.Functions[data.Sites[sites[node]].Function].Name] += samples[1][i]
		}
	}
	return counts
}

// sourceIn returns the lines of source that a page holds.
func sourceIn(t *testing.T, page string) (lines []string) {
	t.Helper()
	for _, file := range unpackPage(t, page).Files {
		for _, number := range slices.Sorted(maps.Keys(file.Lines)) {
			lines = append(lines, file.Lines[number])
		}
	}
	return lines
}

func TestViewTopWithHostileNames(t *testing.T) {
	top := hostileProfile(t).Run("jitconv", "view", "--format", "top", "in.pb.gz")
	Equal(t, "samples", topCounts(t, top), onceEach())
	Equal(t, "escape codes", strings.Count(top, "\x1b"), 0)
}

func TestViewHTMLWithHostileNames(t *testing.T) {
	page := hostileProfile(t).Run("jitconv", "view", "--format", "html", "-o", "-", "in.pb.gz")
	Equal(t, "samples", flameCounts(t, page), onceEach())
	checkNoMarkup(t, page)
	Equal(t, "links to other pages or files", regexp.MustCompile(`\b(href|src)="[^?#"][^"]*`).FindAllString(page, -1), nil)
}

func TestViewDotWithHostileNames(t *testing.T) {
	graph := hostileProfile(t).Run("jitconv", "view", "--format", "dot", "in.pb.gz")
	Contains(t, graph, `label="say \"hi\"]; planted [label=\"x\n`, `label="back\\Nslash\\\n`, `label="two\\nlines\n`, `label="a &amp;lt; b\n`)
	syntax := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(graph, "")
	Equal(t, "text outside strings", regexp.MustCompile(`planted|script|["\\]`).FindAllString(syntax, -1), nil)
	Equal(t, "escape codes", strings.Count(graph, "\x1b"), 0)
}

func TestViewDotInGraphviz(t *testing.T) {
	dir := hostileProfile(t)
	dir.Run("jitconv", "view", "-o", "calls.dot", "in.pb.gz")
	svg, complaints := dir.Output("dot", "-Tsvg", "calls.dot")
	Equal(t, "complaints", complaints, "")
	var drawing struct {
		Parts []struct {
			ID    string   `xml:"id,attr"`
			Lines []string `xml:"g>a>text"`
		} `xml:"g>g"`
	}
	Check(t, xml.Unmarshal([]byte(svg), &drawing))
	labels := map[string]int{}
	for _, part := range drawing.Parts {
		if len(part.Lines) == 2 { // a name and its share; the legend has more
			labels[part.Lines[0]]++
		}
	}
	Equal(t, "labels", labels, onceEach())
}

func TestViewDotFitsAScreen(t *testing.T) {
	p := newProfile()
	for i := range 100 {
		p.add(1, p.frame(fmt.Sprint("f", i), "", 0))
	}
	graph := p.dir(t).Run("jitconv", "view", "--format", "dot", "in.pb.gz")
	Equal(t, "nodes", len(regexp.MustCompile(`(?m)^\s*N\d+ \[`).FindAllString(graph, -1)), 40)
	Contains(t, graph, "top 40 nodes out of 100")
}

func TestViewKeepsNamesakesApart(t *testing.T) {
	p := newProfile()
	p.add(1, p.frame("parse", "/p/json.js", 3))
	p.add(2, p.frame("parse", "/p/yaml/index.js", 3))
	p.add(3, p.frame("init", "/p/a/util.js", 3))
	p.add(4, p.frame("init", "/p/b/util.js", 3))
	p.add(5, p.frame("load", "/p/x.js", 3))
	p.add(6, p.frame("load", "/p/x.mjs", 3))
	p.add(7, p.frame("alone", "/p/x.js", 9))
	top := p.dir(t).Run("jitconv", "view", "--format", "top", "in.pb.gz")
	Equal(t, "samples", topCounts(t, top), map[string]int{
		"parse (json)": 1, "parse (yaml)": 2, "init (a/util)": 3, "init (b/util)": 4, "load (/p/x.js)": 5, "load (/p/x.mjs)": 6, "alone": 7,
	})
}

func TestViewCountsInlinedLinesForTheirNamesake(t *testing.T) {
	const pid, heap, second = 70001, 0x7f00_0000_0000, dumptest.Second
	dump, recording, dir := dumptest.NewJitdump(pid), dumptest.NewRecording(), NewDir(t)
	recording.Exec(second, pid, "node")
	recording.Map(second, pid, heap, 1<<20, "//anon")
	recording.Map(second, pid, 0x9000, 0x1000, "/gone/jit-70001.dump")
	// Each function has a line of its own, one from higher in its file, and one from another.
	for i, file := range []string{"/p/json.js", "/p/yaml.js"} {
		addr := heap + 0x100*uint64(i)
		rows := []dumptest.Row{{Addr: addr, File: file, Line: 10}, {Addr: addr + 8, File: file, Line: 2}, {Addr: addr + 16, File: "/p/util.js", Line: 5}}
		dump.Lines(2*second, addr, rows...)
		dump.Load(2*second, addr, 0x20, "JS:*parse "+file+":10:15")
		for _, row := range rows {
			recording.Sample(3*second, pid, row.Addr)
		}
	}
	dir.Write("jit-70001.dump", dump.Data)
	dir.Write("perf.data", recording.Bytes())
	Equal(t, "nanoseconds", flameCounts(t, dir.Run("jitconv", "view", "--format", "html", "-o", "-")),
		map[string]int{"JS:parse (json)": 3 * dumptest.Period, "JS:parse (yaml)": 3 * dumptest.Period})
}

func TestViewNamesBareFramesForTheirFile(t *testing.T) {
	p := newProfile()
	p.Mapping = []*pprof.Mapping{{ID: 1, Limit: 0x1000, File: "/gone/libx.so"}}
	noLine, noName := p.frame("", "", 0), p.frame("", "", 0)
	noLine.Mapping, noName.Mapping, noLine.Line = p.Mapping[0], p.Mapping[0], nil
	p.add(1, noLine)
	p.add(2, noName)
	Equal(t, "samples", topCounts(t, p.dir(t).Run("jitconv", "view", "--format", "top", "in.pb.gz")), map[string]int{"[libx.so]": 3})
}

func TestThePageHoldsOnlyTheSourceOfSampledFunctions(t *testing.T) {
	dir := NewDir(t)
	source := dir.Write("app.js", []byte("const secret = 1;\nfunction hot() {\n\treturn 2;\n}\nfunction cold() {}\n"))
	Check(t, os.Chmod(source, 0o600))
	p := newProfile()
	p.add(1, p.frame("hot", source, 2))
	in := p.dir(t).Path("in.pb.gz")
	Check(t, os.Chmod(in, 0o644))
	dir.Run("jitconv", "view", "-o", "with.html", in)
	dir.Run("jitconv", "view", "-o", "without.html", "--no-source", in)
	Equal(t, "source", sourceIn(t, string(ReadFile(t, dir.Path("with.html")))), []string{"function hot() {", "    return 2;", "}"})
	Equal(t, "source after --no-source", sourceIn(t, string(ReadFile(t, dir.Path("without.html")))), nil)
	info, err := os.Stat(dir.Path("with.html"))
	Check(t, err)
	Equal(t, "mode of a page with private source", info.Mode().Perm(), 0o600)
}

func TestViewMatchesFunctionsThatHaveMoved(t *testing.T) {
	run := func(dir string, shift, parse, first, second int64) string {
		p := newProfile()
		add := func(count int64, name string, line int64) {
			location := p.frame(fmt.Sprintf("JS:*%s %s/app.js:%d:5", name, dir, line+shift), "", 0)
			location.Mapping = p.Mapping[0]
			p.add(count, location)
		}
		p.Mapping = []*pprof.Mapping{{ID: 1, File: "[jit]", HasFunctions: true}}
		add(parse, "parse", 10)
		add(first, "", 20)
		add(second, "", 30)
		return p.dir(t).Path("in.pb.gz")
	}
	before, after := run("/old", 0, 1000, 400, 100), run("/new", 10, 1020, 100, 600)
	top := NewDir(t).Run("jitconv", "view", "--format", "top", "--diff-base", before, after)
	Equal(t, "rows", strings.Split(regexp.MustCompile(` +`).ReplaceAllString(top, " "), "\n")[3:], []string{
		" +500 100 600 +500 JS:(anonymous) app:40:5", " -300 400 100 -300 JS:(anonymous) app:30:5", " ~+20 1000 1020 ~+20 JS:parse", "",
	})
}

func TestAProfileWithoutSampleTypesIsRefused(t *testing.T) {
	dir := testProfile{new(pprof.Profile)}.dir(t)
	for _, command := range []string{
		"view -o out.html", "view --format firefox", "view --format top --diff-base in.pb.gz", "pprof -o out.folded",
	} {
		output, _ := dir.Command("jitconv", append(strings.Fields(command), "in.pb.gz")...).CombinedOutput()
		Contains(t, string(output), "in.pb.gz: the profile has no sample types")
	}
}
