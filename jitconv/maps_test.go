package jitconv_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/jitconv/jitconv/jitconv"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestSpellingsOfOneMap(t *testing.T) {
	const plain = "7f00ab00 1c f\n7f00ac00 2 größe of x\n"
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(plain, "\n", "\r\n"))
		Check(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain":             plain,
		"0x":                "0x7f00ab00 1c f\n000000007f00ac00 0x0002 größe of x\n",
		"upper case":        "0X7F00AB00 1C f\n7F00AC00 2 größe of x\n",
		"tabs":              "7f00ab00\t1c\tf\n  7f00ac00 \t 2  größe of x\n",
		"CRLF":              strings.ReplaceAll(plain, "\n", "\r\n"),
		"padded lines":      strings.ReplaceAll(plain, "\n", " \t\n"),
		"CR":                strings.ReplaceAll(plain, "\n", "\r"),
		"byte-order mark":   "\ufeff" + plain,
		"UTF-16LE":          utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 with none":  utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"blank lines":       "\n \n" + strings.ReplaceAll(plain, "\n", "\n\n"),
		"no final newline":  strings.TrimSuffix(plain, "\n"),
		"in another order":  "7f00ac00 2 größe of x\n7f00ab00 1c f\n",
		"a dead entry, too": "7f00ab04 4 dead\n" + plain,
	} {
		f, conversion := convertBytes(t, []byte(text), jitconv.ConvertOptions{})
		Equal(t, name, elfRows(t, f), []string{row(0x7f00ab00, 0x1c, "f"), row(0x7f00ac00, 2, "größe of x")})
		Equal(t, name+": warnings", conversion.Warnings, nil)
	}
}

func TestOddMapLines(t *testing.T) {
	for _, c := range []struct{ middle, first, warning string }{
		{"second half\n", "a\nsecond half", "split-name"},
		{"7f0012345600 2\n", "a", "bad-line"},
		{"7f0000002000 17f0000003000 20 joined\n", "a", "bad-line"},
		{"7f00123\n", "a", "bad-line"},
		{"7f0012345600 zz name\n", "a", "bad-line"},
		{"12345678123456789 8 too wide\n", "a", "bad-line"},
		{"2000 0 empty\n", "a", "zero-size"},
		{"fffffffffffffff0 20 wraps\n", "a", "address-range"},
		{"\x00\x00\x00\x00", "a", "damaged"},
	} {
		f, conversion := convertBytes(t, []byte("1000 8 a\n"+c.middle+"9000 8 z\n"), jitconv.ConvertOptions{})
		Equal(t, c.middle, elfNames(t, f), []string{c.first, "z"})
		Equal(t, c.middle, kinds(conversion.Warnings), []string{c.warning})
		Equal(t, c.middle+": line", warningOf(t, conversion.Warnings, c.warning).Line, 2)
	}
}

func TestManyLinesOverASmallRange(t *testing.T) {
	count := 2_000_000
	if Slow {
		count = 100_000
	}
	var text []byte
	for i := range count {
		text = fmt.Appendf(text, "%x 20 f%d\n", 0x1000+i%2*0x10, i)
	}
	f, _ := convertBytes(t, text, jitconv.ConvertOptions{})
	Equal(t, "symbols", elfRows(t, f), []string{row(0x1000, 0x10, fmt.Sprintf("f%d#0", count-2)), row(0x1010, 0x20, fmt.Sprint("f", count-1))})
}

func TestTidyMap(t *testing.T) {
	var out bytes.Buffer
	_, err := jitconv.Convert(t.Context(), fromBytes([]byte("0x2000 8 two\nlines\n1000 30 f\n1010 10 g\n")), jitconv.Output{Writer: &out},
		jitconv.ConvertOptions{Format: jitconv.FormatPerfMap})
	Check(t, err)
	Equal(t, "map", lines(out.String()), []string{"1000 10 f#0", "1010 10 g", "1020 10 f#1", `2000 8 two\nlines`})
}
