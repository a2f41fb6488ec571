package jitconv_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"debug/elf"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A section is one of a made-up ELF file.
type section struct {
	name  string
	flags elf.SectionFlag
	data  []byte
}

const libraryAddress = 0x40_0000

// elfWith returns a library that is loaded whole. If the last section has no name, it stands for the one with the names.
func elfWith(sections ...section) []byte {
	const headersSize = 64 + 56
	var content, names []byte
	for _, s := range sections {
		names = append(append(names, 0), s.name...)
	}
	names = append(names, 0)
	if sections[len(sections)-1].name != "" {
		sections = append(sections, section{data: names})
	}
	headers := []elf.Section64{{}}
	for _, s := range sections {
		headers = append(headers, elf.Section64{
			Name: uint32(bytes.Index(names, []byte(s.name))), Type: uint32(elf.SHT_PROGBITS), Flags: uint64(s.flags),
			Off: uint64(headersSize + len(content)), Size: uint64(len(s.data)),
		})
		content = append(content, s.data...)
	}
	headers[len(sections)].Type = uint32(elf.SHT_STRTAB)
	var file bytes.Buffer
	binary.Write(&file, binary.LittleEndian, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: 1,
		Phoff: 64, Phentsize: 56, Phnum: 1, Shoff: uint64(headersSize + len(content)), Shentsize: 64,
		Shnum: uint16(len(headers)), Shstrndx: uint16(len(sections)),
	})
	binary.Write(&file, binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_X), Filesz: 0x1000, Memsz: 0x1000})
	file.Write(content)
	binary.Write(&file, binary.LittleEndian, headers)
	return file.Bytes()
}

const bombSize = 400 << 20

// zlibBomb returns a stream of that many zeros.
func zlibBomb() []byte {
	var stream bytes.Buffer
	w, _ := zlib.NewWriterLevel(&stream, zlib.BestSpeed) // a valid level
	for chunk, left := make([]byte, 1<<20), bombSize; left > 0; left -= len(chunk) {
		w.Write(chunk)
	}
	w.Close()
	return stream.Bytes()
}

// xzWithHugeDictionary returns the start of a stream whose first block asks for 4 GiB.
func xzWithHugeDictionary() []byte {
	withSum := func(b ...byte) []byte { return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b)) }
	return slices.Concat([]byte("\xfd7zXZ\x00"), withSum(0, 1), withSum(2, 0, 0x21, 1, 40, 0, 0, 0), make([]byte, 64))
}

// overlappingGoNames returns a .gopclntab in which each function's name is an end of one long text.
func overlappingGoNames() []byte {
	const functions, nameSize, headerSize = 20_000, 200_000, 72
	order := binary.LittleEndian
	table := []byte{0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8}
	for _, word := range []uint64{functions, 0, 0, headerSize, headerSize, headerSize, headerSize, headerSize + nameSize + 1} {
		table = order.AppendUint64(table, word)
	}
	table = append(table, strings.Repeat("n", nameSize)+"\x00"...)
	for i := range uint32(functions + 1) {
		table = order.AppendUint32(order.AppendUint32(table, i), 8*(functions+1+i))
	}
	for i := range uint32(functions + 8) {
		table = order.AppendUint32(order.AppendUint32(table, i), i%functions)
	}
	return table
}

// runCapped runs jitconv with 300 MB for its data, and returns its messages.
func runCapped(t *testing.T, dir Dir, command string, args ...string) string {
	t.Helper()
	_, said := dir.Output("sh", append([]string{"-c", `ulimit -d 300000 && exec "$@"`, "sh", command}, args...)...)
	return said
}

func TestNoSizeInABinaryDecidesAnAllocation(t *testing.T) {
	NeedOwnMachine(t, "its memory would count against the cap")
	t.Parallel()
	command, stream := Command(t), zlibBomb()
	compressed, _ := binary.Append(nil, binary.LittleEndian, elf.Chdr64{Type: uint32(elf.COMPRESS_ZLIB), Size: bombSize, Addralign: 1})
	compressed = append(compressed, stream...)
	oldStyle := slices.Concat(binary.BigEndian.AppendUint64([]byte("ZLIB"), bombSize), stream)
	longNames := slices.Repeat([]section{{name: "n"}}, 20_000)
	for want, library := range map[string][]byte{
		".gnu_debugdata would take":        elfWith(section{".gnu_debugdata", 0, xzWithHugeDictionary()}),
		"its debug information would take": elfWith(section{".debug_info", elf.SHF_COMPRESSED, compressed}),
		"debug information would":          elfWith(section{".zdebug_line", 0, oldStyle}),
		".debug_frame would take":          elfWith(section{".debug_frame", elf.SHF_COMPRESSED, compressed}),
		".gopclntab would take":            elfWith(section{name: ".text"}, section{".gopclntab", 0, overlappingGoNames()}),
		"the names of its sections":        elfWith(section{"", elf.SHF_COMPRESSED, compressed}),
		"names of its sections would":      elfWith(append(longNames, section{data: []byte(strings.Repeat("n", 1<<20) + "\x00")})...),
	} {
		s := newDumpScene(t, machines[0])
		s.Map(second, vm, libraryAddress, 0x1000, s.dir.Write("lib.so", library))
		s.sampleStack(machines[0], libraryAddress+0x800, 0, 0)
		Contains(t, runCapped(t, s.dir, command, "pprof", "--inline", s.write()), "warning: ", want)
	}
}

func TestNoSizeInASourceMapDecidesAnAllocation(t *testing.T) {
	NeedOwnMachine(t, "its memory would count against the cap")
	t.Parallel()
	command := Command(t)
	var semicolons bytes.Buffer
	w, _ := gzip.NewWriterLevel(&semicolons, gzip.BestSpeed) // a valid level
	io.WriteString(w, `{"mappings":"`)
	for chunk, left := bytes.Repeat([]byte(";"), 1<<20), 200; left > 0; left-- {
		w.Write(chunk)
	}
	io.WriteString(w, `"}`)
	w.Close()
	for want, sourceMap := range map[string][]byte{
		"larger than the limit": semicolons.Bytes(),
		"limit of 2 million":    []byte(`{"mappings":"","sources":[` + strings.Repeat(`"",`, 8<<20) + `""]}`),
	} {
		s := newScene(t)
		script := s.dir.Write("a.js", []byte("function f(){}\n//# sourceMappingURL=a.js.map\n"))
		s.dir.Write("a.js.map", sourceMap)
		s.dump.Load(2*second, heap, 0x10, "JS:*f "+script+":1:11")
		s.Sample(3*dumptest.Second, vm, heap)
		Contains(t, runCapped(t, s.dir, command, "pprof", "--source-maps", s.write()), "warning: ", want)
	}
}
