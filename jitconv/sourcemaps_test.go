package jitconv_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// bundled lists the functions of fixtures/typescript/bundle.js as Node 20 logs them with
// --perf-basic-prof, and where the TypeScript source declares them.
var bundled = []struct {
	name     string
	column   int
	original string
}{
	{"n", 37, "JS:Circle src/shapes.ts:5"},
	{"get area", 70, "JS:get area src/shapes.ts:6"},
	{"o", 152, "JS:sumOfSquares src/shapes.ts:13"},
	{"l", 217, "JS:countVowels src/main.ts:3"},
	{"s", 304, "JS:runEverything src/main.ts:9"},
}

// bundle returns the fixture's code without its link, and its map.
func bundle(t *testing.T) (code, sourceMap string) {
	code, _, _ = strings.Cut(string(ReadFile(t, Fixture("typescript/bundle.js"))), "//# sourceMappingURL")
	return code, string(ReadFile(t, Fixture("typescript/bundle.js.map")))
}

func linkTo(address string) string { return "//# sourceMappingURL=" + address + "\n" }

// sampleBundle gives each function of the bundle at a path or URL one sample.
func (s *scene) sampleBundle(script string) {
	for i, f := range bundled {
		addr := heap + 0x10*uint64(i)
		s.dump.Load(2*second, addr, 0x10, fmt.Sprintf("JS:*%s %s:1:%d", f.name, script, f.column))
		s.Sample(3*second, vm, addr)
	}
}

// mapped returns the name, file and line of each frame once source maps are applied. A frame without
// a line gives that of its function's declaration.
func (s *scene) mapped() (frames []string, warnings []jitconv.Warning) {
	p, report := makeProfile(s.t, fromPath(s.write()), jitconv.ProfileOptions{SourceMaps: true, MergeVersions: true})
	for _, l := range p.Location {
		line := l.Line[0]
		line.Line = cmp.Or(line.Line, line.Function.StartLine)
		frames = append(frames, fmt.Sprintf("%s %s:%d", line.Function.Name, strings.TrimPrefix(line.Function.Filename, s.dir.Path("")+"/"), line.Line))
	}
	return frames, report.Warnings
}

func TestSourceMapsGiveOriginalNames(t *testing.T) {
	code, sourceMap := bundle(t)
	var want []string
	for _, f := range bundled {
		want = append(want, f.original)
	}
	for name, c := range map[string]struct{ link, mapAt, scheme string }{
		"linked":            {link: linkTo("bundle.js.map"), mapAt: "bundle.js.map"},
		"escaped link":      {link: linkTo("my%20bundle.map"), mapAt: "my bundle.map"},
		"unescaped link":    {link: linkTo("100%.map"), mapAt: "100%.map"},
		"block comment":     {link: "/*# sourceMappingURL=bundle.js.map */\r\n", mapAt: "bundle.js.map"},
		"ECMAScript module": {link: linkTo("bundle.js.map"), mapAt: "bundle.js.map", scheme: "file://"},
		"hidden":            {mapAt: "bundle.js.map"},
		"old comment":       {link: "//@ sourceMappingURL=other.map\n", mapAt: "other.map"},
		"unpadded base64":   {link: linkTo("data:application/json;base64," + base64.RawStdEncoding.EncodeToString([]byte(sourceMap+strings.Repeat(" ", 4-len(sourceMap)%3))))},
		"inline base64":     {link: linkTo("data:application/json;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(sourceMap)))},
		"inline text":       {link: linkTo("data:application/json," + url.PathEscape(sourceMap))},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if c.mapAt != "" {
				s.dir.Write(c.mapAt, []byte(sourceMap))
			}
			s.sampleBundle(c.scheme + s.dir.Write("bundle.js", []byte(code+c.link)))
			frames, warnings := s.mapped()
			Equal(t, "frames", frames, want)
			Equal(t, "warnings", kinds(warnings), nil)
		})
	}
}

func TestSourceMapsGiveOriginalLines(t *testing.T) {
	s := newScene(t)
	Check(t, os.CopyFS(s.dir.Path("."), os.DirFS(Fixture("typescript"))))
	script := s.dir.Path("bundle.js")
	// The columns are those of "for" in o, and of the "return" of s, into which o is inlined.
	s.dump.Lines(2*second, heap, dumptest.Row{Addr: heap, File: script, Line: 1, Column: 164}, dumptest.Row{Addr: heap + 8, File: script, Line: 1, Column: 377})
	s.dump.Load(2*second, heap, 0x10, "JS:*s "+script+":1:304")
	s.Sample(3*second, vm, heap)
	s.Sample(4*second, vm, heap+8)
	frames, _ := s.mapped()
	Equal(t, "frames", frames, []string{"JS:runEverything src/shapes.ts:15", "JS:runEverything src/main.ts:14"})
}

