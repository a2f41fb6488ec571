package e2e

import (
	"regexp"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestLiveSummaryAgreesWithView(t *testing.T) {
	NeedRecording(t)
	Need(t, "node")
	dir, command := NewDir(t), Command(t)
	dir.Write("app.js", []byte(`function alloc() {
  const all = [];
  for (let i = 0; i < 2e5; i++) all.push({ i, text: "x" + i });
  return all;
}
const kept = [];
for (let round = 0; round < 8; round++) kept[round % 5] = alloc();`))
	_, summary := dir.Output(command, "record", "--wall", "--", "node", "app.js")
	top := dir.Run(command, "view", "--only-jit", "--nodecount", "0", "jitconv.out")
	find := func(text, pattern string) string {
		match := regexp.MustCompile(`(?m)` + pattern).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("%s matches nothing in:\n%s", pattern, text)
		}
		return match[1]
	}
	const ownShare = `^ *\S+ms +(\S+)% .*%  `
	Equal(t, "alloc", find(summary, `(\S+)%  JS:alloc\b.* app\.js:3$`), find(top, ownShare+`JS:alloc\b`))
	Equal(t, "the collector", find(summary, `(\S+)%  garbage collection$`), find(top, ownShare+`\[garbage collection\]`))
}
