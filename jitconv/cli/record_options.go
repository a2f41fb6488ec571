package cli

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv/internal/record"
	"github.com/jitconv/jitconv/jitconv/internal/record/launch"
	"github.com/jitconv/jitconv/jitconv/internal/record/sampler"
)

func samplingOptions(c *cli.Context) (sampler.Config, error) {
	config := sampler.Config{
		NoInherit: c.Bool("no-inherit"), All: c.Bool("all-cpus"), Perf: c.String("perf"), Wall: c.Bool("wall"),
		Event: c.String("event"), Frequency: c.Int("freq"), CallGraph: c.String("call-graph"),
	}
	for _, list := range c.StringSlice("pid") {
		pids, err := parseIDs("pid", list)
		if err != nil {
			return config, err
		}
		config.PIDs = append(config.PIDs, pids...)
	}
	targets := 0
	for _, given := range []bool{c.Args().Present(), c.IsSet("pid"), config.All} {
		if given {
			targets++
		}
	}
	switch {
	case targets != 1:
		return config, usagef("give one of -- COMMAND, -p PID and -a")
	case config.All && config.NoInherit:
		return config, usagef("-a records all processes, so it does not go with --no-inherit")
	case slices.Contains(config.PIDs, 0), c.IsSet("freq") && config.Frequency < 1:
		return config, usagef("-p and -F take a number from 1 on")
	case !regexp.MustCompile(`^(|fp|dwarf(,\d{1,9})?)$`).MatchString(config.CallGraph):
		const format = "--call-graph takes fp, dwarf, or dwarf,BYTES with a size such as 16384; not %q"
		return config, usagef(format, config.CallGraph)
	}
	return config, nil
}

func durationOption(c *cli.Context) (time.Duration, error) {
	if !c.IsSet("duration") {
		return 0, nil
	}
	text := c.String("duration")
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return 0, usagef("--duration takes a time such as 30s or 2m, not %q", c.String("duration"))
	}
	return duration, nil
}

func launchRequest(c *cli.Context) (launch.Request, error) {
	request := launch.Request{Command: c.Args().Slice()}
	if c.String("runtime") == "none" {
		request.NoSwitches = true
		return request, nil
	}
	for given := range strings.FieldsFuncSeq(c.String("runtime"), func(r rune) bool { return r == ',' }) {
		name := record.RuntimeName(strings.TrimSpace(given))
		if name == "" {
			names := strings.Join(record.RuntimeNames(), ", ")
			return request, usagef("--runtime takes none, or some of %s; not %q", names, given)
		}
		request.Runtimes = append(request.Runtimes, name)
	}
	return request, nil
}

func recordOptions(c *cli.Context) (options record.Options, err error) {
	options.SourceDirs = sourceRoots(c)
	if options.Sampling, err = samplingOptions(c); err != nil {
		return options, err
	}
	if options.Duration, err = durationOption(c); err != nil {
		return options, err
	}
	options.Launch, err = launchRequest(c)
	return options, err
}
