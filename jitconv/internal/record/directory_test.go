package record

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// listing returns the mode of each path below root.
func listing(t *testing.T, root string) map[string]fs.FileMode {
	modes := map[string]fs.FileMode{}
	Check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, _ error) error {
		info, err := os.Lstat(filepath.Join(root, name))
		Check(t, err)
		modes[name] = info.Mode()
		return nil
	}))
	return modes
}

// onlyRecording is the listing of a directory with a recording and no results.
var onlyRecording = map[string]fs.FileMode{".": fs.ModeDir | 0o700, manifestName: 0o600, Recording: 0o600}

func create(t *testing.T, d *Directory, name, content string) {
	file, err := d.Create(name)
	Check(t, err)
	_, err = file.WriteString(content)
	Check(t, err)
	Check(t, file.Close())
}

// start begins a run whose recording has the given content.
func start(t *testing.T, path string, replace bool, content string) *Directory {
	d, err := MakeDir(path, replace)
	Check(t, err)
	t.Cleanup(d.Close)
	create(t, d, Recording, content)
	return d
}

// kill releases the lock without a last update of the manifest.
func kill(d *Directory) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.isClosed = true
	d.manifest.file.Close()
}

// withRecording returns a directory in which "out" holds a finished run.
func withRecording(t *testing.T) Dir {
	dir := NewDir(t)
	d := start(t, dir.Path("out"), false, "earlier")
	create(t, d, "binaries/app", "code")
	d.reserve(symsDir)
	dir.Write("out/perf.jit.data.syms/7/jitted-node.so", []byte("names"))
	d.Close()
	return dir
}

func checkReplaced(t *testing.T, path string) {
	t.Helper()
	d := start(t, path, true, "new")
	Check(t, d.publish())
	d.Close()
	Equal(t, "files", listing(t, path), onlyRecording)
	Equal(t, "recording", string(ReadFile(t, filepath.Join(path, Recording))), "new")
}

func checkRefused(t *testing.T, path string, reasons ...string) {
	t.Helper()
	before := listing(t, path)
	_, err := MakeDir(path, true)
	Fails(t, err, reasons...)
	Equal(t, "files", listing(t, path), before)
}

func TestAFailedStartLeavesAllAsItWas(t *testing.T) {
	dir := withRecording(t)
	t.Chdir(dir.Path("."))
	Check(t, os.Mkdir("mine", 0o755))
	Check(t, os.Symlink("mine", "link"))
	before := listing(t, ".")
	for _, wish := range []string{"", "mine", "link", "link/", "new/er/out", "out"} {
		start(t, wish, wish == "out", "").Abandon()
		Equal(t, "files after -o "+wish, listing(t, "."), before)
	}
	checkReplaced(t, "out")
}

func TestOnlyOneOfManyRunsGetsADirectory(t *testing.T) {
	for round := range 30 {
		path, replace := NewDir(t).Path("out"), round%3 > 0
		if round%3 == 2 {
			path = withRecording(t).Path("out")
		}
		winners := make(chan *Directory, 4)
		var runs sync.WaitGroup
		for range cap(winners) {
			runs.Go(func() {
				if d, err := MakeDir(path, replace); err == nil {
					winners <- d
				}
			})
		}
		runs.Wait()
		Equal(t, "runs", len(winners), 1)
		checkRefused(t, path, "another jitconv record is using it")
		(<-winners).Close()
		checkReplaced(t, path)
	}
}

func TestForceRefusesWhatRecordHasNotMade(t *testing.T) {
	for _, name := range []string{
		"prod-db.dump", "pg.dump/toc.dat", "jit-7.dump", FlameGraph, Recording, "binaries/app", "binaries/mine",
		"perf.jit.data.syms/7/notes.txt", "perf.jit.data.syms/7/jitted-node.so",
	} {
		t.Run(name, func(t *testing.T) {
			dir := withRecording(t)
			dir.Write("out/"+name, []byte("the user's own"))
			checkRefused(t, dir.Path("out"), "is not known to have made", strings.TrimSuffix(name, "/toc.dat"))
		})
	}
	t.Run("other content of the same size", func(t *testing.T) {
		dir := withRecording(t)
		path := dir.Write("out/perf.data", []byte("EARLIER"))
		Check(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second/10)))
		checkRefused(t, dir.Path("out"), Recording)
	})
	t.Run("a file that came during the run", func(t *testing.T) {
		dir := NewDir(t)
		d := start(t, dir.Path("out"), false, "earlier")
		dir.Write("out/jit-7.dump", nil)
		Equal(t, "the name is free", d.reserve("jit-7.dump"), false)
		d.removeOwn(func(name string) bool { return name != Recording })
		d.Close()
		checkRefused(t, dir.Path("out"), "jit-7.dump")
	})
	t.Run("a directory from before the manifest", func(t *testing.T) {
		path := NewDir(t).Path("out")
		Check(t, os.CopyFS(path, os.DirFS(Fixture("released/0.3.0/jitconv.out"))))
		checkRefused(t, path, "is not known to have made")
	})
	for _, text := range []string{`{"version": 2}`, `{"vers`} {
		dir := withRecording(t)
		dir.Write("out/"+manifestName, []byte(text))
		checkRefused(t, dir.Path("out"), "damaged, or from a newer jitconv")
	}
}

func TestForceKeepsTheEarlierRecordingUntilThereIsANewOne(t *testing.T) {
	dir := withRecording(t)
	d := start(t, dir.Path("out"), true, "new")
	added := dir.Write("out/results.dump", nil)
	Fails(t, d.publish(), "results.dump", "the new recording is in "+d.Work)
	Equal(t, "recording", string(ReadFile(t, dir.Path("out/perf.data"))), "earlier")
	Check(t, os.Remove(added))
	Check(t, d.publish())
	Equal(t, "files", listing(t, dir.Path("out")), onlyRecording)
	Equal(t, "recording", string(ReadFile(t, dir.Path("out/perf.data"))), "new")
}

func TestForceAfterAKilledRun(t *testing.T) {
	for _, dir := range []Dir{NewDir(t), withRecording(t)} {
		kill(start(t, dir.Path("out"), true, "written after the last stamp"))
		checkReplaced(t, dir.Path("out"))
	}
	for _, age := range []time.Duration{time.Hour, -time.Minute} {
		dir := NewDir(t)
		kill(start(t, dir.Path("out"), false, "killed"))
		path := dir.Write("out/perf.data", []byte("the user's own"))
		Check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
		checkRefused(t, dir.Path("out"), Recording)
	}
}

func TestForceReplacesADirectoryWithAReleasedManifest(t *testing.T) {
	path := NewDir(t).Path("out")
	Check(t, os.CopyFS(path, os.DirFS(Fixture("released/0.4.0/manifest.out"))))
	checkRefused(t, path, Recording) // a copy has other times, and so counts as the user's
	var listed struct {
		Files map[string]struct{ Modified int64 }
	}
	Check(t, json.Unmarshal(ReadFile(t, filepath.Join(path, manifestName)), &listed))
	for name, file := range listed.Files {
		Check(t, os.Chtimes(filepath.Join(path, name), time.Time{}, time.Unix(0, file.Modified)))
	}
	Check(t, os.Chmod(filepath.Join(path, manifestName), 0o600))
	checkReplaced(t, path)
}
