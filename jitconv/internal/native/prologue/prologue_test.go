package prologue_test

import (
	"debug/elf"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/elfread"
	"github.com/jitconv/jitconv/jitconv/internal/native/cfi"
	"github.com/jitconv/jitconv/jitconv/internal/native/prologue"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A step is an instruction, as llvm-mc encodes it, and the rule before it runs.
type step struct{ code, rule string }

var functions = []struct {
	name, machine string
	// size is 0 if it is no constant.
	size  uint64
	steps []step
}{
	{"x86-64 with a frame pointer", "x86-64", 48, []step{
		{"55", "r7+8 r16@-8"},               // push %rbp
		{"4889e5", "r7+16 r6@-16 r16@-8"},   // mov %rsp,%rbp
		{"4883ec20", "r6+16 r6@-16 r16@-8"}, // sub $32,%rsp
		{"ffd0", "r6+16 r6@-16 r16@-8"},     // call *%rax
		{"c9", "r6+16 r6@-16 r16@-8"},       // leave
		{"c3", "r7+8 r16@-8"},               // ret
	}},
	{"x86-64 without one, and with an early return", "x86-64", 4120, []step{
		{"85ff", "r7+8 r16@-8"},                     // test %edi,%edi
		{"7501", "r7+8 r16@-8"},                     // jne 1f
		{"c3", "r7+8 r16@-8"},                       // ret
		{"53", "r7+8 r16@-8"},                       // 1: push %rbx
		{"4881ec08100000", "r7+16 r3@-16 r16@-8"},   // sub $4104,%rsp
		{"4881c408100000", "r7+4120 r3@-16 r16@-8"}, // add $4104,%rsp
		{"5b", "r7+16 r3@-16 r16@-8"},               // pop %rbx
		{"c3", "r7+8 r16@-8"},                       // ret
	}},
	{"x86-64 with a loop that moves the stack pointer", "x86-64", 0, []step{
		{"55", "r7+8 r16@-8"},             // push %rbp
		{"4889e5", "r7+16 r6@-16 r16@-8"}, // mov %rsp,%rbp
		{"50", "r6+16 r6@-16 r16@-8"},     // 1: push %rax
		{"75fd", "r6+16 r6@-16 r16@-8"},   // jne 1b
		{"c9", "r6+16 r6@-16 r16@-8"},     // leave
		{"c3", "r7+8 r16@-8"},             // ret
	}},
	{"AArch64 with its record below the locals", "aarch64", 20096, []step{
		{"0cc489d2", "r31+0"},                           // mov x12,#20000
		{"ff632ccb", "r31+0"},                           // sub sp,sp,x12
		{"fd7bbaa9", "r31+20000"},                       // stp x29,x30,[sp,#-96]!
		{"fd030091", "r31+20096 r29@-20096 r30@-20088"}, // mov x29,sp
		{"fd7bc6a8", "r29+20096 r29@-20096 r30@-20088"}, // ldp x29,x30,[sp],#96
		{"ff632c8b", "r31+20000"},                       // add sp,sp,x12
		{"c0035fd6", "r31+0"},                           // ret
	}},
	{"A32 with a conditional return", "arm", 1056, []step{
		{"10482de9", "r13+0"},                                  // push {r4,r11,lr}
		{"1088bd08", "r13+12 r4@-12 r11@-8 r14@-4"},            // popeq {r4,r11,pc}
		{"048b2ded", "r13+12 r4@-12 r11@-8 r14@-4"},            // vpush {d8,d9}
		{"01db4de2", "r13+28 r4@-12 r11@-8 r14@-4"},            // sub sp,sp,#1024
		{"04502de5", "r13+1052 r4@-12 r11@-8 r14@-4"},          // str r5,[sp,#-4]!
		{"1eff2fe1", "r13+1056 r4@-12 r5@-1056 r11@-8 r14@-4"}, // bx lr
	}},
	{"Thumb with alloca", "arm", 0, []step{
		{"80b5", "r13+0"},                     // push {r7,lr}
		{"adf5805d", "r13+8 r7@-8 r14@-4"},    // sub.w sp,sp,#4096
		{"02af", "r13+4104 r7@-8 r14@-4"},     // add r7,sp,#8
		{"adeb000d", "r13+4104 r7@-8 r14@-4"}, // sub.w sp,sp,r0
		{"08bf", "r7+4096 r7@-8 r14@-4"},      // it eq
		{"7047", "r7+4096 r7@-8 r14@-4"},      // bxeq lr
		{"bd46", "r7+4096 r7@-8 r14@-4"},      // mov sp,r7
		{"80bd", "r13+4096 r7@-8 r14@-4"},     // pop {r7,pc}
	}},
	{"RISC-V as GCC writes it", "riscv64", 8208, []step{
		{"4111", "r2+0"},                  // addi sp,sp,-16
		{"06e4", "r2+16"},                 // sd ra,8(sp)
		{"22e0", "r2+16 r1@-8"},           // sd s0,0(sp)
		{"0008", "r2+16 r1@-8 r8@-16"},    // addi s0,sp,16
		{"f972", "r8+0 r1@-8 r8@-16"},     // lui t0,0xffffe
		{"1691", "r8+0 r1@-8 r8@-16"},     // add sp,sp,t0
		{"130104ff", "r8+0 r1@-8 r8@-16"}, // addi sp,s0,-16
		{"0264", "r8+0 r1@-8 r8@-16"},     // ld s0,0(sp)
		{"4101", "r2+16 r1@-8 r8@-16"},    // addi sp,sp,16
		{"8280", "r2+0"},                  // ret
	}},
	{"RISC-V as V8 writes it", "riscv64", 16, []step{
		{"130101ff", "r2+0"},               // addi sp,sp,-16
		{"23341100", "r2+16"},              // sd ra,8(sp)
		{"23308100", "r2+16 r1@-8"},        // sd s0,0(sp)
		{"13040100", "r2+16 r1@-8 r8@-16"}, // mv s0,sp
		{"67800000", "r8+16 r1@-8 r8@-16"}, // ret
	}},
}

func assemble(t testing.TB, steps []step) (code []byte, offsets []uint64) {
	for _, s := range steps {
		encoded, err := hex.DecodeString(s.code)
		Check(t, err)
		code, offsets = append(code, encoded...), append(offsets, uint64(len(code)))
	}
	return code, offsets
}

func TestRuleAtEveryInstruction(t *testing.T) {
	for _, c := range functions {
		t.Run(c.name, func(t *testing.T) {
			code, offsets := assemble(t, c.steps)
			f := prologue.OfJIT(arch.Named(c.machine), code, "f")
			for i, s := range slices.Backward(c.steps) {
				Equal(t, s.code, dumptest.DescribeRule(f.RuleAt(offsets[i], false)), s.rule)
			}
			if size, known := f.FrameSize(); known != (c.size > 0) || known && size != c.size {
				t.Errorf("got a size of %d (known: %v), want %d", size, known, c.size)
			}
		})
	}
}

// The compiler's own tables say where the CFA is, at the start of each of their rows.
func TestCodeAgreesWithTheCompilersTables(t *testing.T) {
	for _, path := range Corpus(t, "stacks/*64-dwarf/root/srv/demo/*/chains") {
		file, err := elf.Open(path)
		Check(t, err)
		defer file.Close()
		m, text, frames := arch.Of(elfread.Target(file)), file.Section(".text"), file.Section(".eh_frame")
		data, agree, all := ReadFile(t, path), 0, 0
		for fde := range (&cfi.Section{Machine: m, Data: elfread.Content(frames, data), Addr: frames.Addr}).All {
			// The cold part of a function is entered with a frame.
			if entry := fde.RuleAt(fde.Lo); fde.Lo < text.Addr || fde.Hi > text.Addr+text.Size || entry == nil || len(entry.Saved) > 1 || entry.CFA.Offset > 8 {
				continue
			}
			f, at := prologue.New(m, elfread.Content(text, data)[fde.Lo-text.Addr:][:fde.Len()], prologue.Options{}), fde.Lo
			for end, want := range fde.Rules() {
				if got := f.RuleAt(at-fde.Lo, false); got != nil && at < fde.Hi && got.CFA.Base == want.CFA.Base {
					all++
					if got.CFA.Offset == want.CFA.Offset {
						agree++
					}
				}
				at = end
			}
		}
		t.Logf("%s: %d of %d rows agree", m.Name, agree, all)
		if all < 1000 || agree*100 < all*99 {
			t.Error("that is too few")
		}
	}
}

func FuzzCode(f *testing.F) {
	machines := []string{"x86-64", "aarch64", "arm", "riscv64"}
	for _, c := range functions {
		code, _ := assemble(f, c.steps)
		f.Add(uint8(slices.Index(machines, c.machine)), code)
	}
	f.Fuzz(func(t *testing.T, choice uint8, code []byte) {
		options := prologue.Options{Thumb: choice&4 != 0, Framed: choice&8 != 0}
		m := arch.Named(machines[choice&3])
		lazy, eager := prologue.New(m, code, options), prologue.New(m, code, options)
		eager.FrameSize()
		for offset := range uint64(min(len(code), 64) + 2) {
			got, want := lazy.RuleAt(offset, choice&16 != 0), eager.RuleAt(offset, choice&16 != 0)
			if offset == 0 && len(code) > 0 {
				Equal(t, "the rule at the entry, however far the code was explored", dumptest.DescribeRule(got), dumptest.DescribeRule(want))
			}
		}
	})
}
