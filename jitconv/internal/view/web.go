package view

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/pprof/driver"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// pages returns pprof's web pages for p.
func pages(p *profile.Profile, tools driver.ObjTool) (*http.ServeMux, error) {
	mux := http.NewServeMux()
	collect := func(args *driver.HTTPServerArgs) error {
		for pattern, handler := range args.Handlers {
			mux.Handle(pattern, handler)
		}
		return nil
	}
	// pprof does not listen on this address itself.
	return mux, run(p, driver.Options{HTTPServer: collect, Obj: tools}, "-http=localhost:1", "-no_browser")
}

// Serve serves those pages until ctx ends.
func Serve(ctx context.Context, listener net.Listener, p *profile.Profile) error {
	mux, err := pages(p, nil)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	if addr, isTCP := listener.Addr().(*net.TCPAddr); isTCP && addr.IP.IsLoopback() {
		server.Handler = onlyLocalNames(mux)
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// onlyLocalNames keeps a web site from reading the profile by pointing its own name at
// this machine.
func onlyLocalNames(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); host != "localhost" && net.ParseIP(host) == nil {
			http.Error(w, "open this page as localhost", http.StatusForbidden)
			return
		}
		pages.ServeHTTP(w, r)
	})
}

// HTML writes a flame graph that is one file, and needs no server.
func HTML(w io.Writer, p *profile.Profile) error {
	mux, err := pages(shortened(byFunction(p)), noTools{})
	if err != nil {
		return err
	}
	page := &response{header: http.Header{}, status: http.StatusOK}
	mux.ServeHTTP(page, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/flamegraph"}})
	if page.status != http.StatusOK {
		return fmt.Errorf("pprof cannot draw the profile: %s", strings.TrimSpace(page.String()))
	}
	standalone, err := withoutServerControls(page.String())
	if err == nil {
		_, err = io.WriteString(w, standalone)
	}
	return err
}

// A response takes a page from a handler.
type response struct {
	strings.Builder
	header http.Header
	status int
}

func (r *response) Header() http.Header    { return r.header }
func (r *response) WriteHeader(status int) { r.status = status }

// withoutServerControls leaves what works in the page itself: zooming, searching and the
// legend. Names cannot be mistaken for these marks, since pprof escapes them.
func withoutServerControls(page string) (string, error) {
	for _, edit := range []struct{ from, upTo, with string }{
		{`<a href="./">pprof</a>`, `</h1>`, `<a href="?" title="Show all">jitconv</a>`},
		{`<div id="view"`, "<div>\n    <input id=\"search\"", ""},
		{`<div id="dialog-overlay">`, `<div id="errors">`, ""},
		// The script needs the menu for a right click to exist.
		{`<div id="action-menu"`, "</div>", `<div id="action-menu" style="visibility:hidden"><span id="action-title"></span>`},
		{"initConfigManager();", "\n", ""},
	} {
		start := strings.Index(page, edit.from)
		length := strings.Index(page[max(start, 0):], edit.upTo)
		if start < 0 || length < 0 {
			return "", fmt.Errorf("pprof's page has changed, and lacks %s", edit.from)
		}
		page = page[:start] + edit.with + page[start+length:]
	}
	return page, nil
}
