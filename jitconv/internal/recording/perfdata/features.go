package perfdata

import "bytes"

// The header features that matter here, by their bit.
const (
	featureTracingData      = 1
	featureBuildID          = 2
	featureHostname         = 3
	featureOSRelease        = 4
	featureVersion          = 5
	featureArch             = 6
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

func (f *File) stringFeature(feature int) string {
	c := cursor{rest: f.features[feature]}
	return c.sizedString()
}

// Hostname returns the name of the recorded machine, or "".
func (f *File) Hostname() string { return f.stringFeature(featureHostname) }

// OSRelease returns the release of the recorded kernel, or "".
func (f *File) OSRelease() string { return f.stringFeature(featureOSRelease) }

// Arch returns what uname calls the recorded machine, or "".
func (f *File) Arch() string { return f.stringFeature(featureArch) }

// CommandLine returns that of the program which made the recording.
func (f *File) CommandLine() (words []string) {
	c := cursor{rest: f.features[featureCommandLine]}
	for count := c.u32(); count > 0 && len(c.rest) > 0; count-- {
		words = append(words, c.sizedString())
	}
	return words
}

// HasEmbeddedSymbols reports whether the recording is simpleperf's, with symbols in it.
func (f *File) HasEmbeddedSymbols() bool {
	return f.features[featureSimpleperfFiles] != nil || f.features[featureSimpleperfFiles2] != nil
}

func (f *File) eventNames() []string {
	c := cursor{rest: f.features[featureEventDesc]}
	count, attrSize := c.u32(), c.u32()
	names := make([]string, len(f.Events))
	for i, e := range f.Events {
		c.take(uint64(attrSize), 1)
		ids := c.u32()
		names[i] = c.sizedString()
		c.take(uint64(ids), 8)
		if c.short || int(count) != len(f.Events) || names[i] == "" {
			names[i] = e.fallbackName()
		}
	}
	return names
}

// WallTime converts a recorded time to nanoseconds since 1970. Only recordings
// made with -k can.
func (f *File) WallTime(t uint64) (wall uint64, known bool) {
	c := cursor{rest: f.features[featureClockData]}
	c.u64() // version and clock
	wall, recorded := c.u64(), c.u64()
	return wall + t - recorded, !c.short
}

// A BuildID is an entry in a recording's table of binaries.
type BuildID struct {
	Path string
	ID   []byte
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
func (f *File) buildIDRecords() []Record {
	var records []Record
	for at := 0; ; {
		r, whole := frame(f.features[featureBuildID], at)
		if !whole || len(r.Data) < buildIDPathAt {
			return records
		}
		records, at = append(records, r), at+len(r.Data)
	}
}

// BuildIDs returns the build ids in the recording's header, by path.
func (f *File) BuildIDs() map[string][]byte {
	ids := map[string][]byte{}
	for _, r := range f.buildIDRecords() {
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
	b, start := openRecord(b, recordBuildID, ModeUser|miscBuildIDSize)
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
func (f *File) absorb(r Record) error {
	body := r.Data[recordHeaderSize:]
	switch r.Type {
	case recordAttr:
		if len(body) < minAttrSize || uint64(u32(body, 4)) > uint64(len(body)) {
			return errHeader
		}
		return f.addEvent(body[:u32(body, 4)], body[u32(body, 4):])
	case recordTracingData:
		if data := r.Data[u16(r.Data, 6):]; len(data) > 0 || len(body) < 4 {
			f.features[featureTracingData] = bytes.Clone(data)
		} else {
			f.features[featureTracingData] = bytes.Clone(body[4:])
		}
	case recordBuildID:
		f.features[featureBuildID] = append(f.features[featureBuildID], r.Data...)
	case recordFeature:
		// An empty one only marks the end of the features.
		if len(body) > 8 && u64(body, 0) < maxFeatures {
			f.features[u64(body, 0)] = bytes.Clone(body[8:])
		} else if len(body) == 8 {
			f.lastFeature = max(f.lastFeature, u64(body, 0))
		}
	}
	return nil
}
