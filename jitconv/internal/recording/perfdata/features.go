package perfdata

import (
	"bytes"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// The header features that matter here, by their bit.
const (
	featureTracingData      = 1
	featureBuildID          = 2
	featureHostname         = 3
	featureOSRelease        = 4
	featureVersion          = 5
	featureArch             = 6
	featureCPUs             = 7
	featureCommandLine      = 11
	featureEventDesc        = 12
	featureAuxTrace         = 18
	featureDirectory        = 24
	featureCompressed       = 27
	featureClockData        = 29
	featureSimpleperfFiles  = 128
	featureSimpleperfFiles2 = 132
	maxFeatures             = 256
)

// A Header is all of a recording but its records: its events, and what is known of its machine.
type Header struct {
	Events   []*Event
	Warnings *diag.Warnings

	features [maxFeatures][]byte
	// lastFeature is the number in the record that ends the features of a pipe, or 0.
	lastFeature uint64
	piped       bool
	byID        map[uint64]*Event
}

// NewHeader returns an empty header. name is what warnings call the recording.
func NewHeader(name string) *Header {
	return &Header{Warnings: &diag.Warnings{File: name}, byID: map[uint64]*Event{}}
}

func (h *Header) stringFeature(feature int) string {
	c := cursor{rest: h.features[feature]}
	return c.sizedString()
}

// Hostname returns the name of the recorded machine, or "".
func (h *Header) Hostname() string { return h.stringFeature(featureHostname) }

// OSRelease returns the release of the recorded kernel, or "".
func (h *Header) OSRelease() string { return h.stringFeature(featureOSRelease) }

// Arch returns what uname calls the recorded machine, or "".
func (h *Header) Arch() string { return h.stringFeature(featureArch) }

// CommandLine returns that of the program which made the recording.
func (h *Header) CommandLine() (words []string) {
	c := cursor{rest: h.features[featureCommandLine]}
	for count := c.u32(); count > 0 && len(c.rest) > 0; count-- {
		words = append(words, c.sizedString())
	}
	return words
}

// HasEmbeddedSymbols reports whether the recording is simpleperf's, with symbols in it.
func (h *Header) HasEmbeddedSymbols() bool {
	return h.features[featureSimpleperfFiles] != nil || h.features[featureSimpleperfFiles2] != nil
}

// nameEvents gives the events the names that the header has for them.
func (h *Header) nameEvents() {
	c := cursor{rest: h.features[featureEventDesc]}
	count, attrSize := c.u32(), c.u32()
	for _, e := range h.Events {
		c.take(uint64(attrSize), 1)
		ids := c.u32()
		e.Name = c.sizedString()
		c.take(uint64(ids), 8)
		if c.short || int(count) != len(h.Events) || e.Name == "" {
			e.Name = e.fallbackName()
		}
	}
}

// WallTime converts a recorded time to nanoseconds since 1970. Only recordings
// made with -k can.
func (h *Header) WallTime(t uint64) (wall uint64, known bool) {
	c := cursor{rest: h.features[featureClockData]}
	c.u64() // version and clock
	wall, recorded := c.u64(), c.u64()
	return wall + t - recorded, !c.short
}

// A BuildID is an entry in a recording's table of binaries.
type BuildID struct {
	Path string
	ID   []byte
	// IsKernel is set for the kernel's.
	IsKernel bool
}

// Offsets in an entry of that table, which has the form of a record.
const (
	buildIDAt     = 12
	buildIDSizeAt = 32
	buildIDPathAt = 36

	maxBuildIDSize  = 20
	miscBuildIDSize = 1 << 15
)

// buildIDRecords returns the whole entries of the table.
func (h *Header) buildIDRecords() (records []Record) {
	for at := 0; ; {
		r, whole := frame(h.features[featureBuildID], at)
		if !whole || len(r.Data) < buildIDPathAt {
			return records
		}
		records, at = append(records, r), at+len(r.Data)
	}
}

// BuildIDs returns the build ids in the recording's header, by path.
func (h *Header) BuildIDs() map[string][]byte {
	ids := map[string][]byte{}
	for _, r := range h.buildIDRecords() {
		size := maxBuildIDSize
		if r.misc()&miscBuildIDSize != 0 {
			size = min(size, int(r.Data[buildIDSizeAt]))
		}
		ids[cString(r.Data[buildIDPathAt:])] = bytes.Clone(r.Data[buildIDAt:][:size])
	}
	return ids
}

func appendBuildID(b []byte, entry BuildID) []byte {
	const hostMachine, pathAlignment = 0xffffffff, 64
	mode := uint16(ModeUser)
	if entry.IsKernel {
		mode = ModeKernel
	}
	b, start := openRecord(b, recordBuildID, mode|miscBuildIDSize)
	b = order.AppendUint32(b, hostMachine)
	var id [buildIDPathAt - buildIDAt]byte
	id[maxBuildIDSize] = byte(copy(id[:maxBuildIDSize], entry.ID))
	return closeRecord(appendPadded(append(b, id[:]...), entry.Path, pathAlignment), start)
}

// isHeaderRecord reports whether pipe mode uses a record type for what file mode
// keeps in the header.
func isHeaderRecord(kind uint32) bool {
	return kind == recordAttr || kind == recordTracingData || kind == recordBuildID || kind == recordFeature
}

// absorb adds such a record to the header.
func (h *Header) absorb(r Record) error {
	body := r.Data[recordHeaderSize:]
	switch r.Type {
	case recordAttr:
		if len(body) < minAttrSize || uint64(u32(body, 4)) > uint64(len(body)) {
			return errHeader
		}
		return h.addEvent("", body[:u32(body, 4)], body[u32(body, 4):])
	case recordTracingData:
		if data := r.Data[u16(r.Data, 6):]; len(data) > 0 || len(body) < 4 {
			h.features[featureTracingData] = bytes.Clone(data)
		} else {
			h.features[featureTracingData] = bytes.Clone(body[4:])
		}
	case recordBuildID:
		h.features[featureBuildID] = append(h.features[featureBuildID], r.Data...)
	case recordFeature:
		// An empty one only marks the end of the features.
		if len(body) > 8 && u64(body, 0) < maxFeatures {
			h.features[u64(body, 0)] = bytes.Clone(body[8:])
		} else if len(body) == 8 {
			h.lastFeature = max(h.lastFeature, u64(body, 0))
		}
	}
	return nil
}
