package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/jitconv/jitconv/jitconv/internal/files"
)

const (
	manifestName    = ".jitconv-manifest"
	manifestVersion = 1
)

// A manifest lists what record has made in a directory. Its open file is also the directory's lock.
type manifest struct {
	Version int `json:"version"`
	// Files has a stamp for each path below the directory.
	Files map[string]stamp `json:"files"`

	dir  string
	file *os.File
}

// A stamp tells a file of ours from another file with the same name. Times are in Unix nanoseconds.
type stamp struct {
	IsDir    bool  `json:"dir,omitempty"`
	Size     int64 `json:"size,omitempty"`
	Modified int64 `json:"modified,omitempty"`
	// GrowsUntil is set while record runs. If record is killed, the file may have grown up to that time.
	GrowsUntil int64 `json:"grows_until,omitempty"`
}

func stampOf(info fs.FileInfo, growsUntil int64) stamp {
	if info.IsDir() {
		return stamp{IsDir: true}
	}
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), GrowsUntil: growsUntil}
}

func (s stamp) matches(info fs.FileInfo) bool {
	if s.IsDir || !info.Mode().IsRegular() {
		return s.IsDir && info.IsDir()
	}
	modified := info.ModTime().UnixNano()
	isUnchanged := info.Size() == s.Size && modified == s.Modified
	hasGrown := info.Size() >= s.Size && s.Modified <= modified && modified <= s.GrowsUntil
	return isUnchanged || hasGrown
}

// lockManifest reads a directory's manifest, or starts one. It fails at once if another run holds the lock.
func lockManifest(dir string) (*manifest, error) {
	file, err := os.OpenFile(filepath.Join(dir, manifestName), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	m := &manifest{Version: manifestVersion, dir: dir, file: file}
	// The run that held the lock until just now may have removed the manifest.
	if !files.TryLock(file) || !m.isInPlace() {
		file.Close()
		return nil, refusal(dir, "another jitconv record is using it; give another directory")
	}
	err = json.NewDecoder(io.NewSectionReader(file, 0, 1<<30)).Decode(m)
	isNew := errors.Is(err, io.EOF)
	if !isNew && (err != nil || m.Version != manifestVersion) {
		file.Close()
		return nil, refusal(dir, "its %s is damaged, or from a newer jitconv; give another directory", manifestName)
	}
	return m, nil
}

func (m *manifest) path() string { return filepath.Join(m.dir, manifestName) }

func (m *manifest) isInPlace() bool { return files.IsAt(m.file, m.path()) }

// write overwrites the file in place, since a new file would not carry the lock.
func (m *manifest) write() error {
	text, encodeErr := json.MarshalIndent(m, "", "\t")
	text = append(text, '\n')
	_, writeErr := m.file.WriteAt(text, 0)
	return cmp.Or(encodeErr, writeErr, m.file.Truncate(int64(len(text))))
}

// sortOut divides all that lies below dir into the paths that match their stamps, and the foreign ones.
// The paths are relative to dir, and a directory comes before its content.
func sortOut(dir string, stamps map[string]stamp) (ours, foreign []string, err error) {
	err = walk(dir, ".", func(name string, info fs.FileInfo) (enter bool) {
		s, isListed := stamps[name]
		switch {
		case name == "." || name == manifestName:
		case isListed && s.matches(info):
			ours = append(ours, name)
		default:
			foreign = append(foreign, name)
			return false
		}
		return true
	})
	return ours, foreign, err
}

// walk visits a name below dir, and all that lies below that name.
func walk(dir, name string, visit func(name string, info fs.FileInfo) (enter bool)) error {
	return fs.WalkDir(os.DirFS(dir), name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && !visit(name, info) && info.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}
