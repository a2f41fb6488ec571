package ehabi_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/arch"
	"github.com/jitconv/jitconv/jitconv/internal/native/ehabi"
	"github.com/jitconv/jitconv/jitconv/internal/native/unwind"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// The meanings are those of the table of instructions in ARM's EHABI specification.
func TestEveryKindOfInstruction(t *testing.T) {
	for instructions, want := range map[string]string{
		"":         "r13+0",
		"003f":     "r13+260",
		"0540":     "r13+20",
		"8408":     "r13+8 r7@-8 r14@-4",
		"9701a9":   "r7+20 r4@-12 r5@-8 r14@-4",
		"a1b002":   "r13+8 r4@-8 r5@-4",
		"b10a":     "r13+8 r1@-8 r3@-4",
		"b28101":   "r13+1032",
		"b381":     "r13+20",
		"b4b5":     "r13+4",
		"ba":       "r13+28",
		"c1":       "r13+16",
		"c602c703": "r13+32",
		"c800c983": "r13+40",
		"d7":       "r13+64",
		"8000":     "none", // refuses to unwind
		"9d":       "none",
		"b100":     "none",
		"b2":       "none",
		"ff":       "none",
	} {
		code, err := hex.DecodeString(instructions)
		Check(t, err)
		Equal(t, instructions, dumptest.DescribeRule(ehabi.Decode(code)), want)
	}
}

func table(index, extab []byte) *ehabi.Table {
	const extabAddr = 0x2000
	return &ehabi.Table{Index: index, Addr: 0x1000, BytesAt: func(addr uint64) []byte { return extab[min(addr-extabAddr, uint64(len(extab))):] }}
}

func words(values ...uint32) (b []byte) {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return b
}

// Functions at 0x100 to 0x400: inline, "cannot unwind", personality 1, and a routine's.
var (
	index = words(0x7ffff100, 0x80a8b0b0, 0x7ffff1f8, 1, 0x7ffff2f0, 0xfec, 0x7ffff3e8, 0xfec)
	extab = words(0x81010101, 0xa8b0b0b0, 0x1234, 0x0002a8b0)
)

func TestEachKindOfEntry(t *testing.T) {
	for addr, want := range map[uint64]string{
		0xff: "none", 0x100: "r13+8 r4@-8 r14@-4", 0x200: "none", 0x3ff: "r13+24 r4@-8 r14@-4", 0x400: "r13+20 r4@-8 r14@-4",
	} {
		Equal(t, fmt.Sprintf("%#x", addr), dumptest.DescribeRule(table(index, extab).RuleAt(addr)), want)
	}
}

func TestPoppedStackPointerIsFollowed(t *testing.T) {
	c := unwind.NewCursor(arch.Named("arm"), 0)
	c.Set(13, 0x8000)
	c.Start(words(0x8008, 0, 0, 0x501))
	Equal(t, "end", c.Step(ehabi.Decode([]byte{0x82, 0x00, 0x00, 0x84, 0x00})), unwind.More) // pop sp; add 4; pop lr
	Equal(t, "pc and sp", []uint64{c.PC(), c.SP()}, []uint64{0x500, 0x8010})
}

func FuzzTable(f *testing.F) {
	f.Add(index, extab, uint16(0x400))
	f.Fuzz(func(t *testing.T, index, extab []byte, addr uint16) {
		c := unwind.NewCursor(arch.Named("arm"), 0)
		c.Set(13, 0x8000)
		c.Set(14, 0x500)
		c.Start(extab)
		if rule := table(index, extab).RuleAt(uint64(addr)); c.Step(rule) == unwind.More && c.SP() < 0x8000 && !rule.Signal {
			t.Errorf("the stack pointer fell to %#x", c.SP())
		}
	})
}
