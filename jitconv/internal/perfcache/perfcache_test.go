package perfcache_test

import (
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