func TestUnusableSourceMapsLeaveTheNames(t *testing.T) {
	code, sourceMap := bundle(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was fetched", r.URL)
		fmt.Fprint(w, sourceMap)
	}))
	defer server.Close()
	var want []string
	for _, f := range bundled {
		want = append(want, "JS:"+f.name+" bundle.js:1")
	}
	link := linkTo("linked.map")
	// In a script, DIR stands for the directory that holds the map.
	for name, c := range map[string]struct{ script, sourceMap, warning string }{
		"no link":           {code, sourceMap, ""},
		"link in a string":  {code + "x = `\n" + link + "`;\n", sourceMap, ""},
		"missing":           {code + linkTo("gone.map"), sourceMap, "gone.map"},
		"directory":         {code + linkTo("."), sourceMap, "no regular file"},
		"http":              {code + linkTo(server.URL+"/bundle.js.map"), sourceMap, "not a local file"},
		"no scheme":         {code + linkTo("//"+server.Listener.Addr().String()+"DIR/bundle.js.map"), sourceMap, "not a local file"},
		"script is newer":   {"var added=1;" + code + link, sourceMap, "does not fit"},
		"script is shorter": {"var a;\n" + link, sourceMap, "does not fit"},
		"map is shifted":    {code + link, strings.Replace(sourceMap, `"AACO,`, `"eACO,`, 1), "does not fit"},
		"map is a line off": {code + link, strings.Replace(sourceMap, `"AACO,`, `";AACO,`, 1), ""}, // which looks like a bundler's own code,
		"map is cut":        {code + link, sourceMap[:100], "keep their names"},
		"map lacks sources": {code + link, strings.Replace(sourceMap, `"src/shapes.ts", "src/main.ts"`, "", 1), ""},
		"empty section":     {code + link, `{"version":3,"sections":[{}]}`, "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.dir.Write("linked.map", []byte(c.sourceMap))
			s.sampleBundle(s.dir.Write("bundle.js", []byte(strings.Replace(c.script, "DIR", s.dir.Path(""), 1))))
			frames, warnings := s.mapped()
			Equal(t, "frames", frames, want)
			if c.warning == "" {
				Equal(t, "warnings", kinds(warnings), nil)
			} else {
				Contains(t, warningOf(t, warnings, "source-map").Message, c.warning)
			}
		})
	}
}

// tsc's maps have neither names nor the sources' text. For its default target, ES5, it
// also adds helpers and rewrites classes. The functions are as Node 20 logs them.
func TestSourceMapsOfTsc(t *testing.T) {
	for name, c := range map[string]struct{ logged, want []string }{
		"ES2020": {
			[]string{"Circle %s/shapes.js:8:16", "get area %s/shapes.js:11:13", "sumOfSquares %s/shapes.js:19:22"},
			[]string{"JS:Circle src/shapes.ts:5", "JS:get area src/shapes.ts:6", "JS:sumOfSquares src/shapes.ts:13"},
		},
		"ES5 class": {
			[]string{"Queue %s/tasks.js:38:19", "get %s/tasks.js:42:23"},
			[]string{"JS:Queue src/tasks.ts:2", "JS:get src/tasks.ts:3"},
		},
		"ES5 async function": {
			[]string{"drain %s/tasks.js:50:15", "__awaiter %s/tasks.js:1:54", "step %s/tasks.js:14:18", " %s/tasks.js:55:41"},
			[]string{"JS:drain src/tasks.ts:8", "JS:__awaiter out/tasks.js:1", "JS:step out/tasks.js:14", "JS:(anonymous) tasks:10:20 src/tasks.ts:10"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			Check(t, os.CopyFS(s.dir.Path("."), os.DirFS(Fixture("typescript"))))
			for i, name := range c.logged {
				addr := heap + 0x10*uint64(i)
				s.dump.Load(2*second, addr, 0x10, "JS:*"+fmt.Sprintf(name, s.dir.Path("out")))
				s.Sample(3*second, vm, addr)
			}
			frames, warnings := s.mapped()
			Equal(t, "frames", frames, c.want)
			Equal(t, "warnings", kinds(warnings), nil)
		})
	}
}

func TestStaleSourceMapOfTsc(t *testing.T) {
	s := newScene(t)
	Check(t, os.CopyFS(s.dir.Path("."), os.DirFS(Fixture("typescript"))))
	// The function that ran has since made way for drain.
	s.dump.Load(2*second, heap, 0x10, "JS:*flush "+s.dir.Path("out/tasks.js")+":50:15")
	s.Sample(3*second, vm, heap)
	frames, warnings := s.mapped()
	Equal(t, "frames", frames, []string{"JS:flush out/tasks.js:50"})
	Contains(t, warningOf(t, warnings, "source-map").Message, "does not fit")
}

func TestBundlersCodeBetweenSourcesKeepsItsPlace(t *testing.T) {
	s := newScene(t)
	// Lines 1 and 3 have entries for "function" and the name. Line 2 has none.
	s.dir.Write("b.map", []byte(`{"version":3,"sources":["a.ts"],"names":["first","last"],"mappings":"AAAA,SAASA;;AACT,SAASC"}`))
	script := s.dir.Write("b.js", []byte("function a(){}\nfunction helper(){}\nfunction b(){}\n"+linkTo("b.map")))
	for i, name := range []string{"JS:*a %s:1:11", "JS:*helper %s:2:16", "JS:*b %s:3:11"} {
		addr := heap + 0x10*uint64(i)
		s.dump.Load(2*second, addr, 0x10, fmt.Sprintf(name, script))
		s.Sample(3*second, vm, addr)
	}
	frames, _ := s.mapped()
	Equal(t, "frames", frames, []string{"JS:first a.ts:1", "JS:helper b.js:2", "JS:last a.ts:2"})
}
