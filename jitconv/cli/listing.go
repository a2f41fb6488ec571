package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
	"github.com/jitconv/jitconv/jitconv/internal/profile/pipeline"
	"github.com/jitconv/jitconv/jitconv/internal/view"
	"github.com/jitconv/jitconv/jitconv/internal/view/page"
)

// usualRows and usualNodes are how many functions the formats top and dot have without --nodecount.
const usualRows, usualNodes = 30, 40

func listingFlags() []cli.Flag {
	return []cli.Flag{
		toggle("lines", "list the hottest lines, with their source"),
		&cli.IntFlag{
			Name: "nodecount", Usage: "show `N` rows of top, or nodes of dot; 0 shows all",
			DefaultText: fmt.Sprintf("%d rows, %d nodes, or all in JSON", usualRows, usualNodes),
		},
		option("fail-above", "with --diff-base, fail if a function has grown by over `PERCENT` of the earlier total"),
	}
}

// asksForList reports whether a flag is given that the served page has no use for.
func asksForList(c *cli.Context) bool {
	return c.Bool("lines") || c.IsSet("nodecount") || c.IsSet("fail-above")
}

// percentage needs its sign, since 0.5 alone could mean half or a two-hundredth.
var percentage = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*%\s*$`)

// listingOptions checks the flags of listingFlags, and returns the value of --fail-above.
func listingOptions(c *cli.Context, f *format) (allowedPercent float64, err error) {
	match := percentage.FindStringSubmatch(c.String("fail-above"))
	switch {
	case c.Bool("lines") && f != topFormat:
		return 0, usagef("--lines is for the format top, not %s", f.name)
	case c.IsSet("nodecount") && f != topFormat && f != dotFormat:
		return 0, usagef("--nodecount is for the formats top and dot, not %s", f.name)
	case c.Int("nodecount") < 0:
		return 0, usagef("--nodecount takes a number of rows, or 0 for all")
	case !c.IsSet("fail-above"):
		return 0, nil
	case match == nil:
		return 0, usagef("--fail-above takes a percentage such as 5%% or 2.5%%, not %q", c.String("fail-above"))
	case !c.IsSet("diff-base"):
		return 0, usagef("--fail-above compares two runs; name the earlier one with --diff-base")
	case f == webFormat:
		return 0, usagef("--fail-above needs a format that ends: top, html or dot")
	}
	return strconv.ParseFloat(match[1], 64)
}

func nodeCount(c *cli.Context, usual int) int {
	if c.IsSet("nodecount") {
		return c.Int("nodecount")
	}
	return usual
}

// list makes the listing that the flags ask for. It narrows the result's permissions if that has private source.
func list(c *cli.Context, result *pipeline.Result, allowedPercent float64) *view.Listing {
	laidOut := page.New(result.Profile, result.Report)
	tree := laidOut.Tree()
	var listing *view.Listing
	if c.IsSet("fail-above") {
		// Among all frames, a slower function's time may be spread thinly over the runtime's code.
		listing = view.NewListing(tree, tree.ProgramView())
		listing.FindRegressions(allowedPercent)
	} else {
		listing = view.NewListing(tree, calls.AllFrames)
	}
	if c.Bool("lines") {
		withLines := tree.ProgramView()
		if c.Bool("inline") { // which gives native code lines of its own
			withLines = calls.AllFrames
		}
		laidOut, result.Perm = withSources(c, laidOut, result.Perm)
		listing.AddLines(tree, withLines, laidOut.SourceLine)
	}
	return listing
}

// writerOf returns what writes one of view's formats. listing is only needed for top.
func writerOf(c *cli.Context, f *format, listing *view.Listing) pipeline.Format {
	switch f {
	case topFormat:
		return func(w io.Writer, _ *profile.Profile) error {
			return listing.First(nodeCount(c, usualRows)).WriteText(w)
		}
	case dotFormat:
		return func(w io.Writer, p *profile.Profile) error { return view.Dot(w, p, nodeCount(c, usualNodes)) }
	}
	return f.write
}

// printListing prints a report and a listing as one JSON object.
func (c *console) printListing(report *jitconv.Report, listing *view.Listing) error {
	defer c.warn(report.Warnings)
	return printJSON(c, struct {
		*jitconv.Report
		*view.Listing
	}{report, listing})
}

// judge names each function that has grown too much, and then returns an error. listing may be nil.
func (c *console) judge(listing *view.Listing, limit string) error {
	regressions := cmp.Or(listing, new(view.Listing)).Regressions
	if len(regressions) == 0 {
		return nil
	}
	for _, f := range regressions {
		c.tell("%s", listing.DescribeGrowth(f))
	}
	const format = "failed, because %s grew by more than %s"
	return fmt.Errorf(format, count(len(regressions), "function"), strings.TrimSpace(limit))
}
