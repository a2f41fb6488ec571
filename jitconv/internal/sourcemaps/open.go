// Package sourcemaps finds the original names and positions of the functions in
// generated JavaScript. It reads local files only.
package sourcemaps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// A Finder looks for the maps of scripts. It is not safe for concurrent use.
type Finder struct {
	// kept holds what each directory of logs has kept.
	kept map[string]map[scriptID]*finding
	// opened holds the outcome for each script whose text is known, and found is what to keep of those.
	opened map[scriptID]outcome
	found  []*finding
}

type outcome struct {
	script *Script
	err    error
}

// NewFinder returns a Finder that has found nothing yet.
func NewFinder() *Finder {
	return &Finder{kept: map[string]map[scriptID]*finding{}, opened: map[scriptID]outcome{}}
}

// The most that is read into memory: of a script or a map, and of all that was kept.
const (
	maxSize     = 256 << 20
	maxKeptSize = 1 << 30
)

var (
	errStale     = errors.New("its source map does not fit the code that ran, so one of them has changed since")
	errOtherText = errors.New("its lines are left out, since it ran as other text than its file has, and has no source map; have its compiler make one")
)

// Open returns the map of a script, which must hold functions. If ran has no text, that is
// read from its file. Open returns neither a script nor an error if there is no map.
// An error comes with a script if that has no true lines.
func (f *Finder) Open(ctx context.Context, ran *dump.Script, functions []Function) (*Script, error) {
	if ran.Text == "" {
		s := &search{ctx: ctx, path: runtimes.LocalPath(ran.Location), functions: functions}
		s.text, _ = read(ctx, s.path) // a script is often gone, or on another machine
		return explain(s.fromLink(s.text))
	}
	id := idOf(ran)
	o, known := f.opened[id]
	if !known {
		o.script, o.err = explain(f.find(ctx, ran, id, functions))
		f.opened[id] = o
	}
	return o.script, o.err
}

func explain(s *Script, err error) (*Script, error) {
	if err != nil && s == nil {
		return nil, fmt.Errorf("its functions keep their names: %w", err)
	}
	return s, err
}

func (f *Finder) find(ctx context.Context, ran *dump.Script, id scriptID, functions []Function) (*Script, error) {
	s := &search{ctx: ctx, path: runtimes.LocalPath(ran.Location), text: ran.Text, functions: functions}
	if kept := f.keptFor(ctx, ran.LogDir, id); kept != nil {
		return s.fromKept(kept)
	}
	script, err := s.fromText(ran)
	found := &finding{Version: keptVersion, scriptID: id, Map: s.external, OtherText: errors.Is(err, errOtherText)}
	if script != nil {
		found.Files = script.files
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		found.Problem = err.Error()
	}
	if script != nil || filepath.IsAbs(s.path) {
		f.found = append(f.found, found)
	}
	return script, err
}

// A search looks for the map of one script.
type search struct {
	ctx        context.Context
	path, text string
	functions  []Function
	// external is the map that was found, unless the script has it inline.
	external []byte
}

func (s *search) fromKept(kept *finding) (*Script, error) {
	data := []byte(kept.Map)
	switch link := linkIn(s.text); {
	case kept.OtherText && len(kept.Files) == 1:
		return withoutLines(kept.Files[0])
	case kept.Problem != "":
		return nil, errors.New(kept.Problem)
	case data == nil && !isInline(link):
		return nil, nil
	case data == nil:
		data = decodeInline(link)
	}
	script, err := newScript(s.text, data, "")
	if err == nil && len(kept.Files) == len(script.files) {
		script.files = kept.Files
	}
	return script, err
}

