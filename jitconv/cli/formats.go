package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

// A format is something that view or pprof makes of a profile.
type format struct {
	name string
	// usualOutput is where it goes unless the user says otherwise.
	usualOutput string
	// extensions are those of the outputs that imply it.
	extensions []string
	// hasTimes is set if it shows when each sample was taken.
	hasTimes bool
	// write is nil for a format that needs more than the profile.
	write pipeline.Format
}

var (
	pprofFormat      = &format{name: "pprof", usualOutput: "perf.pb.gz", write: export.Pprof}
	foldedFormat     = &format{name: "folded", usualOutput: "perf.folded", extensions: []string{".folded"}, write: export.Folded}
	webFormat        = &format{name: "web", hasTimes: true}
	htmlFormat       = &format{name: "html", usualOutput: "flamegraph.html", extensions: []string{".html", ".htm"}, hasTimes: true}
	topFormat        = &format{name: "top", usualOutput: standardStream}
	dotFormat        = &format{name: "dot", usualOutput: standardStream, extensions: []string{".dot", ".gv"}}
	firefoxFormat    = &format{name: "firefox", usualOutput: "profile.json", hasTimes: true, write: export.Firefox}
	cpuProfileFormat = &format{
		name: "cpuprofile", usualOutput: "perf.cpuprofile", extensions: []string{".cpuprofile"}, hasTimes: true, write: export.CPUProfile,
	}
)

// chooseFormat returns the one that --format names, or else the one that the output implies, or else the first.
func chooseFormat(c *cli.Context, formats ...*format) (*format, error) {
	var names []string
	implied := formats[0]
	for _, f := range formats {
		names = append(names, f.name)
		if slices.Contains(f.extensions, filepath.Ext(c.String("output"))) {
			implied = f
		}
	}
	name, err := choice(c, "format", names...)
	if err != nil {
		return nil, err
	}
	return formats[slices.Index(names, cmp.Or(name, implied.name))], nil
}

// tellOfThread says which thread was written in a format that has room for only one.
func (c *console) tellOfThread(p *profile.Profile) {
	tree := calls.New(p)
	if busiest := tree.Busiest(); len(tree.Tracks) > 1 && !c.quiet {
		name := busiest.Name
		if busiest.Recording != "" {
			name += " in " + busiest.Recording
		}
		c.tell("wrote the busiest of %d threads, %d (%s); --tid picks another", len(tree.Tracks), busiest.TID, name)
	}
}

// profileOutput returns where a format goes. It checks that now, rather than after long work.
func profileOutput(c *cli.Context, f *format) (files.Output, error) {
	output, err := outputAt(c, cmp.Or(c.String("output"), f.usualOutput), f == pprofFormat)
	if err != nil {
		return files.Output{}, err
	}
	return files.Output(output), files.CheckOutput(files.Output(output))
}

// writeProfile writes a profile in a format, and returns the report to print. write is nil for the page.
func writeProfile(
	c *cli.Context, con *console, out files.Output, result *pipeline.Result, f *format, write pipeline.Format,
) (*jitconv.Report, error) {
	if f == htmlFormat {
		var shown *page.Page
		shown, result.Perm = withSources(c, page.New(result.Profile, result.Report), result.Perm)
		write = shown.Format
	}
	if err := pipeline.Write(c.Context, out, result.Result, write); err != nil {
		return nil, err
	}
	switch {
	case f == cpuProfileFormat:
		con.tellOfThread(result.Profile)
	case slices.Contains(cpuProfileFormat.extensions, filepath.Ext(out.Path)):
		text := fmt.Sprintf("it has got the format %s, which readers of such files cannot open; leave out --format", f.name)
		result.Report.Warnings = append(result.Report.Warnings, diag.NewWarning(diag.KindOutputFormat, out.Path, text))
	}
	return asReport(result.Report, out.Name()), nil
}
