package view

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/pprof/driver"
	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// pprofPages returns pprof's web pages for p.
func pprofPages(p *profile.Profile) (http.Handler, error) {
	theirs, err := asPprofs(p)
	if err != nil {
		return nil, err
	}
	suitPages(theirs)
	mux := http.NewServeMux()
	collect := func(args *driver.HTTPServerArgs) error {
		args.Handlers["/peek"] = peekAtWholeNames(args.Handlers["/peek"])
		for pattern, handler := range args.Handlers {
			mux.Handle(pattern, handler)
		}
		return nil
	}
	// pprof does not listen on this address itself.
	return mux, run(theirs, driver.Options{HTTPServer: collect}, "-http=localhost:1", "-no_browser")
}

// suitPages changes what would break them.
func suitPages(p *pprof.Profile) {
	// The flame graph's menu takes a number at the end of a name for a line, and cuts it off.
	position := regexp.MustCompile(`:(\d+(:\d+)?)$`)
	for _, f := range p.Function {
		f.Name = position.ReplaceAllString(f.Name, "($1)")
		if mayBlock(f.Filename) {
			f.Filename = ""
		}
	}
	for _, m := range p.Mapping {
		if mayBlock(m.File) {
			m.File = ""
		}
	}
}

// mayBlock reports whether pprof would find a pipe or a device under a name. It looks for
// a relative one in the working directory, and in each above that.
func mayBlock(name string) bool {
	isSpecial := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.Mode().IsRegular() && !info.IsDir()
	}
	if name == "" || filepath.IsAbs(name) {
		return isSpecial(name)
	}
	dir, _ := os.Getwd() // without which pprof finds nothing either
	for !isSpecial(filepath.Join(dir, name)) {
		if dir == filepath.Dir(dir) {
			return false
		}
		dir = filepath.Dir(dir)
	}
	return true
}

// peekAtWholeNames lets a pattern that ends with a name match there. Peek adds a file and a line to each.
func peekAtWholeNames(peek http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if start, isAnchored := strings.CutSuffix(query.Get("f"), "$"); isAnchored && !strings.HasSuffix(start, `\`) {
			query.Set("f", start+"( |$)")
			r.URL.RawQuery = query.Encode()
		}
		peek.ServeHTTP(w, r)
	})
}
