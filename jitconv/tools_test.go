package jitconv_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// checkWithTools has three readers look for faults in an ELF file.
func checkWithTools(t *testing.T, dir Dir, path string) {
	t.Helper()
	_, complaints := dir.Output("readelf", "-a", "--debug-dump", path)
	Equal(t, "readelf's complaints", complaints, "")
	Equal(t, "eu-elflint", dir.Run("eu-elflint", path), "No errors\n")
	verdict := dir.Run("llvm-dwarfdump", "--verify", path)
	if strings.Contains(verdict, "warning:") || !strings.HasSuffix(verdict, "No errors.\n") {
		t.Errorf("llvm-dwarfdump says:\n%.2000s", verdict)
	}
}

func TestToolsFindNoFault(t *testing.T) {
	inputs := []string{"captures/*/*.dump", "captures/*/*.map", "public/*/*.dump*", "public/*/*.map"}
	everywhere(t, "*/*.dump", inputs, func(t *testing.T, path string) {
		dir := NewDir(t)
		checkWithTools(t, dir, convertFile(t, dir, path, jitconv.ConvertOptions{}))
	})
	t.Run("inject", func(t *testing.T) {
		dir := NewDir(t)
		checkWithTools(t, dir, inject(t, dir, Fixture("julia/perf.data")).Processes[0].Written[0])
	})
}

// lineRows decodes the line records of a little-endian jitdump, and returns the
// function and position that each row gives to its address.
func lineRows(data []byte, bias uint64) map[uint64][2]string {
	le, want := binary.LittleEndian, map[uint64][2]string{}
	var rows []byte
	for rest := data[40:]; len(rest) > 0; rest = rest[le.Uint32(rest[4:]):] {
		switch record := rest[:le.Uint32(rest[4:])]; le.Uint32(record) {
		case 2:
			rows = record[32:]
		case 0:
			name, _, _ := strings.Cut(string(record[56:]), "\x00")
			for len(rows) > 16 {
				file, _, _ := strings.Cut(string(rows[16:]), "\x00")
				if addr, line := le.Uint64(rows)-bias, le.Uint32(rows[8:]); addr-le.Uint64(record[32:]) < le.Uint64(record[40:]) {
					if want[addr] = [2]string{name, fmt.Sprintf("%s:%d", filepath.Base(file), line)}; line == 0 {
						delete(want, addr) // each tool spells that in its own way
					}
				}
				rows = rows[17+len(file):]
			}
		}
	}
	return want
}

func TestSymbolizersGiveFunctionAndLine(t *testing.T) {
	check := func(t *testing.T, dump string, bias uint64) {
		dir, want := NewDir(t), lineRows(ReadFile(t, dump), bias)
		path := convertFile(t, dir, dump, jitconv.ConvertOptions{TableOptions: jitconv.TableOptions{PlainNames: true}})
		if len(want) < 50 {
			t.Fatalf("the dump has only %d rows", len(want))
		}
		var addrs []string
		for addr := range want {
			addrs = append(addrs, fmt.Sprintf("%#x", addr))
		}
		for _, tool := range [][]string{{"addr2line", "-f", "-e", path}, {"llvm-symbolizer", "--output-style=GNU", "-e", path}} {
			got, answers := map[uint64][2]string{}, lines(dir.Run(tool[0], append(tool[1:], addrs...)...))
			for i, addr := range addrs {
				got[number(t, addr, 0)] = [2]string{answers[2*i], filepath.Base(answers[2*i+1])}
			}
			Equal(t, tool[0], got, want)
		}
	}
	t.Run("Julia", func(t *testing.T) { check(t, Fixture("julia/jit-4626.dump"), 0x40) })
	t.Run("Java", func(t *testing.T) { check(t, Corpus(t, "captures/java17-jvmti/*.dump")[0], 0) })
}

func TestDisassembly(t *testing.T) {
	for _, c := range []struct {
		machine      elf.Machine
		code         string
		tool         []string
		instructions string
	}{
		{elf.EM_X86_64, "\x55\x0f\xaf\xc7\xc3", []string{"objdump", "--disassemble=square"}, "push imul ret"},
		{elf.EM_X86_64, "\x55\x0f\xaf\xc7\xc3", []string{"gdb", "-nx", "-batch", "-ex", "disassemble square"}, "push imul ret"},
		{elf.EM_AARCH64, "\x00\x7c\x00\x9b\xc0\x03\x5f\xd6", []string{"llvm-objdump", "--disassemble-symbols=square"}, "mul ret"},
		{elf.EM_RISCV, "\x33\x05\xa5\x02\x82\x80", []string{"llvm-objdump", "--disassemble-symbols=square"}, "mul ret"},
	} {
		t.Run(c.tool[0]+"/"+c.machine.String(), func(t *testing.T) {
			dir, d := NewDir(t), dumptest.NewJitdumpFor(1, c.machine, binary.LittleEndian)
			d.Load(1, 0x1000, 16, "far away")
			d.LoadCode(1, heap, uint64(len(c.code)), "square", []byte(c.code))
			path := convertFile(t, dir, dir.Write("jit-1.dump", d.Data), jitconv.ConvertOptions{})
			Contains(t, dir.Run(c.tool[0], append(c.tool[1:], path)...), strings.Fields(c.instructions)...)
		})
	}
}

