package jitconv_test

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// layers reads the order of the packages from the manual's table of them.
func layers(t *testing.T) map[string]int {
	_, section, _ := strings.Cut(string(ReadFile(t, Root("docs/architecture.md"))), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	layer := map[string]int{}
	for i, row := range regexp.MustCompile(`(?m)^\| (.*?) \|`).FindAllStringSubmatch(section, -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(row[1], -1) {
			layer[name[1]] = i
		}
	}
	return layer
}

func TestImportsRunOnlyDownTheManualsTable(t *testing.T) {
	const module = "github.com/jitconv/jitconv/"
	short := func(path string) string {
		return strings.TrimPrefix(strings.TrimPrefix(path, module), "jitconv/internal/")
	}
	list := NewDir(t).Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Dir = Root()
	listing, err := list.Output()
	Check(t, err)
	layer := layers(t)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		importer := short(paths[0])
		if strings.HasPrefix(importer, "testing/") {
			continue
		}
		if layer[importer] == 0 {
			t.Errorf("docs/architecture.md lacks %s", importer)
		}
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, module) && layer[short(path)] <= layer[importer] {
				t.Errorf("%s imports %s, which is not below it", importer, short(path))
			}
			if path == "os/exec" && importer != "jitconv/cli" && !strings.HasPrefix(importer, "record/") {
				t.Errorf("%s may run no other program", importer)
			}
		}
	}
}
