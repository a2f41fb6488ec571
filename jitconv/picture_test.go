package jitconv_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A picture is the SVG of a dump, as encoding/xml reads it.
type picture struct {
	size   int
	Texts  []string `xml:"text"`
	Groups []struct {
		Class string       `xml:"class,attr"`
		Boxes []pictureBox `xml:"rect"`
	} `xml:"g"`
}

type pictureBox struct {
	X      int    `xml:"x,attr"`
	Y      int    `xml:"y,attr"`
	Width  int    `xml:"width,attr"`
	Height int    `xml:"height,attr"`
	Title  string `xml:"title"`
}

// drawPicture draws a dump, and checks what holds for any picture.
func drawPicture(t *testing.T, in jitconv.Input) (p picture) {
	t.Helper()
	var svg bytes.Buffer
	Check(t, openDump(t, in).Picture(t.Context(), jitconv.Output{Writer: &svg}, jitconv.TableOptions{}))
	Check(t, xml.Unmarshal(svg.Bytes(), &p))
	p.size = svg.Len()
	Equal(t, "bad numbers", regexp.MustCompile(`NaN|Inf\b|%!`).FindString(svg.String()), "")
	for _, group := range p.Groups {
		for _, b := range group.Boxes {
			if b.X < 0 || b.Y < 0 || b.Width <= 0 || b.Height <= 0 || b.X+b.Width > 1200 || b.Y+b.Height > 760 {
				t.Fatalf("a box cannot be seen: %+v", b)
			}
		}
	}
	return p
}

func (p picture) boxes(class string) []pictureBox {
	for _, group := range p.Groups {
		if group.Class == class {
			return group.Boxes
		}
	}
	return nil
}

func (p picture) titles(class string) (titles []string) {
	for _, b := range p.boxes(class) {
		titles = append(titles, b.Title)
	}
	return titles
}

func TestPictureTellsWinnersFromOverwrittenCode(t *testing.T) {
	d := dumptest.NewJitdump(vm)
	d.Load(1*second, 0x1000, 0x100, "brief")
	d.Load(2*second, 0x1000, 0x100, "lasting")
	d.Load(3*second, 0x4000_1100, 0x100, "far")
	d.Close(10 * second)
	p := drawPicture(t, fromBytes(d.Data))
	Equal(t, "boxes", [][]string{p.titles("loser"), p.titles("winner"), p.titles("alone")},
		[][]string{{"brief at 0x1000"}, {"lasting at 0x1000"}, {"far at 0x40001100"}})
	Contains(t, strings.Join(p.Texts, "\n"), "not safe", "1 of the 3 regions", "1 GiB without code", "address", "seconds")
	brief, lasting, far := p.boxes("loser")[0], p.boxes("winner")[0], p.boxes("alone")[0]
	if brief.X+brief.Width != lasting.X || brief.Y != lasting.Y || far.X <= lasting.X || far.Y+far.Height > lasting.Y {
		t.Errorf("time must run to the right, and addresses upwards: %+v", p.Groups)
	}
}

func TestPictureKeepsNamesAsText(t *testing.T) {
	for name, want := range map[string]string{
		`</title><script>"a" & 'b'</script>]]>`: `</title><script>"a" & 'b'</script>]]>`,
		"a\nb\x1b[31m\xff\\":                    `a\nb\x1b[31m\xff\`,
		"no\uffffcharacter":                     `no\uffffcharacter`,
	} {
		d := dumptest.NewJitdump(vm)
		d.Load(second, 0x1000, 0x10, name)
		p := drawPicture(t, jitconv.Input{Path: "<a&b>.dump", Reader: bytes.NewReader(d.Data)})
		Equal(t, "titles", p.titles("alone"), []string{want + " at 0x1000"})
		Contains(t, strings.Join(p.Texts, "\n"), "<a&b>.dump", "One table is safe")
	}
}

func TestPicturesOfAwkwardLayouts(t *testing.T) {
	layouts := map[string][]byte{
		"ends of the address space": []byte("1 1 low\nfffffffffffffff0 f high\n"),
		"one byte":                  []byte("1000 1 f\n"),
		"empty region":              []byte("1000 10 f\n90000 0 empty\n"),
	}
	for _, shape := range dumptest.Shapes() {
		layouts[shape] = dumptest.Shaped(shape, 3000)
	}
	for name, data := range layouts {
		t.Run(name, func(t *testing.T) {
			p := drawPicture(t, fromBytes(data))
			if len(p.boxes("alone"))+len(p.boxes("winner")) == 0 {
				t.Error("no code is drawn")
			}
		})
	}
}

func TestPictureOfAMapCountsWholeEntries(t *testing.T) {
	p := drawPicture(t, fromBytes([]byte("1000 10 f\n1010 10 g\n")))
	Contains(t, strings.Join(p.Texts, "|"), "|0|1|2|entries")
}

func TestPictureOfNoCode(t *testing.T) {
	err := openDump(t, fromBytes(dumptest.NewJitdump(vm).Data)).Picture(t.Context(), jitconv.Output{Writer: io.Discard}, jitconv.TableOptions{})
	Fails(t, err, "no code")
}

func TestPicturesStaySmall(t *testing.T) {
	// Quotes take five bytes each in XML, and these regions just get a box each.
	long := dumptest.NewJitdump(vm)
	for i := range uint64(10_000) {
		long.Load(second+i/100*second, 0x1000+i%100*0x100, 0x100, fmt.Sprint(strings.Repeat(`"`, 50), i, strings.Repeat("x", 300)))
	}
	many := 1_000_000
	if Slow {
		many = 100_000
	}
	for loads, data := range map[int][]byte{10_000: long.Data, many: dumptest.Shaped("churn", many)} {
		p := drawPicture(t, fromBytes(data))
		if p.size >= 5_000_000 {
			t.Errorf("%d loads take %d bytes", loads, p.size)
		}
		drawn := 0
		for _, group := range p.Groups {
			for _, b := range group.Boxes {
				others := 0
				if _, more, shared := strings.Cut(b.Title, ", and "); shared {
					others = int(number(t, strings.TrimSuffix(more, " more"), 10))
				}
				drawn += 1 + others
			}
		}
		Equal(t, "regions in the boxes", drawn, loads)
	}
}
