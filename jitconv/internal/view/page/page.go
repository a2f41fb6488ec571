// Package page writes jitconv's own view of a profile: one HTML file that needs no server.
// The folder script holds what runs in the browser.
package page

import (
	"bytes"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/jitconv/jitconv/jitconv/internal/bulk"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

var (
	//go:embed script/*.js
	scripts embed.FS
	//go:embed page.html
	markup string
	//go:embed style.css
	style string
)

// A Page is ready to be written.
type Page struct {
	profile *profile.Profile
	tree    *calls.Tree
	data    data
	// sampled holds the lines of each function that have samples, in order. It is nil for one without samples.
	sampled [][]int
	// recordedDirs is where the program's files were when it was recorded.
	recordedDirs []string
}

// New lays out a profile, each of whose frames has a function.
func New(p *profile.Profile, report *replay.Report) *Page {
	tree := calls.New(p)
	made := &Page{profile: p, tree: tree, data: newData(p, tree, report), recordedDirs: report.SourceDirs}
	made.sampled = made.sampledLines()
	for i, lines := range made.sampled {
		if f := &made.data.Functions[i]; f.Line == 0 && len(lines) > 0 {
			f.Line = lines[0]
		}
	}
	return made
}

// Tree returns the calls that the page shows.
func (p *Page) Tree() *calls.Tree { return p.tree }

// SourceLine returns the text that the page holds for a line in one of its tree's functions, without
// the indent, and whether the file has changed since the recording.
func (p *Page) SourceLine(function, line int32) (text string, isNewer bool) {
	home := p.data.Files[p.data.Functions[function].File]
	text = strings.TrimSpace(home.Lines[int(line)])
	return text, home.IsNewer && text != ""
}

// Format is Write as a format of the profile.
func (p *Page) Format(w io.Writer, _ *profile.Profile) error { return p.Write(w) }

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	description, err := json.Marshal(p.data)
	if err != nil {
		return err
	}
	var profile, samples string
	bulk.Both(true, func() { profile = pack(description) }, func() { samples = pack(columns(p.tree)) })
	// These hold no markup. The template would escape them all the same.
	const scripts = `<script type="application/gzip" id="profile">%s</script>
<script type="application/gzip" id="columns">%s</script>
<script type="importmap">%s</script>`
	return template.Must(template.New("").Parse(markup)).Execute(w, struct {
		Title   string
		Style   template.CSS
		Scripts template.HTML
	}{p.data.Title, template.CSS(style), template.HTML(fmt.Sprintf(scripts, profile, samples, importMap()))})
}

func pack(content []byte) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	packer.Write(content) // neither can fail on a buffer
	packer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// importMap lets the modules import one another from within the one file.
func importMap() []byte {
	names, _ := fs.Glob(scripts, "script/*.js") // a valid pattern
	addresses := map[string]string{}
	for _, name := range names {
		text, _ := scripts.ReadFile(name) // which is embedded
		addresses[name] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(text)
	}
	encoded, _ := json.Marshal(map[string]map[string]string{"imports": addresses}) // strings cannot fail
	return encoded
}
