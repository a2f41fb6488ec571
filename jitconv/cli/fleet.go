package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/fleet"
)

func recordingJobsFlag() cli.Flag {
	return &cli.IntFlag{Name: "jobs", Usage: "read `N` recordings at once", DefaultText: "one a processor"}
}

// recordingPaths returns the inputs that --input or the arguments name.
func recordingPaths(c *cli.Context) ([]string, error) {
	switch {
	case c.IsSet("jobs") && c.Int("jobs") < 1:
		return nil, usagef("--jobs takes a number from 1 on")
	case c.NArg() > 1 && slices.Contains(c.Args().Slice(), standardStream):
		return nil, usagef("standard input must be the only input")
	case c.NArg() > 1 && !c.IsSet("input"):
		return c.Args().Slice(), nil
	}
	in, err := recordingAt(c)
	return []string{cmp.Or(in.Path, standardStream)}, err
}

// findRecordings lists the recordings at some paths. The caller closes the fleet.
func findRecordings(c *cli.Context, paths ...string) (*fleet.Fleet, error) {
	if paths[0] == standardStream {
		return fleet.Single(c.Context, files.Input(inputAt(standardStream)))
	}
	return fleet.Find(c.Context, paths)
}

// stepPast tells of a recording that has failed, and moves the bar on.
func (p *progressBar) stepPast(err error, total int) {
	if err != nil {
		p.con.tell("%v", err)
	}
	p.step(total)
	if p.done++; p.done == total { // a comparison has a second set
		p.stop()
		p.done = 0
	}
}

// failures returns the error for a report in which some recordings have failed.
func failures(report *jitconv.Report) error {
	failed := 0
	for _, r := range report.Recordings {
		if r.Err != nil {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%s of %s failed", grouped(failed), count(len(report.Recordings), "recording"))
}

// A share is the samples of some recordings.
type share struct{ recordings, samples, named, uncertain, unnamed int }

func (s *share) addProcess(p jitconv.ProcessReport) {
	s.named += p.Named
	s.uncertain += p.Uncertain
	s.unnamed += p.Unnamed
}

// listHosts prints a row for each host, and with --verbose the files of each recording.
func (c *console) listHosts(report *jitconv.Report) {
	byHost, byRecording, width := map[string]*share{}, map[string]*share{}, len("HOST")
	for _, r := range report.Recordings {
		if r.Status != jitconv.StatusConverted {
			continue
		}
		host := cmp.Or(r.Host, "-")
		byHost[host] = cmp.Or(byHost[host], new(share))
		byHost[host].recordings++
		byHost[host].samples += r.Samples
		byRecording[r.Input], width = byHost[host], max(width, len(host))
	}
	for _, p := range report.Processes {
		byRecording[p.Recording].addProcess(p)
	}
	const row = "  %-*s %10s %11s %11s %10s %9s"
	c.line(row, width, "HOST", "RECORDINGS", "SAMPLES", "NAMED", "UNCERTAIN", "UNNAMED")
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		s := byHost[host]
		c.line(row, width, host, grouped(s.recordings), grouped(s.samples),
			grouped(s.named), grouped(s.uncertain), grouped(s.unnamed))
	}
	if c.verbose {
		c.listRecordings(report)
	}
}

func (c *console) listRecordings(report *jitconv.Report) {
	processes := map[string][]jitconv.ProcessReport{}
	for _, p := range report.Processes {
		processes[p.Recording] = append(processes[p.Recording], p)
	}
	for _, r := range report.Recordings {
		if r.Status == jitconv.StatusConverted {
			c.line("%s: %s", cmp.Or(r.Output, r.Input), count(r.Samples, "sample"))
			c.listProcesses(processes[r.Input])
		}
	}
}
