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
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

// A Site is what the server shows.
type Site struct {
	// Page is for the user who runs the server. BarePage has no source, and is for anyone else.
	Page, BarePage *page.Page
	// Perm says who may read the profile's inputs.
	Perm fs.FileMode
}

// Serve serves the page at the root until ctx ends.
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

func (site Site) handler(isLocal bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		visitor, isKnown := visitorOf(r)
		isOwner := isKnown && (visitor == os.Geteuid() || visitor == 0)
		isPrivate := isLocal && site.Perm&0o004 == 0
		switch {
		case isLocal && !hasLocalName(r):
			http.Error(w, "open this page as localhost", http.StatusForbidden)
		case isKnown && !isOwner && isPrivate:
			http.Error(w, "only the user who ran jitconv view may see this", http.StatusForbidden)
		case r.URL.Path != "/":
			http.NotFound(w, r)
		case isOwner:
			site.Page.Write(w) // which fails only if the browser has gone
		default:
			site.BarePage.Write(w)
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
