package view

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

// A Site is what the server shows.
type Site struct {
	Profile *profile.Profile
	// Page is for the user who runs the server. BarePage has no source, and is for anyone else.
	Page, BarePage *page.Page
	// Perm says who may read the profile's inputs.
	Perm fs.FileMode
}

// Serve serves jitconv's page at the root, and pprof's at their own paths, until ctx ends.
func Serve(ctx context.Context, listener net.Listener, site Site) error {
	addr, isTCP := listener.Addr().(*net.TCPAddr)
	isLocal := isTCP && addr.IP.IsLoopback()
	server := &http.Server{Handler: site.handler(isLocal), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// usersOwnPaths are those of pprof's pages that read or write files.
var usersOwnPaths = []string{"/source", "/disasm", "/saveconfig", "/deleteconfig"}

func (site Site) handler(isLocal bool) http.Handler {
	// Most users never open these, and they take long to make.
	pprofs := sync.OnceValues(func() (http.Handler, error) { return pprofPages(site.Profile) })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visitor, isKnown := visitorOf(r)
		isOwner := isKnown && (visitor == os.Geteuid() || visitor == 0)
		isPrivate := isLocal && site.Perm&0o004 == 0
		switch {
		case isLocal && !hasLocalName(r):
			http.Error(w, "open this page as localhost", http.StatusForbidden)
		case !isOwner && (isKnown && isPrivate || slices.Contains(usersOwnPaths, r.URL.Path)):
			http.Error(w, "only the user who ran jitconv view may see this, and only on its machine", http.StatusForbidden)
		case r.URL.RequestURI() == "/" && isOwner:
			site.Page.Write(w) // which fails only if the browser has gone
		case r.URL.RequestURI() == "/":
			site.BarePage.Write(w)
		default:
			pages, err := pprofs()
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			pages.ServeHTTP(w, r)
		}
	})
}

// hasLocalName is false for a web site that has pointed its own name at this machine.
func hasLocalName(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	return host == "localhost" || net.ParseIP(host) != nil
}

// visitorOf returns the id of the user on this machine who has sent a request.
func visitorOf(r *http.Request) (uid int, isKnown bool) {
	server, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	client, err := netip.ParseAddrPort(r.RemoteAddr)
	if !isTCP || err != nil {
		return 0, false
	}
	return proc.UserOfConnection(client, server.AddrPort())
}