// fromText looks for the map of a script whose text is the one that ran.
func (s *search) fromText(ran *dump.Script) (*Script, error) {
	if link := linkIn(s.text); isInline(link) {
		near := s.path
		if !filepath.IsAbs(near) {
			near = ran.LoadedAfter
		}
		return newScript(s.text, decodeInline(link), filepath.Dir(near))
	}
	if isFromWebpack(s.path) { // which has put lines of its own before the module's
		return withoutLines(pathOf(s.path, filepath.Dir(ran.LoadedAfter)))
	}
	if !filepath.IsAbs(s.path) {
		return nil, nil
	}
	// Runtimes add comments at the end, and take them away.
	code := withoutComments(s.text)
	onDisk, err := read(s.ctx, s.path)
	if err == nil && isSameCode(code, onDisk) {
		return s.fromLink(onDisk)
	}
	if cached, _ := read(s.ctx, inDenosCache(s.path)); strings.HasPrefix(cached, s.text) && isInline(linkIn(cached)) {
		return s.use(decodeInline(linkIn(cached)), filepath.Dir(s.path), false)
	}
	switch {
	case err != nil:
		return s.fromLink(s.text)
	case linkIn(s.text) != "":
		return nil, errStale
	case !keepsLines(code, onDisk):
		return withoutLines(s.path)
	}
	return nil, nil
}

// keepsLines reports whether changed text still has its code on the file's lines, as when a
// loader has put a function around it, or Node has blanked out its types.
func keepsLines(code, onDisk string) bool {
	ran, stored := linesOf(code), linesOf(withoutComments(onDisk))
	moved := 0
	for i, line := range stored {
		if i >= len(ran) || strings.TrimSpace(line) != strings.TrimSpace(ran[i]) {
			moved++
		}
	}
	const firstAndLast = 3 // and the empty one after that
	return len(ran) == len(stored) || moved <= firstAndLast && 2*moved < len(stored)
}

// isSameCode reports whether two texts differ only in the comments at their end.
func isSameCode(code, onDisk string) bool {
	rest, starts := strings.CutPrefix(onDisk, strings.TrimSuffix(code, "\n"))
	return starts && withoutComments(rest) == ""
}

// fromLink reads the map that a text links to, or else a hidden one beside the script.
func (s *search) fromLink(text string) (*Script, error) {
	link, path := linkIn(text), s.path+".map"
	switch {
	case !filepath.IsAbs(s.path) || text == "":
		return nil, nil
	case isInline(link):
		return s.use(decodeInline(link), filepath.Dir(s.path), true)
	case link == "" && !isFile(path):
		return nil, nil
	case link != "":
		var err error
		if path, err = pathOfLink(link, filepath.Dir(s.path)); err != nil {
			return nil, err
		}
	}
	data, err := read(s.ctx, path)
	if err != nil {
		return nil, err
	}
	return s.use([]byte(data), filepath.Dir(path), true)
}

// use returns the script with a map from outside its text, which may have to show that it fits.
func (s *search) use(data []byte, dir string, mayBeStale bool) (*Script, error) {
	script, err := newScript(s.text, data, dir)
	if err != nil {
		return nil, err
	}
	if mayBeStale && !script.fits(s.functions) {
		return nil, errStale
	}
	s.external = withoutGuard(data)
	return script, nil
}

func read(ctx context.Context, path string) (string, error) { return readUpTo(ctx, path, maxSize) }

func readUpTo(ctx context.Context, path string, limit int) (content string, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", diag.InFile(path, errors.New("it is no regular file"))
	}
	in, err := files.Open(ctx, files.Input{Path: path})
	if err != nil {
		return "", err
	}
	defer in.Close()
	if !in.IsPlainFile() { // each byte of a map may take a dozen in memory
		const least, factor = 8 << 20, 50
		limit = min(limit, max(least, factor*int(in.Info.Size())))
	}
	if len(in.Data) > limit {
		return "", diag.InFile(path, diag.Errorf(diag.ErrLimit, "it is larger than the limit of %s", diag.ByteSize(uint64(limit))))
	}
	err = files.Guard(in.Verify, func() error {
		content = strings.TrimPrefix(string(in.Data), "\ufeff")
		return nil
	})
	return content, err
}
