// Package page writes jitconv's own view of a profile: one HTML file that needs no server.
// The folder script holds what runs in the browser.
package page

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"io/fs"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Signature is in each page, and in no other program's.
const Signature = `<meta name="generator" content="jitconv">`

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
}

// New lays out a profile, each of whose frames has a function.
func New(p *profile.Profile, report *replay.Report) *Page {
	tree := calls.New(p)
	return &Page{profile: p, tree: tree, data: newData(p, tree, report)}
}

// Format is Write as a format of the profile.
func (p *Page) Format(w io.Writer, _ *profile.Profile) error { return p.Write(w) }

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := json.NewEncoder(packer).Encode(p.data); err != nil {
		return err
	}
	packer.Close() // which cannot fail on a buffer
	modules, err := importMap()
	if err != nil {
		return err
	}
	return template.Must(template.New("").Parse(markup)).Execute(w, struct {
		Title         string
		Style         template.CSS
		Modules, Data template.HTML
	}{
		p.data.Title, template.CSS(style), scriptElement("importmap", modules),
		scriptElement("application/gzip", base64.StdEncoding.EncodeToString(packed.Bytes())),
	})
}

// scriptElement takes content that holds no markup. The template would escape it all the same.
func scriptElement(kind, content string) template.HTML {
	return template.HTML(`<script type="` + kind + `">` + content + "</script>")
}

// importMap lets the modules import one another from within the one file.
func importMap() (string, error) {
	names, _ := fs.Glob(scripts, "script/*.js") // a valid pattern
	addresses := map[string]string{}
	for _, name := range names {
		text, _ := scripts.ReadFile(name) // which is embedded
		addresses[name] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(text)
	}
	encoded, err := json.Marshal(map[string]map[string]string{"imports": addresses})
	return string(encoded), err
}
