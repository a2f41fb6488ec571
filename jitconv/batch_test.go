package jitconv_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func statuses(conversions []*jitconv.Conversion) map[jitconv.Status]int {
	counts := map[jitconv.Status]int{}
	for _, c := range conversions {
		counts[c.Status]++
	}
	return counts
}

func TestAThousandMixedFiles(t *testing.T) {
	dir := NewDir(t)
	outputs := map[string]string{} // from a path to its one symbol
	for i := range 1000 {
		name, j, o := fmt.Sprint("f", i), dumptest.NewJitdump(1), dumptest.NewOProfile()
		j.Load(1, 0x1000, 8, name)
		o.Load(1, 0x1000, 8, name)
		file := []string{"jit-1.dump", "1.dump", "perf-1.map"}[i%3]
		data, place := [][]byte{j.Data, o.Data, []byte("1000 8 " + name)}[i%3], fmt.Sprintf("%d/%d/", i/30, i/3)
		if i%200 == 7 {
			data = data[:3]
		} else {
			outputs[dir.Path("out/"+place+file[:len(file)-len(filepath.Ext(file))]+".elf")] = name
		}
		dir.Write("in/"+place+file, data)
	}
	Check(t, errors.Join(syscall.Mkfifo(dir.Path("in/fifo.dump"), 0o600), os.Symlink(".", dir.Path("in/loop")),
		os.Symlink("self.dump", dir.Path("in/self.dump")), os.Symlink("/dev/zero", dir.Path("in/device.dump"))))

	run := func(options jitconv.BatchOptions) map[jitconv.Status]int {
		calls := 0
		options.OutputDir, options.OnDone = dir.Path("out"), func(*jitconv.Conversion, int) { calls++ }
		conversions, err := jitconv.ConvertAll(t.Context(), []string{dir.Path("in")}, options)
		Check(t, err)
		Equal(t, "calls", calls, 1003)
		return statuses(conversions)
	}
	type tally = map[jitconv.Status]int
	Equal(t, "first run", run(jitconv.BatchOptions{}), tally{"converted": 995, "failed": 5, "skipped": 3})
	written := map[string]fs.FileInfo{}
	for path, name := range outputs {
		Equal(t, path, elfNames(t, parseELF(t, ReadFile(t, path))), []string{name})
		written[path] = stat(t, path)
	}
	Equal(t, "second run", run(jitconv.BatchOptions{Jobs: 1}), tally{"up-to-date": 995, "failed": 5, "skipped": 3})
	for path, before := range written {
		if now := stat(t, path); !os.SameFile(before, now) || !before.ModTime().Equal(now.ModTime()) {
			t.Fatalf("%s was rewritten", path)
		}
	}

	// The size and the time stay, and only the content tells.
	changed := dir.Path("in/0/0/perf-1.map")
	modified := stat(t, changed).ModTime()
	Check(t, errors.Join(os.WriteFile(changed, []byte("1000 8 g2"), 0), os.Chtimes(changed, modified, modified)))
	Equal(t, "after a change", run(jitconv.BatchOptions{})["converted"], 1)
	plain := jitconv.ConvertOptions{TableOptions: jitconv.TableOptions{PlainNames: true}}
	Equal(t, "with other options", run(jitconv.BatchOptions{ConvertOptions: plain})["converted"], 995)
}
