package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/view"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

func viewCommand() *cli.Command {
	return &cli.Command{
		Name:      "view",
		Usage:     "show recordings or a profile as a flame graph, a list or a call graph",
		UsageText: "jitconv view [OPTIONS] [perf.data | DIR | ARCHIVE | PROFILE]...",
		Description: `Takes what jitconv pprof takes, merges versions and applies source maps, and
shows the result. By default it serves its page, and prints the address.

Examples:
  jitconv view --only-jit --format top --time +0.5s,+1s
  jitconv view --lines --nodecount 10
  jitconv view -o flamegraph.html
  jitconv view --diff-base before/perf.data -o change.html
  jitconv view --diff-base before --fail-above 5% after
  jitconv view -o main.cpuprofile`,
		Flags: profileFlags(slices.Concat([]cli.Flag{
			option("format", "show `FORMAT`: web (the default), html, top, dot, firefox or cpuprofile; -o NAME.html, .dot or .cpuprofile picks its own"),
			option("output", "write to `PATH` (default: a name to suit the format, or standard output for top and dot)", "o"),
			option("http", "serve on `ADDRESS` (default: a free port on localhost)"),
			option("diff-base", "show the change since the recording, tree or profile at `PATH`"),
			toggle("no-merge-versions", "keep the tiers of a function apart"),
			toggle("no-source-maps", "keep the names in generated JavaScript"),
			&cli.BoolFlag{Name: "merge-versions", Value: true, Hidden: true},
			&cli.BoolFlag{Name: "source-maps", Value: true, Hidden: true},
		}, listingFlags(), sourceFlags())...),
		Action: runView,
	}
}

// viewFormat returns what to show, and sets the output for it.
func viewFormat(c *cli.Context) (*format, error) {
	f, err := chooseFormat(c, webFormat, htmlFormat, topFormat, dotFormat, firefoxFormat, cpuProfileFormat)
	if f == webFormat && asksForList(c) && !c.IsSet("format") {
		f = topFormat
	}
	switch output := c.String("output"); {
	case err != nil:
		return nil, err
	case f == webFormat && output != "":
		return nil, usagef("give --format html, top, dot, firefox or cpuprofile for the output %s", output)
	case f != webFormat && c.IsSet("http"):
		return nil, usagef("--http serves the format web, not %s", f.name)
	case c.IsSet("diff-base") && (f == firefoxFormat || f == cpuProfileFormat):
		return nil, usagef("the format %s cannot hold a difference; use html, top or dot", f.name)
	default:
		return f, c.Set("output", cmp.Or(output, f.usualOutput))
	}
}

func runView(c *cli.Context) error {
	paths, options, err := profileOptions(c)
	if err != nil {
		return err
	}
	f, err := viewFormat(c)
	if err != nil {
		return err
	}
	allowedPercent, err := listingOptions(c, f)
	if err != nil {
		return err
	}
	if f == webFormat {
		return serve(c, paths, options)
	}
	return writeView(c, paths, options, f, allowedPercent)
}

// writeView writes any format but the served page. allowedPercent is the value of --fail-above.
func writeView(
	c *cli.Context, paths []string, options pipeline.Options, f *format, allowedPercent float64,
) (err error) {
	var out files.Output
	isReportOnly := f == topFormat && c.Bool("json") && isStdout(c.String("output"))
	if isReportOnly {
		err = c.Set("output", "") // which leaves standard output to the report
	} else {
		out, err = profileOutput(c, f)
	}
	if err != nil {
		return err
	}
	con := newConsole(c)
	result, err := loadProfile(c, con, paths, options, f)
	if err != nil {
		return err
	}
	defer result.Close()
	var listing *view.Listing
	if f == topFormat || c.IsSet("fail-above") {
		listing = list(c, result, allowedPercent)
	}
	report := asReport(result.Report, "")
	if !isReportOnly {
		if report, err = writeProfile(c, con, out, result, f, writerOf(c, f, listing)); err != nil {
			return err
		}
	}

	switch {
	case con.json && listing != nil:
		err = con.printListing(report, listing.First(c.Int("nodecount")))
	case c.String("output") == standardStream:
		err = con.summarizeInput(*report)
	default:
		err = con.summarize(report)
	}
	return con.finish(cmp.Or(err, con.judge(listing, c.String("fail-above")), failures(report)))
}

// withSources adds the source of the sampled functions to a page, unless the user wants none.
func withSources(c *cli.Context, bare *page.Page, perm fs.FileMode) (*page.Page, fs.FileMode) {
	if c.Bool("no-source") {
		return bare, perm
	}
	return bare.WithSources(sourceRoots(c), perm)
}

// summarizeInput heads the summary with the input, for a view that goes to no file.
func (c *console) summarizeInput(report jitconv.Report) error {
	if !c.json {
		report.Output = report.Input
	}
	return c.summarize(&report)
}

func serve(c *cli.Context, paths []string, options pipeline.Options) error {
	address := c.String("http")
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return usagef("--http: %v", err)
	}
	// Only a host that the user has spelled out opens the profile to the network.
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), cmp.Or(port, "0")))
	if err != nil {
		return err
	}
	defer listener.Close()
	con := newConsole(c)
	result, err := loadProfile(c, con, paths, options, webFormat)
	if err != nil {
		return err
	}
	site := view.Site{BarePage: page.New(result.Profile, result.Report), Perm: result.Perm}
	site.Page, _ = withSources(c, site.BarePage, result.Perm)
	report := asReport(result.Report, fmt.Sprintf("http://%s/", listener.Addr()))
	err = con.summarizeInput(*report)
	if !con.json {
		con.line("%s", report.Output)
	}
	if err = con.finish(err); err != nil {
		return err
	}
	if !con.quiet {
		message("serving; press Ctrl-C to stop")
	}
	if err := view.Serve(c.Context, listener, site); err != nil || failures(report) == nil {
		return err
	}
	message("%v", failures(report))
	return exitStatus(exitFailed) // and not that of an interruption, which is how serving ends
}
