package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/build"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/view"
)

func viewCommand() *cli.Command {
	return &cli.Command{
		Name:      "view",
		Usage:     "show a recording or a profile as a flame graph, a list or a call graph",
		UsageText: "jitconv view [OPTIONS] [perf.data | PROFILE]",
		Description: `Takes what jitconv pprof takes, merges versions and applies source maps, and
shows the result. By default it serves pprof's pages, and prints their address.

Examples:
  jitconv view --format top
  jitconv view --only-jit -o flamegraph.html
  jitconv view --only-jit -o calls.dot`,
		Flags: profileFlags(
			option("format", "show `FORMAT`: web (the default), html, top or dot; -o NAME.html and -o NAME.dot pick theirs"),
			pathOption("output", "write to `PATH` (default: flamegraph.html, or standard output for top and dot)", "o"),
			option("http", "serve on `ADDRESS` (default: a free port on localhost)"),
			toggle("no-merge-versions", "keep the tiers of a function apart"),
			toggle("no-source-maps", "keep the names in generated JavaScript"),
			&cli.BoolFlag{Name: "merge-versions", Value: true, Hidden: true},
			&cli.BoolFlag{Name: "source-maps", Value: true, Hidden: true},
		),
		Action: runView,
	}
}

// viewFormat returns what to show, and where. The output is empty for the web pages.
func viewFormat(c *cli.Context) (format, output string, err error) {
	if format, err = choice(c, "format", "web", "html", "top", "dot"); err != nil {
		return "", "", err
	}
	output = c.String("output")
	format = cmp.Or(format, map[string]string{".html": "html", ".htm": "html", ".dot": "dot", ".gv": "dot"}[filepath.Ext(output)], "web")
	switch {
	case format == "web" && output != "":
		return "", "", usagef("give --format html, top or dot for the output %s", output)
	case format != "web" && c.IsSet("http"):
		return "", "", usagef("--http serves the format web, not %s", format)
	case format == "html":
		output = cmp.Or(output, "flamegraph.html")
	case format != "web":
		output = cmp.Or(output, standardStream)
	}
	return format, output, c.Set("output", output)
}

func runView(c *cli.Context) error {
	in, options, err := profileOptions(c)
	if err != nil {
		return err
	}
	format, output, err := viewFormat(c)
	if err != nil {
		return err
	}
	if format == "web" {
		return serve(c, in, options)
	}
	out, err := outputAt(c, output, false)
	if err != nil {
		return err
	}
	result, err := profileToShow(c.Context, in, options)
	if err != nil {
		return err
	}
	draw := map[string]pipeline.Format{"html": view.HTML, "top": view.Top, "dot": view.Dot}[format]
	if err := pipeline.Write(c.Context, files.Output(out), result, draw); err != nil {
		return err
	}
	report := asReport(result.Report, files.Output(out).Name())
	con := newConsole(c)
	if output == standardStream {
		return con.finish(con.summarizeInput(*report))
	}
	return con.finish(con.summarize(report))
}

// summarizeInput heads the summary with the input, for a view that goes to no file.
func (c *console) summarizeInput(report jitconv.Report) error {
	if !c.json {
		report.Output = report.Input
	}
	return c.summarize(&report)
}

func profileToShow(ctx context.Context, in files.Input, options pipeline.Options) (*build.Result, error) {
	defer runtime.KeepAlive(ballast(128 << 20))
	result, err := pipeline.Load(ctx, in, options)
	if err == nil {
		view.Prepare(result.Profile)
	}
	return result, err
}

func serve(c *cli.Context, in files.Input, options pipeline.Options) error {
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
	result, err := profileToShow(c.Context, in, options)
	if err != nil {
		return err
	}
	report := asReport(result.Report, fmt.Sprintf("http://%s/flamegraph", listener.Addr()))
	con := newConsole(c)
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
	return view.Serve(c.Context, listener, result.Profile)
}
