package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// summarize ends inject and pprof: the JIT samples of each process, and last the
// causes and fixes for any that fell short.
func (c *console) summarize(report *jitconv.Report) error {
	defer c.warn(report.Warnings)
	if c.json {
		report.Warnings = append(report.Warnings, asWarnings(c.earlier)...)
		return printJSON(c, report)
	}
	if c.quiet {
		return nil
	}
	var jit, unread, unnamedCallers, shortChains int
	for _, p := range report.Processes {
		jit += p.Named + p.Unnamed
		unread += p.Unread
		unnamedCallers += p.UnnamedCallers
		shortChains += p.ShortChains
	}
	c.line("%s: %s, %s with JIT code%s", report.Output, count(report.Samples, "sample"), grouped(jit), also(report.Lost, "more lost"))
	if slices.ContainsFunc(report.Recordings, func(r jitconv.RecordingReport) bool { return r.Err == nil }) {
		c.listHosts(report)
	} else {
		c.listProcesses(report.Processes)
	}
	if flaws := also(unnamedCallers, "with an unnamed caller") + also(shortChains, "cut short"); flaws != "" {
		c.line("JIT stacks: %s", strings.TrimPrefix(flaws, ", "))
	}
	if unread > 0 {
		c.line("unread frames: %.1f%% of the samples with JIT code", 100*float64(unread)/float64(jit))
	}
	c.tellStacks(report)
	c.tellTimes(report)
	return nil
}

func (c *console) listProcesses(processes []jitconv.ProcessReport) {
	const row = "%9s  %-15s %9s %10s %9s"
	if len(processes) > 0 {
		c.line(row, "PID", "COMMAND", "NAMED", "UNCERTAIN", "UNNAMED")
	}
	for _, p := range processes {
		pid := "-"
		if p.PID != 0 {
			pid = strconv.Itoa(p.PID)
		}
		c.line(row, pid, cmp.Or(p.Comm, "-"), grouped(p.Named), grouped(p.Uncertain), grouped(p.Unnamed))
		if !c.verbose {
			continue
		}
		for _, path := range p.Symbols {
			c.line("%9s  read  %s", "", path)
		}
		for _, path := range p.Written {
			c.line("%9s  wrote %s", "", path)
		}
	}
}

// tellStacks says how the unwound stacks end, and what runtimes keep out of all.
func (c *console) tellStacks(report *jitconv.Report) {
	var hidden []string
	for _, p := range report.Processes {
		if p.HiddenFrames != "" && !slices.Contains(hidden, p.HiddenFrames) {
			hidden = append(hidden, p.HiddenFrames)
		}
	}
	whole := "whole"
	if len(hidden) > 0 {
		whole = "reach their thread's start"
	}
	if s := report.Stacks; s != nil {
		c.line("stacks: %s %s%s%s%s%s%s", grouped(s.Whole), whole, also(s.Gapped, "with a gap"),
			also(s.Cut, "larger than their stack dump"), also(s.OtherStack, "go on in another stack"),
			also(s.MissingBinary, "end in a missing binary"), also(s.NoUnwindInfo, "end in code without unwind information"))
	}
	for _, text := range hidden {
		c.line("missing frames: %s", text)
	}
}

// also returns a further item of a list, unless its count is 0.
func also(n int, what string) string {
	if n == 0 {
		return ""
	}
	return ", " + grouped(n) + " " + what
}

// asReport returns the library's form of a report, whose JSON is the command's.
func asReport(r *replay.Report, output string) *jitconv.Report {
	return replay.PublishReport(r, output).(*jitconv.Report)
}

func asWarnings(warnings []diag.Warning) []jitconv.Warning {
	return asReport(&replay.Report{Warnings: warnings}, "").Warnings
}
