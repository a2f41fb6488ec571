package perfmap_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/perfmap"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func entries(t testenv.T, text []byte) (list []string) {
	t.Helper()
	b := dump.NewBuilder("test", text, dump.ReadOptions{})
	testenv.Check(t, perfmap.Read(b))
	for _, r := range b.Regions {
		list = append(list, fmt.Sprintf("%x %x %s", r.Addr, r.Size, b.Name(&r)))
	}
	return list
}

func TestOnlyWholeEntriesCount(t *testing.T) {
	for text, want := range map[string][]string{
		"10 8 f\n":                {"10 8 f"},
		"10 8 f":                  {"10 8 f"},
		"10 8 \n":                 {"10 8 unnamed_0x10"},
		"10 8 ":                   nil,
		"10 8\n":                  nil,
		"10\n":                    nil,
		"10 ffffffffff f\n":       {"10 ffffffffff f"},
		"10 87f0000001000 8 g\n":  nil, // the size runs into the next entry
		"10000000000000000 8 f\n": nil, // 65 bits
	} {
		testenv.Equal(t, fmt.Sprintf("%q", text), entries(t, []byte(text)), want)
	}
}

func TestEntriesAreWrittenAndReadAsFmtPrintsThem(t *testing.T) {
	testenv.Property(t, 200, func(t *rapid.T) {
		addr, size := rapid.Uint64Max(1<<31).Draw(t, "addr"), rapid.Uint64Range(1, 1<<30).Draw(t, "size")
		name := rapid.StringMatching(`[!-~]([ -~]*[!-~])?`).Draw(t, "name")
		line := fmt.Sprintf("%x %x %s", addr, size, name)
		testenv.Equal(t, "written", string(perfmap.AppendEntry(nil, addr, size, []byte(name))), line+"\n")
		testenv.Equal(t, "read", entries(t, fmt.Appendf(nil, "%#x\t%X %s\n", addr, size, name)), []string{line})
	})
}

func TestANameCannotEndItsLine(t *testing.T) {
	testenv.Equal(t, "line", string(perfmap.AppendEntry(nil, 1, 2, []byte("a\r\nb"))), `1 2 a\r\nb`+"\n")
}

func TestDetectLooksAtTheFirstLines(t *testing.T) {
	for text, want := range map[string]bool{
		"":                                      false,
		"10 8\n":                                false,
		"10 8 f\x00\n":                          false,
		strings.Repeat("text\n", 19) + "10 8 f": true,
		strings.Repeat("text\n", 20) + "10 8 f": false,
		strings.Repeat("# note\n", 20) + "10 8 f": true,
	} {
		testenv.Equal(t, fmt.Sprintf("%q", text), perfmap.Detect([]byte(text)), want)
	}
}
