package record

import (
	"os"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestARecordingOutlivesItsDirectory(t *testing.T) {
	for name, c := range map[string]struct{ removed, added, keptIn string }{
		"the directory is removed": {removed: "a/out", keptIn: "a/out"},
		"its parent is removed":    {removed: "a", keptIn: DefaultDir},
		"the recording is removed": {removed: "a/out/perf.data", keptIn: DefaultDir},
		"the path is taken again":  {removed: "a/out", added: "a/out/perf.data", keptIn: DefaultDir},
		"a result's name is taken": {added: "a/out/flamegraph.html", keptIn: DefaultDir},
	} {
		t.Run(name, func(t *testing.T) {
			dir := NewDir(t)
			t.Chdir(dir.Path("."))
			d := start(t, "a/out", false, "samples")
			Check(t, os.RemoveAll(c.removed))
			if c.added != "" {
				dir.Write(c.added, []byte("mine"))
			}
			create(t, d, "jit-7.dump", "code")
			wasNeeded, err := d.rescue()
			Check(t, err)
			Equal(t, "rescued", wasNeeded, true)
			d.Close()
			Equal(t, "place", d.Path, c.keptIn)
			Equal(t, "recording", string(ReadFile(t, d.pathOf(Recording))), "samples")
			Equal(t, "dump", string(ReadFile(t, d.pathOf("jit-7.dump"))), "code")
			checkReplaced(t, c.keptIn)
			if c.added != "" {
				Equal(t, "the user's file", string(ReadFile(t, c.added)), "mine")
			}
		})
	}
}
