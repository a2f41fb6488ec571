package native_test

import (
	"debug/elf"
	"os/exec"
	"runtime"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func addressesIn(t *testing.T, path string) map[string]uint64 {
	f, err := elf.Open(path)
	Check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	Check(t, err)
	addresses := map[string]uint64{}
	for _, s := range symbols {
		addresses[s.Name] = s.Value
	}
	return addresses
}

func TestAStrippedGoProgramKeepsItsNamesAndRoots(t *testing.T) {
	linkers := []string{"internal"}
	if _, err := exec.LookPath("gcc"); err == nil && runtime.GOOS+runtime.GOARCH == "linuxamd64" {
		linkers = append(linkers, "external")
	}
	for _, linker := range linkers {
		dir := NewDir(t)
		dir.Write("main.go", []byte("package main\n\nfunc main() { println() }\n"))
		for output, flags := range map[string]string{"whole": "-w", "stripped": "-s"} {
			build := dir.Command("go", "build", "-ldflags="+flags+" -linkmode="+linker, "-o", output, "main.go")
			build.Env = append(build.Environ(), "GOOS=linux", "GOARCH=amd64", "CGO_ENABLED=1")
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		}
		addresses, stripped := addressesIn(t, dir.Path("whole")), open(t, dir.Path("stripped"), nil)
		for _, name := range []string{"main.main", "runtime.mallocgc"} {
			Equal(t, linker, stripped.Name(addresses[name]+4), name)
		}
		Equal(t, "a goroutine's root", stripped.RuleAt(addresses["runtime.goexit.abi0"]+1, true).Outermost, true)
		Equal(t, "the system stack's root", stripped.RuleAt(addresses["runtime.systemstack.abi0"]+0x40, true).Switches, true)
	}
}

func TestAFunctionWithoutASizeIsUnwoundFromItsCode(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("assembles x86-64")
	}
	dir := NewDir(t)
	dir.Write("a.s", []byte(".type copy,@function\ncopy: push %rbx\nlabel: nop\n pop %rbx\n ret\n.type fill,@function\nfill: push %rbx\n nop\n pop %rbx\n ret\n"))
	dir.Run("gcc", "-shared", "-nostdlib", "-o", "a.so", "a.s")
	addresses, library := addressesIn(t, dir.Path("a.so")), open(t, dir.Path("a.so"), nil)
	Equal(t, "after a push", dumptest.DescribeRule(library.RuleAt(addresses["fill"]+1, false)), "r7+16 r3@-16 r16@-8")
	Equal(t, "a label is taken for no function's start", library.RuleAt(addresses["label"], false).Assumed, true)
}
