package native_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfcache"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// writeLibrary writes an ELF file in which addresses equal offsets, and returns its build id.
func writeLibrary(t *testing.T, path string, functions ...elfwriter.Function) []byte {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	f, err := os.Create(path)
	Check(t, err)
	defer f.Close()
	result, err := elfwriter.Write(t.Context(), f, &elfwriter.File{
		Target: arch.Named("x86-64").Target, Layout: elfwriter.Image, Functions: elfwriter.Functions(functions),
	})
	Check(t, err)
	return result.BuildID
}

func open(t *testing.T, path string, id []byte) *native.Binary {
	all := native.NewBinaries()
	t.Cleanup(func() { all.Close() })
	return all.Open(t.Context(), path, id, 0)
}

func TestNamesEndWithTheirFunctions(t *testing.T) {
	path := NewDir(t).Path("a.so")
	id := writeLibrary(t, path, elfwriter.Function{Name: "f", Addr: 0x1000, Size: 0x10}, elfwriter.Function{Name: "g", Addr: 0x1020, Size: 0x10})
	b := open(t, path, id)
	for addr, want := range map[uint64]string{0xfff: "", 0x1000: "f", 0x100f: "f", 0x1010: "", 0x1020: "g"} {
		Equal(t, fmt.Sprintf("name at %#x", addr), b.Name(addr), want)
	}
}

func TestReplacedBinaryComesFromTheCacheOrNotAtAll(t *testing.T) {
	dir := NewDir(t)
	t.Setenv("PERF_BUILDID_DIR", dir.Path("cache"))
	id := writeLibrary(t, dir.Path("old.so"), elfwriter.Function{Name: "old", Addr: 0x1000, Size: 0x10})
	writeLibrary(t, dir.Path("a.so"), elfwriter.Function{Name: "new", Addr: 0x1000, Size: 0x10})
	Equal(t, "replaced", errors.Is(open(t, dir.Path("a.so"), id).Err, native.ErrMismatch), true)
	Equal(t, "missing", errors.Is(open(t, dir.Path("b.so"), id).Err, native.ErrNotFound), true)
	Check(t, perfcache.Default().Add(t.Context(), dir.Path("old.so"), id))
	Equal(t, "name", open(t, dir.Path("a.so"), id).Name(0x1000), "old")
}

func TestDemangle(t *testing.T) {
	for raw, want := range map[string]string{"_ZN2ns3addEii": "ns::add", "_ZN2ns3addEii@@V1": "ns::add@@V1", "main": "main"} {
		Equal(t, raw, native.Demangle(raw), want)
	}
}
