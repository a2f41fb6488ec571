package record

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// withReleasedRecording returns a directory in which "out" is one that 0.2.0 has recorded.
func withReleasedRecording(t *testing.T) Dir {
	dir := NewDir(t)
	Check(t, os.CopyFS(dir.Path("out"), os.DirFS(Fixture("released/0.2.0/jitconv.out"))))
	return dir
}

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

func TestForceRefusesWhatRecordHasNotMade(t *testing.T) {
	text, othersRecording := []byte("mine"), ReadFile(t, Fixture("julia/perf.data"))
	othersELF := ReadFile(t, Fixture("released/timeline-v1.elf"))
	for name, content := range map[string][]byte{
		"prod-db.dump":                        text,
		"pg.dump/toc.dat":                     text,
		"jit-21468.dump/toc.dat":              text,
		"jit-1.dump":                          text,
		"perf-21467.before.map":               text,
		"flamegraph.html":                     text,
		"perf.pb.gz":                          text,
		"perf.data":                           othersRecording,
		"perf.jit.data":                       othersRecording,
		"perf.jit.data.syms/21467/notes.txt":  text,
		"perf.jit.data.syms/9/jitted-node.so": othersELF,
	} {
		t.Run(name, func(t *testing.T) {
			dir := withReleasedRecording(t)
			dir.Write("out/"+name, content)
			before := listing(t, dir.Path("out"))
			_, err := MakeDir(t.Context(), dir.Path("out"), true)
			Fails(t, err, "is not known to have made")
			Equal(t, "files", listing(t, dir.Path("out")), before)
		})
	}
}

func TestForceKeepsTheEarlierRecordingUntilThereIsANewOne(t *testing.T) {
	dir := withReleasedRecording(t)
	before := listing(t, dir.Path("out"))
	failed, err := MakeDir(t.Context(), dir.Path("out"), true)
	Check(t, err)
	failed.Abandon()
	Equal(t, "files after a failure", listing(t, dir.Path("out")), before)

	d, err := MakeDir(t.Context(), dir.Path("out"), true)
	Check(t, err)
	Check(t, os.WriteFile(filepath.Join(d.Work, Recording), []byte("new"), 0o600))
	added := dir.Write("out/results.dump", nil)
	Fails(t, d.Publish(t.Context()), "results.dump", "the new recording is in "+d.Work)
	Check(t, os.Remove(added))
	Check(t, d.Publish(t.Context()))
	Equal(t, "files", listing(t, dir.Path("out")), map[string]fs.FileMode{".": fs.ModeDir | 0o700, Recording: 0o600})
	Equal(t, "recording", string(ReadFile(t, dir.Path("out/perf.data"))), "new")
}
