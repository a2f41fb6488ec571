package sourcemaps

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// pathOf returns the file that one of a map's sources stands for. dir is where the map lies.
func pathOf(sourceURL, dir string) string {
	if path := runtimes.LocalPath(sourceURL); path != sourceURL || path == "" {
		return path
	}
	_, rest, hasScheme := strings.Cut(sourceURL, "://")
	switch {
	case !hasScheme:
		return pathOfRelative(sourceURL, dir)
	case isFromWebpack(sourceURL):
		return cmp.Or(pathInProject(rest, dir), sourceURL)
	}
	return sourceURL
}

func isFromWebpack(location string) bool {
	return strings.HasPrefix(location, "webpack://") || strings.HasPrefix(location, "webpack-internal://")
}

// pathOfRelative resolves a URL without a scheme. Not every tool escapes its paths.
func pathOfRelative(sourceURL, dir string) string {
	resolve := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	unescaped, err := url.PathUnescape(sourceURL)
	if err != nil || unescaped == sourceURL || isFile(resolve(sourceURL)) {
		return resolve(sourceURL)
	}
	return resolve(unescaped)
}

// pathInProject finds what webpack calls NAMESPACE/./src/a.js, or returns "". The path counts
// from the project's directory, which no map names. It is the nearest above dir that has such a file.
func pathInProject(name, dir string) string {
	name, _, _ = strings.Cut(name, "?")
	_, path, _ := strings.Cut(name, "/")
	if at := strings.Index(name, "/."); at >= 0 { // a namespace may have a slash itself
		path = name[at+1:]
	}
	for below := ""; filepath.IsAbs(dir) && dir != below; below, dir = dir, filepath.Dir(dir) {
		if found := pathOfRelative(path, dir); isFile(found) {
			return found
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// pathOfLink returns the file that a script in dir links to.
func pathOfLink(link, dir string) (string, error) {
	path := runtimes.LocalPath(link)
	if strings.Contains(path, "://") || strings.HasPrefix(path, "//") {
		return "", fmt.Errorf("its source map is not a local file: %w", fs.ErrNotExist)
	}
	if path != link {
		return path, nil
	}
	path, _, _ = strings.Cut(link, "?")
	return pathOfRelative(path, dir), nil
}

// inDenosCache returns where Deno keeps the JavaScript that it has made of a file, with its map.
func inDenosCache(path string) string {
	cache, _ := os.UserCacheDir() // without one, only the variable counts
	return filepath.Join(cmp.Or(os.Getenv("DENO_DIR"), filepath.Join(cache, "deno")), "gen", "file", path+".js")
}
