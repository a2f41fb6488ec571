package perfdata

import (
	"encoding/json"
	"time"
)

// featureNotes is the header section of jitconv record. No other program uses its number.
const featureNotes = 200

// Notes are what jitconv record knows of a run, beyond its records. Later versions only add fields.
type Notes struct {
	// IsPresent is false for a recording without notes, such as perf's.
	IsPresent bool `json:"-"`
	// IsAccounted is set if the samples and gaps are to add up to the CPU time.
	IsAccounted bool `json:"accounted,omitempty"`
	// Starved is how long threads have waited for a processor after they were preempted.
	Starved time.Duration `json:"starved,omitempty"`
	// Unexplained is the CPU time that is in no sample and no gap.
	Unexplained time.Duration `json:"unexplained,omitempty"`
	// Detached names the programs at whose exec the kernel has ended the sampling of a process.
	Detached []string `json:"detached,omitempty"`
	// ClockOffset is how far the program's monotonic clock is ahead of the recording's, in a time namespace.
	ClockOffset time.Duration `json:"clock_offset,omitempty"`
	// SourceDirs are where to look for source files with relative names: the directories that the
	// user has given, and the working directories of jitconv and of the runtimes.
	SourceDirs []string `json:"source_dirs,omitempty"`

	// AsRoot and SmallBuffers decide which advice can help. The buffers are small if too little memory could be locked.
	AsRoot       bool `json:"as_root,omitempty"`
	SmallBuffers bool `json:"small_buffers,omitempty"`
}

// SetNotes stores the notes in the header.
func (h *Header) SetNotes(notes Notes) {
	h.features[featureNotes], _ = json.Marshal(notes) // all fields can be encoded
}

// Notes returns the header's notes. Damaged notes count as absent.
func (h *Header) Notes() Notes {
	notes := Notes{IsPresent: true}
	if json.Unmarshal(h.features[featureNotes], &notes) != nil {
		return Notes{}
	}
	return notes
}
