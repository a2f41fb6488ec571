package sourcemaps

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
)

// KeptName names the file that holds what source maps said at the time of a recording.
// It lies beside the logs, and has a line of JSON for each script.
const KeptName = "source-maps.jsonl"

const keptVersion = 1

// A finding is what is known of a script beyond its text.
type finding struct {
	Version int `json:"version"`
	scriptID
	// Map is left out if the script has none, or has it inline.
	Map json.RawMessage `json:"map,omitempty"`
	// Files holds the path of each of the map's sources.
	Files []string `json:"files,omitempty"`
	// OtherText is set if it has no map, and did not run as its file had it.
	OtherText bool `json:"other_text,omitempty"`
	// Problem says why its map could not be used.
	Problem string `json:"problem,omitempty"`
}

// A scriptID tells a script from all others.
type scriptID struct {
	Location string `json:"script"`
	Digest   string `json:"digest"`
}

func idOf(ran *dump.Script) scriptID {
	return scriptID{ran.Location, fmt.Sprintf("%x", xxh3.HashString128(ran.Text).Bytes())}
}

// keptFor returns what a directory has kept of a script, or nil.
func (f *Finder) keptFor(ctx context.Context, dir string, id scriptID) *finding {
	if f.kept[dir] == nil {
		f.kept[dir] = readKept(ctx, filepath.Join(dir, KeptName))
	}
	return f.kept[dir][id]
}

func readKept(ctx context.Context, path string) map[scriptID]*finding {
	kept := map[scriptID]*finding{}
	content, _ := readUpTo(ctx, path, maxKeptSize) // most directories have none
	for line := range strings.Lines(content) {
		found := new(finding)
		if json.Unmarshal([]byte(line), found) == nil && found.Version == keptVersion {
			kept[found.scriptID] = found
		}
	}
	return kept
}

// HasFindings reports whether Keep has anything to write.
func (f *Finder) HasFindings() bool { return len(f.found) > 0 }

// Keep writes what has been found for the scripts whose text is known.
func (f *Finder) Keep(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, found := range f.found {
		if err := encoder.Encode(found); err != nil {
			return err
		}
	}
	return nil
}
