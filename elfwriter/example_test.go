package elfwriter_test

import (
	"context"
	"debug/elf"
	"fmt"
	"log"
	"os"

	"github.com/jitconv/jitconv/elfwriter"
)

func ExampleWrite() {
	out, err := os.CreateTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(out.Name())
	defer out.Close()

	_, err = elfwriter.Write(context.Background(), out, &elfwriter.File{
		Target: elfwriter.Target{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_X86_64},
		Functions: elfwriter.Functions{
			{Name: "zero", Addr: 0x1000, Size: 3, Code: []byte{0x31, 0xc0, 0xc3}, Lines: []elfwriter.Line{{File: "zero.lisp", Line: 1}}},
			{Name: "far away", Addr: 0x7f00_0000_0000, Size: 64},
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	written, err := elf.NewFile(out)
	if err != nil {
		log.Fatal(err)
	}
	symbols, err := written.Symbols()
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range symbols {
		fmt.Printf("%#x %d %s in %s\n", s.Value, s.Size, s.Name, written.Sections[s.Section].Name)
	}
	// Output:
	// 0x1000 3 zero in .text
	// 0x7f0000000000 64 far away in .text.1
}
