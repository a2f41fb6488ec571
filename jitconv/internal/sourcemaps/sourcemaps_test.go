package sourcemaps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestTheSpecificationsTests(t *testing.T) {
	path := Corpus(t, "source-maps/source-map-spec-tests.json")[0]
	var suite struct {
		Tests []struct {
			Name, SourceMapFile string
			SourceMapIsValid    bool
			TestActions         []struct {
				ActionType, OriginalSource, MappedName                       string
				GeneratedLine, GeneratedColumn, OriginalLine, OriginalColumn int
				IntermediateMaps                                             []string
			}
		}
	}
	Check(t, json.Unmarshal(ReadFile(t, path), &suite))
	lookups := 0
	for _, test := range suite.Tests {
		decode := func(name string) (*Map, error) { return Decode(ReadFile(t, filepath.Join(path, "../resources", name))) }
		if _, err := decode(test.SourceMapFile); test.SourceMapIsValid && err != nil {
			t.Errorf("%s: %v", test.Name, err)
		}
		for _, a := range test.TestActions {
			if a.ActionType == "checkIgnoreList" {
				continue
			}
			source, name, line, column := "", "", a.GeneratedLine, a.GeneratedColumn
			for _, file := range append([]string{test.SourceMapFile}, a.IntermediateMaps...) {
				m, err := decode(file)
				Check(t, err)
				found, isMapped := m.at(line, column)
				source, name, line, column = "", "", int(found.originalLine), int(found.originalColumn)
				if isMapped {
					source = m.sources[found.source].url
				}
				if isMapped && found.name >= 0 {
					name = m.names[found.name]
				}
			}
			Equal(t, test.Name, fmt.Sprint(source, line, column, name), fmt.Sprint(a.OriginalSource, a.OriginalLine, a.OriginalColumn, a.MappedName))
			lookups++
		}
	}
	Equal(t, "there were lookups", lookups > 70, true)
}

// threeLines maps each of the first three lines to the one ten lines further down in a source.
func threeLines(source string) string {
	return `{"version":3,"sources":["` + source + `"],"mappings":"AAUA;AACA;AACA"}`
}

func TestOddButValidMaps(t *testing.T) {
	section := func(column int, content string) string {
		return fmt.Sprintf(`{"offset":{"line":0,"column":%d},"map":%s}`, column, content)
	}
	index := func(sections ...string) string {
		return `{"version":3,"sections":[` + strings.Join(sections, ",") + "]}"
	}
	const empty = `{"version":3,"sources":[],"mappings":""}`
	dir := NewDir(t)
	dir.Write("src/a.js", nil)
	for name, c := range map[string]struct{ sourceMap, want string }{
		"a guard":                  {")]}'\n" + threeLines("a.js"), "dist/a.js"},
		"two sections on one line": {index(section(0, threeLines("a.js")), section(4, threeLines("b.js"))), "dist/b.js"},
		"an empty section":         {index(section(0, empty), section(2, threeLines("b.js"))), "dist/b.js"},
		"one that ends another":    {index(section(0, threeLines("a.js")), section(2, empty)), ""},
		"an escaped path":          {threeLines("../src/%5Bid%5D %C3%A9.js"), "src/[id] é.js"},
		"a file URL":               {threeLines("file://" + dir.Path("my%20app.js")), "my app.js"},
		"webpack's":                {threeLines("webpack://@my/app/./src/a.js?abc"), "src/a.js"},
	} {
		s, err := newScript("", []byte(c.sourceMap), dir.Path("dist"))
		Check(t, err)
		Equal(t, name, strings.TrimPrefix(s.Position(1, 6).File, dir.Path("")+"/"), c.want)
	}
}

func TestLinesEndAsInJavaScript(t *testing.T) {
	Equal(t, "starts", NewLineStarts("😀\r\na\u2028b\rc\n"), LineStarts{0, 4, 6, 8, 10})
}

func TestScriptsAsTheyRan(t *testing.T) {
	const code = "a();\nb();\nc();\n"
	inline := "//# sourceMappingURL=data:application/json," + url.PathEscape(threeLines("app.ts")) + "\n"
	for name, c := range map[string]struct {
		location, text string
		files          map[string]string
		// want is the original of line 2, or "" if the script is left as it is.
		want string
	}{
		"transpiled in memory": {"app.ts", code + inline, nil, "app.ts:12"},
		"by Deno":              {"app.ts", code, map[string]string{"app.ts": "other", "deno/gen/file/DIR/app.ts.js": code + inline}, "app.ts:12"},
		"without a map":        {"app.ts", code, map[string]string{"app.ts": "type A = 1;\n" + code}, "app.ts:0"},
		"with types blanked":   {"app.ts", "a( );\nb();\n\n//# sourceURL=x", map[string]string{"app.ts": "a(T);\nb();\n"}, ""},
		"a bundle":             {"b.js", code + "//# sourceMappingURL=m", map[string]string{"b.js": code + "//# sourceMappingURL=m", "m": threeLines("app.ts")}, "app.ts:12"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, logs := NewDir(t), NewDir(t)
			t.Setenv("DENO_DIR", dir.Path("deno"))
			for file, content := range c.files {
				dir.Write(strings.Replace(file, "DIR", dir.Path(""), 1), []byte(content))
			}
			ran := &dump.Script{Location: dir.Path(c.location), Text: c.text, LogDir: logs.Path("")}
			secondLine := func(finder *Finder) string {
				s, _ := finder.Open(t.Context(), ran, nil)
				if s == nil {
					return ""
				}
				return fmt.Sprint(filepath.Base(s.Position(2, 1).File), ":", s.Position(2, 1).Line)
			}
			finder := NewFinder()
			Equal(t, "at the time", secondLine(finder), c.want)
			Equal(t, "its rows need mapping", finder.OpenRan(ran).Script().Mapped, c.want != "" && c.location == "app.ts")

			var kept bytes.Buffer
			Check(t, finder.Keep(&kept))
			logs.Write(KeptName, kept.Bytes())
			for file := range c.files {
				dir.Write(strings.Replace(file, "DIR", dir.Path(""), 1), []byte("rebuilt"))
			}
			Equal(t, "after a rebuild", secondLine(NewFinder()), c.want)
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(ReadFile(f, Fixture("typescript/bundle.js.map")))
	f.Add([]byte(`{"sections":[{"offset":{"line":1,"column":2},"map":` + threeLines("a.js") + `}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := newScript("function f(){}", data, "/")
		if err != nil {
			return
		}
		for _, entry := range s.m.segments {
			at := Position{Line: int(entry.line) + 1, Column: int(entry.column) + 1}
			if original := s.Function(Function{"f", at}); original.File != "" && original.Line < 1 {
				t.Errorf("%v is at %v", at, original)
			}
		}
	})
}

func TestAScriptIsPlacedAsInItsFile(t *testing.T) {
	Equal(t, "after a wrapper", Place("😀(=>{a\nb", 0, -6), "a\nb")
	Equal(t, "after a wrapper's lines", Place("x\r\ny\na\nb", -2, 0), "a\nb")
	Equal(t, "within a page", Place("a\nb", 2, 3), "\n\n   a\nb")
	Equal(t, "past its first line", Place("ab\nc", 0, -9), "\nc")
	Equal(t, "past its end", Place("a\nb", -5, 0), "")
}
