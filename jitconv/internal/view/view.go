// Package view shows a profile as text, as a call graph and through a server. It uses pprof, which
// keeps its settings in global variables and may run other programs, so only the command uses this.
package view

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
)

// Dot writes a call graph of at most so many nodes, or of all for 0. Its legend says what it leaves out.
func Dot(w io.Writer, p *profile.Profile, nodes int) error {
	args := []string{"-dot", fmt.Sprint("-nodecount=", nodes), "-nodefraction=0.005", "-edgefraction=0.01"}
	if nodes == 0 {
		args = append(args, "-nodefraction=0", "-edgefraction=0")
	}
	var graph strings.Builder
	err := report(&graph, p, args...)
	if err != nil {
		return err
	}
	// Graphviz reads HTML's entities in strings, and pprof does not escape them.
	_, err = io.WriteString(w, strings.ReplaceAll(graph.String(), "&", "&amp;"))
	return err
}

// report has pprof write one of its reports, given its command line.
func report(w io.Writer, p *profile.Profile, args ...string) error {
	var encoded bytes.Buffer
	if err := export.UncompressedPprof(&encoded, byFunction(p)); err != nil {
		return err
	}
	theirs, err := pprof.ParseUncompressed(encoded.Bytes())
	if err != nil {
		return err
	}
	if _, err := os.UserConfigDir(); err != nil { // without which pprof does not start
		os.Setenv("XDG_CONFIG_HOME", os.DevNull)
	}
	args = append(args, "-output=-", "-functions", "profile")
	return driver.PProf(&driver.Options{
		Fetch: given{theirs}, Sym: given{theirs}, UI: silent{}, Writer: output{w}, Obj: noTools{},
		Flagset: &flags{FlagSet: flag.NewFlagSet("pprof", flag.ContinueOnError), args: args},
	})
}

// given hands pprof a profile that needs no symbols.
type given struct{ profile *pprof.Profile }

func (g given) Fetch(string, time.Duration, time.Duration) (*pprof.Profile, string, error) {
	return g.profile, "", nil
}

func (given) Symbolize(string, driver.MappingSources, *pprof.Profile) error { return nil }

// noTools keeps pprof from looking for binaries.
type noTools struct{}

func (noTools) Open(string, uint64, uint64, uint64, string) (driver.ObjFile, error) {
	return nil, errors.ErrUnsupported
}

func (noTools) Disasm(string, uint64, uint64, bool) ([]driver.Inst, error) {
	return nil, errors.ErrUnsupported
}

// silent drops pprof's chatter. Its failures come back as errors.
type silent struct{}

func (silent) ReadLine(string) (string, error)     { return "", io.EOF }
func (silent) Print(...any)                        {}
func (silent) PrintErr(...any)                     {}
func (silent) IsTerminal() bool                    { return false }
func (silent) WantBrowser() bool                   { return false }
func (silent) SetAutoComplete(func(string) string) {}

// output takes a report in place of a file.
type output struct{ io.Writer }

func (o output) Open(string) (io.WriteCloser, error) { return o, nil }
func (output) Close() error                          { return nil }

// flags gives pprof a command line other than the process's.
type flags struct {
	*flag.FlagSet
	args []string
}

func (f *flags) StringList(name, value, usage string) *[]*string {
	return &[]*string{f.String(name, value, usage)}
}

func (*flags) ExtraUsage() string   { return "" }
func (*flags) AddExtraUsage(string) {}

func (f *flags) Parse(func()) []string {
	_ = f.FlagSet.Parse(f.args) // if one is unknown, pprof fails for want of a profile
	return f.Args()
}