func TestGoToolPprofNamesEveryAddress(t *testing.T) {
	everywhere(t, "ruby-yjit/*.map", []string{"captures/node/*.dump", "captures/java17-jvmti/*.dump"}, func(t *testing.T, input string) {
		dir := NewDir(t)
		path := convertFile(t, dir, input, jitconv.ConvertOptions{})
		symbols, err := openELF(t, path).Symbols()
		Check(t, err)
		var addrs []uint64
		for _, s := range symbols {
			addrs = append(addrs, s.Value, s.Value+s.Size-1)
		}
		raw := dir.Write("raw.pb.gz", encodeProfile(t, rawProfile(addrs...)))
		top := dir.Run("go", "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=local:demangle=none", path, raw)
		got, want := map[string]string{}, map[string]string{}
		for _, match := range regexp.MustCompile(`(?m)^ +(\d+) +\S+% +\S+% +\d+ +\S+%  (.*)$`).FindAllStringSubmatch(top, -1) {
			got[match[2]] = match[1]
		}
		for _, s := range symbols {
			want[s.Name] = "2"
		}
		Equal(t, "samples by name", got, want)
	})
}

func TestPerfShowsSourceLines(t *testing.T) {
	dir := NewDir(t)
	inject(t, dir, Fixture("julia/perf.data"))
	// perf dies of SIGPIPE when it asks addr2line about a library that is not here.
	Need(t, "perf", "addr2line")
	report := dir.Run("sh", "-c", `trap "" PIPE; HOME=$PWD perf report -i perf.jit.data --stdio -n --no-children -g none --dsos jitted-julia.so --sort srcline`)
	for line, samples := range map[string]string{"int.jl:302": "535", "int.jl:88": "73", "hot.jl:1": "13"} {
		if !regexp.MustCompile(`(?m) ` + samples + ` +` + line + ` *$`).MatchString(report) {
			t.Errorf("%s should have %s samples in:\n%s", line, samples, report)
		}
	}
}

func TestPerfAnnotates(t *testing.T) {
	dir := NewDir(t)
	inject(t, dir, Corpus(t, "captures/java17-jvmti/perf.data")[0])
	Need(t, "objdump")
	Contains(t, dir.Run("perf", "annotate", "-i", "perf.jit.data", "--stdio", "--dsos", "jitted-java.so"), "hotAlpha", "imul")
}

func TestElfutilsFindsRelativeSources(t *testing.T) {
	d, dir := dumptest.NewJitdump(7), NewDir(t)
	d.Lines(1, 0x1000, dumptest.Row{Addr: 0x1000, Line: 3, File: "./a.jl"})
	d.Load(1, 0x1000, 0x40, "f")
	path := convertFile(t, dir, dir.Write("jit-7.dump", d.Data), jitconv.ConvertOptions{})
	Equal(t, "our own reading", sourceAt(t, fromPath(path), 0x1000), []string{"./a.jl:3"})
	Equal(t, "addr2line", dir.Run("addr2line", "-e", path, "0x1000"), "./a.jl:3\n")
	Equal(t, "eu-addr2line", filepath.Clean(dir.Run("eu-addr2line", "-e", path, "0x1000")), "a.jl:3\n")
}

func TestThumbCodeIsMarked(t *testing.T) {
	d, dir := dumptest.NewJitdumpFor(7, elf.EM_ARM, binary.LittleEndian), NewDir(t)
	d.LoadCode(1, 0x1000, 4, "thumb", []byte{0x80, 0xb5, 0x80, 0xbd})
	d.LoadCode(1, 0x1004, 4, "a32", []byte{0x1e, 0xff, 0x2f, 0xe1})
	path := convertFile(t, dir, dir.Write("jit-7.dump", d.Data), jitconv.ConvertOptions{})
	Equal(t, "table", tableRows(t, tableOf(t, openDump(t, fromPath(path)))), []string{row(0x1000, 4, "thumb"), row(0x1004, 4, "a32")})
	Contains(t, dir.Run("llvm-objdump", "-d", "--triple=armv7", path), "push\t{r7, lr}", "bx\tlr")
}

// Readers that are built on elfutils, such as hotspot, find no names otherwise.
func TestImagesAreLoadedFromTheirStart(t *testing.T) {
	image := openELF(t, inject(t, NewDir(t), Fixture("julia/perf.data")).Processes[0].Written[0])
	Equal(t, "offset and address", []uint64{image.Progs[0].Off, image.Progs[0].Vaddr}, []uint64{0, 0})
}
