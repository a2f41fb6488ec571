// Package sourcemaps finds the original names and positions of the functions in
// generated JavaScript. It reads local files only.
package sourcemaps

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-sourcemap/sourcemap"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// A Script is a generated file and its source map.
type Script struct {
	consumer *sourcemap.Consumer
	// dir is what the map's paths start from.
	dir  string
	text *text
	// sources holds the original files that the map contains, or nil.
	sources map[string]*text
}

// maxSize bounds a script and its map, which are read into memory.
const maxSize = 256 << 20

var errStale = errors.New("its source map does not fit the code that ran, so one of them has changed since")

// Open reads the script at a path or file URL, which must hold functions. It returns
// neither a script nor an error if there is no such file, or if it links to no map.
func Open(ctx context.Context, location string, functions []Function) (*Script, error) {
	path := localPath(location)
	if !filepath.IsAbs(path) {
		return nil, nil
	}
	code, _ := read(ctx, path) // a script is often gone, or on another machine
	link := linkIn(code)
	if link == "" {
		return nil, nil
	}
	s := &Script{dir: filepath.Dir(path), text: newText(code), sources: map[string]*text{}}
	data, err := s.readMap(ctx, link)
	if err != nil {
		return nil, err
	}
	if err := contain(func() (err error) {
		if s.consumer, err = sourcemap.Parse("", data); err == nil && !s.fits(functions) {
			return errStale
		}
		return err
	}); err != nil {
		return nil, err
	}
	return s, nil
}

// contain turns a panic into an error. The library trusts the indexes in a map.
func contain(work func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("its source map is malformed")
		}
	}()
	return work()
}

// localPath returns the path in a file URL, and anything else as it is.
func localPath(location string) string {
	if u, err := url.Parse(location); err == nil && u.Scheme == "file" && isLocal(u) {
		return u.Path
	}
	return location
}

func isLocal(u *url.URL) bool {
	return (u.Scheme == "" || u.Scheme == "file") && (u.Host == "" || u.Host == "localhost")
}

func read(ctx context.Context, path string) (content string, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", diag.InFile(path, errors.New("it is no regular file"))
	}
	in, err := files.Open(ctx, files.Input{Path: path})
	if err != nil {
		return "", err
	}
	defer in.Close()
	if len(in.Data) > maxSize {
		return "", diag.InFile(path, diag.Errorf(diag.ErrLimit, "it is larger than the limit of 256 MiB"))
	}
	err = files.Guard(in.Verify, func() error {
		content = strings.TrimPrefix(string(in.Data), "\ufeff")
		return nil
	})
	return content, err
}

// linkIn returns the URL in the comment that ends a script, or "".
func linkIn(code string) string {
	at := strings.LastIndex(code, "# sourceMappingURL=")
	if at < 2 || code[at-2:at] != "//" && code[at-2:at] != "/*" {
		return ""
	}
	link, rest, _ := strings.Cut(code[at+len("# sourceMappingURL="):], "\n")
	for line := range strings.Lines(rest) { // else it is text in a program that writes such comments
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
			return ""
		}
	}
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(link), "*/"))
}

func (s *Script) readMap(ctx context.Context, link string) ([]byte, error) {
	if header, data, _ := strings.Cut(link, ","); strings.HasPrefix(header, "data:") && strings.HasSuffix(header, ";base64") {
		return base64.StdEncoding.DecodeString(data)
	} else if strings.HasPrefix(header, "data:") {
		data, err := url.PathUnescape(data)
		return []byte(data), err
	}
	path := link // which tools do not always escape
	if u, err := url.Parse(link); err == nil && !isLocal(u) {
		return nil, fmt.Errorf("its source map is not a local file: %w", fs.ErrNotExist)
	} else if err == nil {
		path = u.Path
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.dir, path)
	}
	s.dir = filepath.Dir(path)
	data, err := read(ctx, path)
	return []byte(data), err
}
