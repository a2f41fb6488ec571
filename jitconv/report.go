package jitconv

import (
	"github.com/jitconv/jitconv/jitconv/internal/recording/locate"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Symbols says where to find symbols, beyond the usual places.
type Symbols struct {
	// Path is a dump, a map, an ELF file from [Convert], or a directory or tar file to search.
	Path string
	// PID is the recorded process that a file is for. If it is 0, the file's
	// content or name tells.
	PID int
}

func replayOptions(symbols []Symbols, symFS string, table TableOptions) replay.Options {
	options := replay.Options{Options: locate.Options{Table: table.forDump}, SymFS: symFS}
	for _, s := range symbols {
		options.Symbols = append(options.Symbols, locate.Hint(s))
	}
	return options
}

// A Report says how many samples [Inject] or [Profile] could name.
type Report struct {
	Input  string `json:"input"`
	Output string `json:"output"`
	// Samples counts all samples, with JIT code or not.
	Samples int `json:"samples"`
	// Lost counts those that the kernel dropped, and Throttles how often it stopped sampling.
	Lost      int `json:"lost,omitempty"`
	Throttles int `json:"throttles,omitempty"`
	// CPUSeconds is the processor time of all threads, if an event has counted it.
	// WaitingSeconds is their time off the processor, if that was recorded.
	// ElapsedSeconds is how long the recording took.
	CPUSeconds     float64 `json:"cpu_seconds,omitempty"`
	WaitingSeconds float64 `json:"waiting_seconds,omitempty"`
	ElapsedSeconds float64 `json:"elapsed_seconds,omitempty"`
	// StarvedSeconds is how long threads waited for a processor after they were preempted, if that is known.
	StarvedSeconds float64 `json:"starved_seconds,omitempty"`
	// Unsampled is set if jitconv record has found CPU time that no sample covers.
	Unsampled *UnsampledReport `json:"unsampled,omitempty"`
	// Processes holds those that have JIT samples, or their own symbols and any sample.
	// A pprof profile counts as one process, with pid 0.
	Processes []ProcessReport `json:"processes"`
	// Stacks is set if jitconv unwound stack dumps.
	Stacks   *StackReport `json:"stacks,omitempty"`
	Warnings []Warning    `json:"warnings"`
	// Recordings is set by [ProfileAll] and [InjectAll]. The fields above then hold the sums.
	Recordings []RecordingReport `json:"recordings,omitempty"`
}

// A RecordingReport is the outcome for one among several recordings.
type RecordingReport struct {
	Input string `json:"input"`
	// Output is the recording that [InjectAll] has written for it.
	Output string `json:"output,omitempty"`
	// Host is the name of the machine, if the recording has it.
	Host string `json:"host,omitempty"`
	// Status is StatusConverted, StatusFailed, or StatusSkipped if it has none of the samples that were asked for.
	Status  Status `json:"status"`
	Samples int    `json:"samples"`
	// Err is set for StatusFailed, and Error is its text.
	Err   error  `json:"-"`
	Error string `json:"error,omitempty"`
}

func exportOutcome(o replay.Outcome) RecordingReport {
	r := RecordingReport{Input: o.Input, Output: o.Output, Host: o.Host, Status: StatusConverted, Samples: o.Samples}
	if o.Err != nil {
		r.Status, r.Err, r.Error = StatusFailed, o.Err, o.Err.Error()
	} else if o.IsSkipped {
		r.Status = StatusSkipped
	}
	return r
}

// An UnsampledReport gives the CPU time that no sample covers, by its cause. That time is part of CPUSeconds, and
// a profile has it under a frame for each cause.
type UnsampledReport struct {
	// KernelSeconds is the time in a kernel that did not let the user sample it.
	KernelSeconds float64 `json:"kernel_seconds"`
	// KernelFix says how to get the stacks of that time, if there is any.
	KernelFix string `json:"kernel_fix,omitempty"`
	// ShortSeconds is the time of threads that ended, or left the processor, before a sample was due.
	ShortSeconds float64 `json:"short_seconds"`
	// ExitSeconds is the time that the kernel has taken to dismantle child processes.
	ExitSeconds float64 `json:"exit_seconds"`
	// LostSeconds is the time of the samples that the kernel dropped.
	LostSeconds float64 `json:"lost_seconds"`
}

// A StackReport counts the stacks of a --call-graph dwarf recording by how they end.
type StackReport struct {
	// Whole counts those that reach their thread's first function.
	Whole int `json:"whole"`
	// Cut counts those that are larger than their stack dump.
	Cut int `json:"cut"`
	// MissingBinary counts those that end in a file which was not found.
	MissingBinary int `json:"missing_binary"`
	// NoUnwindInfo counts those that end in code with neither unwind tables nor
	// frame pointers.
	NoUnwindInfo int `json:"no_unwind_info"`
	// OtherStack counts those whose further callers are on another stack than the
	// one that was copied, as for a signal handler that has its own.
	OtherStack int `json:"other_stack,omitempty"`
	// Gapped counts those that reach their thread's first function, but lack some frames
	// on the way, as those of a virtual thread do once it has yielded.
	Gapped int `json:"gapped,omitempty"`
}

// A ProcessReport is the outcome for one process. A sample is a JIT sample if it
// has JIT code on its stack, and the innermost such frame decides how it counts.
type ProcessReport struct {
	PID     int    `json:"pid"`
	Comm    string `json:"comm"`
	Samples int    `json:"samples"`
	// Named and Unnamed add up to its JIT samples. Uncertain counts those of
	// the named in which some address may have held other code at the time.
	Named     int `json:"named"`
	Uncertain int `json:"uncertain"`
	Unnamed   int `json:"unnamed"`
	// Unread counts those of the unnamed whose frames jitconv record could not read in time.
	Unread int `json:"unread,omitempty"`
	// UnnamedCallers counts those of the named with an unnamed JIT frame further up.
	UnnamedCallers int `json:"unnamed_callers,omitempty"`
	// ShortChains counts the JIT samples whose call chain from the kernel lacks
	// callers, for want of frame pointers or because it is too deep.
	ShortChains int `json:"short_chains,omitempty"`
	// HiddenFrames says which of the program's functions its runtime keeps out of
	// stacks, however they are recorded. It is usually empty.
	HiddenFrames string `json:"hidden_frames,omitempty"`
	// Causes says why samples are uncertain or unnamed, and what to do.
	Causes []string `json:"causes,omitempty"`
	// Symbols lists the files that were read for it, and Written the ELF
	// files that Inject wrote. A forked child shares its parent's.
	Symbols []string `json:"symbols,omitempty"`
	Written []string `json:"written,omitempty"`
	// Recording says which of [Report.Recordings] it is in, if there are any.
	Recording string `json:"recording,omitempty"`
}

func init() {
	replay.PublishReport = func(r *replay.Report, output string) any { return exportReport(r, output) }
}

func exportReport(r *replay.Report, output string) *Report {
	report := &Report{
		Input: r.Input, Output: output, Samples: r.Samples, Lost: r.Lost, Throttles: r.Throttles,
		CPUSeconds: r.CPU.Seconds(), WaitingSeconds: r.Waiting.Seconds(), ElapsedSeconds: r.Elapsed.Seconds(),
		Processes: make([]ProcessReport, len(r.Processes)), Warnings: exportWarnings(r.Warnings),
	}
	for i, summary := range r.Processes {
		report.Processes[i] = ProcessReport(summary)
	}
	report.StarvedSeconds = r.Gaps[perfdata.GapStarved].Seconds()
	unsampled := UnsampledReport{
		KernelSeconds: r.Gaps[perfdata.GapInKernel].Seconds(),
		KernelFix:     r.KernelFix,
		ShortSeconds:  r.Gaps[perfdata.GapTooShort].Seconds(),
		ExitSeconds:   r.Gaps[perfdata.GapExits].Seconds(),
		LostSeconds:   r.Gaps[perfdata.GapLost].Seconds(),
	}
	if unsampled != (UnsampledReport{}) {
		report.Unsampled = &unsampled
	}
	for _, outcome := range r.Recordings {
		report.Recordings = append(report.Recordings, exportOutcome(outcome))
	}
	if r.Stacks.Total() > 0 {
		report.Stacks = new(StackReport(r.Stacks))
	}
	return report
}
