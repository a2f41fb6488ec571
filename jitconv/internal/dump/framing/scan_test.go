package framing_test

import (
	"encoding/binary"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/framing"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	"github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// format has records with a body of 8 bytes, and an empty closing one.
func format(big bool) *framing.Format {
	return &framing.Format{
		Order: framing.Order{Big: big}, Types: []string{"data", "close"}, Close: 1, Unit: 10, Unique: true,
		Agrees:   func(kind uint32, record []byte) bool { return len(record) == framing.HeaderSize+8*int(1-kind) },
		Describe: func(uint32, []byte) (uint64, uint64, dump.Text) { return 0, 0, "" },
	}
}

func TestScanKeepsTheGoodRecords(t *testing.T) {
	for _, order := range []dumptest.Order{binary.LittleEndian, binary.BigEndian} {
		record := func(kind uint32, time uint64, body string) string {
			b := dumptest.Buffer{Order: order}
			b.Raw(kind, time, []byte(body))
			return string(b.Data)
		}
		a, b, c := record(0, 5, "aaaaaaaa"), record(0, 6, "bbbbbbbb"), record(0, 7, "cccccccc")
		d, far := record(0, 8, "dddddddd"), record(0x31504d54, 5, "new")
		closing := record(1, 5, "")
		for _, test := range []struct {
			name, data string
			want       []string
			warning    diag.Kind
		}{
			{"whole", a + b + c, []string{a, b, c}, ""},
			{"garbage", a + "garbage" + b + c, []string{a, b, c}, diag.KindDamaged},
			{"torn", a[:18] + b + c, []string{b, c}, diag.KindDamaged},
			{"cut", a + b + c[:20], []string{a, b}, diag.KindCutShort},
			{"zeros", a + b + string(make([]byte, 32)), []string{a, b}, diag.KindTrailingZeros},
			{"future type", a + record(9, 5, "new") + b, []string{a, b}, diag.KindUnknownRecord},
			{"future type first", far + a + far + b + far + c, []string{a, b, c}, diag.KindUnknownRecord},
			{"flushed twice from within a record", a + b + c + a[13:] + b + c + d, []string{a, b, c, d}, diag.KindRepeated},
			{"flushed twice", a + b + a + b + c, []string{a, b, c}, diag.KindRepeated},
			{"after close", a + closing + b, []string{a, closing, b}, diag.KindAfterClose},
		} {
			t.Run(order.String()+"/"+test.name, func(t *testing.T) {
				d := dump.NewBuilder("test", []byte(test.data), dump.ReadOptions{})
				var got []string
				testenv.Check(t, framing.Scan(d, format(order == binary.BigEndian), 0, func(r *framing.Record) { got = append(got, string(r.Data)) }))
				testenv.Equal(t, "records", got, test.want)
				testenv.Equal(t, "count", d.Records["data"]+d.Records["close"], len(test.want))
				testenv.Equal(t, "cut short", d.CutShort, test.warning == diag.KindCutShort)
				var kind diag.Kind
				for _, w := range d.Warnings.List() {
					kind += w.Kind
				}
				testenv.Equal(t, "warning", kind, test.warning)
			})
		}
	}
}

func TestScanNotesTimesInNanoseconds(t *testing.T) {
	b := dumptest.Buffer{Order: binary.LittleEndian}
	for _, time := range []uint64{0, 5, 9, 3} {
		b.Raw(0, time, make([]byte, 8))
	}
	d := dump.NewBuilder("test", b.Data, dump.ReadOptions{})
	testenv.Check(t, framing.Scan(d, format(false), 0, func(*framing.Record) {}))
	testenv.Equal(t, "first, opened and last", []uint64{d.First, d.Opened, d.Last}, []uint64{0, 50, 90})
}
