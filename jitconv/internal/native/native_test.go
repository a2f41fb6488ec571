package native_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/jitconv/jitconv/elfwriter"
	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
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
	all := native.NewBinaries("", native.Kernel{})
	t.Cleanup(func() { all.Close() })
	return all.Open(t.Context(), native.File{Path: path, BuildID: string(id)}, 0)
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
	Check(t, perfcache.Defaults()[0].Add(t.Context(), dir.Path("old.so"), id))
	Equal(t, "name", open(t, dir.Path("a.so"), id).Name(0x1000), "old")
}

func TestDemangle(t *testing.T) {
	for raw, want := range map[string]string{"_ZN2ns3addEii": "ns::add", "_ZN2ns3addEii@@V1": "ns::add@@V1", "main": "main"} {
		Equal(t, raw, native.Demangle(raw), want)
	}
}

func TestAnotherFileAtThePathIsNotTrusted(t *testing.T) {
	dir := NewDir(t)
	writeLibrary(t, dir.Path("root/a.so"), elfwriter.Function{Name: "f", Addr: 0x1000, Size: 0x10})
	info, err := os.Stat(dir.Path("root/a.so"))
	Check(t, err)
	inode, all := files.IDOf(info).Inode, native.NewBinaries("", native.Kernel{})
	Check(t, all.Open(t.Context(), native.File{Path: dir.Path("root/a.so"), Inode: inode}, 0).Err)
	Fails(t, all.Open(t.Context(), native.File{Path: dir.Path("root/a.so"), Inode: inode + 1}, 0).Err, "container")
	copied := native.NewBinaries(dir.Path("root"), native.Kernel{}).Open(t.Context(), native.File{Path: "/a.so", Inode: inode + 1}, 0)
	Equal(t, "name under --symfs", copied.Name(0x1000), "f")
}

const program = `#include <stdlib.h>
#include <string.h>
static inline __attribute__((always_inline)) int inner(char *s) {
	return puts(s) + 1;
}
static __attribute__((noinline)) int hidden(char *s) { return inner(s) * 2; }
int main(int n, char **v) { void (*volatile f)(void *) = free; free(strdup(v[0])); return hidden(v[0]) + !f; }
`

func compile(t *testing.T, flags ...string) Dir {
	dir := NewDir(t)
	dir.Run("gcc", append(flags, "-w", "-O1", "-g", "-fno-builtin", "-o", "a", dir.Write("a.c", []byte(program)))...)
	return dir
}

func hexNumber(t *testing.T, text string) uint64 {
	n, err := strconv.ParseUint(text, 16, 64)
	Check(t, err)
	return n
}

func TestStubsAreNamedAsByObjdump(t *testing.T) {
	for _, flag := range []string{"-Wl,-z,lazy", "-Wl,-z,ibtplt"} {
		dir := compile(t, flag)
		stubs := regexp.MustCompile(`(?m)^(\w+) <(\w+@plt)>:`).FindAllStringSubmatch(dir.Run("objdump", "-d", "a"), -1)
		if len(stubs) < 3 {
			t.Fatalf("objdump shows only %q", stubs)
		}
		for _, stub := range stubs {
			Equal(t, flag, open(t, dir.Path("a"), nil).Name(hexNumber(t, stub[1])+4), stub[2])
		}
	}
}

func TestMiniDebugInfo(t *testing.T) {
	dir := compile(t)
	addr := hexNumber(t, regexp.MustCompile(`(\w+) t hidden`).FindStringSubmatch(dir.Run("nm", "a"))[1])
	dir.Run("objcopy", "--only-keep-debug", "a", "mini")
	dir.Run("xz", "mini")
	dir.Run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "a")
	Equal(t, "name", open(t, dir.Path("a"), nil).Name(addr), "hidden")
}

func TestInlinedLines(t *testing.T) {
	dir := compile(t)
	call := regexp.MustCompile(`(\w+):.*<puts@plt>\n`).FindStringSubmatch(dir.Run("objdump", "-d", "--disassemble=hidden", "a"))
	Equal(t, "lines", open(t, dir.Path("a"), nil).Lines(hexNumber(t, call[1])), []native.Line{
		{Function: "inner", File: dir.Path("a.c"), Line: 4, Start: 3}, {Function: "hidden", File: dir.Path("a.c"), Line: 6, Start: 6},
	})
}

func TestWholeFunction(t *testing.T) {
	for raw, want := range map[string]string{
		"parse.cold": "parse", "parse.constprop.0.isra.0": "parse", "parse.part.3.cold": "parse",
		"main.coldStart": "main.coldStart", "upload.part.Size": "upload.part.Size",
	} {
		Equal(t, raw, native.WholeFunction(raw), want)
	}
}
