package perfcache_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestWhatIsAddedLiesWherePerfLooks(t *testing.T) {
	dir := NewDir(t)
	cache, id := perfcache.Cache(dir.Path("cache")), []byte{0xab, 0xcd, 0xef}
	Check(t, cache.Add(t.Context(), dir.Write("lib/a.so", []byte("content")), id))
	Equal(t, "path", cache.Path(id, perfcache.ELF), dir.Path("cache/.build-id/ab/cdef/elf"))
	Equal(t, "content", string(ReadFile(t, cache.Path(id, perfcache.ELF))), "content")
}

func TestPruneRemovesOnlyLoansWhoseOriginalsAreGone(t *testing.T) {
	dir := NewDir(t)
	cache := perfcache.Cache(dir.Path("cache"))
	// Each file holds its name, which is also its build id.
	holds := func(path string, id []byte) bool {
		content, _ := os.ReadFile(path)
		return bytes.Equal(content, id)
	}
	stays := map[string]bool{
		"present": true, "copied": true, "moved": true, "added": true, "removed": false, "replaced": false,
	}
	for name := range stays {
		path := dir.Write(name, []byte(name))
		if name == "added" {
			Check(t, cache.Add(t.Context(), path, []byte(name)))
		}
		Check(t, cache.Lend(t.Context(), path, []byte(name)))
	}
	Check(t, os.Rename(dir.Path("moved"), dir.Path("elsewhere")))
	for _, name := range []string{"copied", "added", "removed", "replaced"} {
		Check(t, os.Remove(dir.Path(name)))
	}
	dir.Write("copied", []byte("copied"))
	dir.Write("replaced", []byte("other content"))
	cache.Prune(holds)
	for name, want := range stays {
		Equal(t, name, holds(cache.Path([]byte(name), perfcache.ELF), []byte(name)), want)
	}
}

func TestPruneLeavesNoTraceOfALoan(t *testing.T) {
	dir := NewDir(t)
	cache, path := perfcache.Cache(dir.Path("cache")), dir.Write("out/a.so", nil)
	Check(t, cache.Lend(t.Context(), path, []byte{1, 2}))
	Check(t, os.Remove(path))
	cache.Prune(func(string, []byte) bool { return false })
	Equal(t, "entries", Entries(t, string(cache)), nil)
}
