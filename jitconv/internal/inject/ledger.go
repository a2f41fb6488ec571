package inject

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// A ledger says which recordings use the files in a directory, so that replacing one
// recording removes no file that another needs. Holding it locks the directory.
type ledger struct {
	Version int    `json:"version"`
	Users   []user `json:"users"`
	// Retired holds the build ids of the files that were removed. A copy of their
	// recording may still refer to them, so their paths get no other content either.
	Retired map[string]string `json:"retired"`

	dir  string
	lock *os.File
}

// A user is a recording, wherever it has been moved.
type user struct {
	// Inode is 0 for one that went to a pipe, and may now be anywhere.
	Inode uint64 `json:"inode"`
	// Files holds build ids by path below the directory.
	Files map[string]string `json:"files"`
}

func (u user) equals(other user) bool {
	return u.Inode == other.Inode && maps.Equal(u.Files, other.Files)
}

const (
	ledgerName    = ".ledger.json"
	ledgerVersion = 1
)

// openLedger waits for the lock on dir. It returns nil if dir is gone by then.
func openLedger(ctx context.Context, dir string) (*ledger, error) {
	lock, err := files.LockDir(ctx, dir)
	if lock == nil {
		return nil, diag.Cannot("lock", dir, err)
	}
	l := &ledger{Version: ledgerVersion, dir: dir, lock: lock}
	if err = l.read(ctx); err != nil {
		l.close()
		return nil, err
	}
	if l.Retired == nil {
		l.Retired = map[string]string{}
	}
	return l, nil
}

func (l *ledger) path() string { return filepath.Join(l.dir, ledgerName) }

func (l *ledger) read(ctx context.Context) error {
	if info, err := os.Lstat(l.path()); err != nil || !info.Mode().IsRegular() {
		return nil // writing it will tell if something else is in its place
	}
	in, err := files.Open(ctx, files.Input{Path: l.path()})
	if err != nil {
		return err
	}
	defer in.Close()
	return files.Guard(in.Verify, func() error {
		if json.Unmarshal(in.Data, l) != nil || l.Version != ledgerVersion {
			return diag.InFile(l.path(), diag.Errorf(diag.ErrDamaged, "it is damaged, or from a newer jitconv; remove it, or give another --syms-dir"))
		}
		return nil
	})
}

func (l *ledger) write(ctx context.Context) error {
	if len(l.Users) == 0 && len(l.Retired) == 0 {
		_ = files.Remove(l.path()) // there may be none
		return nil
	}
	out, err := files.Create(files.Output{Path: l.path()}, 0o666)
	if err != nil {
		return err
	}
	defer out.Close()
	return cmp.Or(json.NewEncoder(out).Encode(l), out.Commit(ctx))
}

func (l *ledger) close() { l.lock.Close() }

// name returns what the ledger calls a path, or "" if that lies elsewhere.
func (l *ledger) name(path string) string {
	if name, err := filepath.Rel(l.dir, path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return ""
}

func (l *ledger) names(binaries []perfdata.BuildID) map[string]string {
	ids := map[string]string{}
	for _, binary := range binaries {
		if name := l.name(binary.Path); name != "" {
			ids[name] = hex.EncodeToString(binary.ID)
		}
	}
	return ids
}

// isUsed reports whether path has, or once had, a file.
func (l *ledger) isUsed(path string) bool {
	_, err := os.Lstat(path)
	return err == nil || l.Retired[l.name(path)] != ""
}

// hasHeld reports whether path is empty, and once had the file with a build id.
func (l *ledger) hasHeld(path string, id []byte) bool {
	_, err := os.Lstat(path)
	return err != nil && l.Retired[l.name(path)] == hex.EncodeToString(id)
}

// userAt returns the recording at path, unless there is none or it will live on under
// another name.
func (l *ledger) userAt(ctx context.Context, path string) user {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || files.HasOtherNames(info) {
		return user{}
	}
	recording, err := perfdata.Open(ctx, files.Input{Path: path})
	if err != nil {
		return user{}
	}
	defer recording.Close()
	var binaries []perfdata.BuildID
	for path, id := range recording.BuildIDs() {
		binaries = append(binaries, perfdata.BuildID{Path: path, ID: id})
	}
	return user{files.IDOf(info).Inode, l.names(binaries)}
}

// add enters a recording, before it appears.
func (l *ledger) add(ctx context.Context, u user) error {
	if len(u.Files) == 0 || slices.ContainsFunc(l.Users, u.equals) {
		return nil
	}
	l.Users = append(l.Users, u)
	return l.write(ctx)
}

func (l *ledger) remove(u user) error {
	l.Users = slices.DeleteFunc(l.Users, u.equals)
	return l.write(context.Background())
}

// retire removes a recording that is gone, and the files that no other uses. A failure
// only leaves files behind.
func (l *ledger) retire(gone user) {
	if len(gone.Files) == 0 {
		return
	}
	unused := maps.Clone(gone.Files)
	for _, u := range slices.DeleteFunc(slices.Clone(l.Users), gone.equals) {
		for name := range u.Files {
			delete(unused, name)
		}
	}
	maps.Copy(l.Retired, unused)
	if l.remove(gone) != nil {
		return
	}
	for name, hexID := range unused {
		// The recording itself has named these, so they are only removed if they are ours.
		id, _ := hex.DecodeString(hexID)
		for removable := holds(filepath.Join(l.dir, name), id); removable && name != "."; name = filepath.Dir(name) {
			removable = files.Remove(filepath.Join(l.dir, name)) == nil
		}
	}
}
