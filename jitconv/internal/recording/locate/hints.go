package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// TakeHints lists the user's directories, and gives the user's files to processes.
func (f *Finder) TakeHints(ctx context.Context) error {
	guessed := map[*Symbols][]*Source{}
	for _, hint := range f.options.Symbols {
		given, err := f.Files.list(ctx, hint.Path)
		if err != nil {
			return err
		}
		if given.IsDir() {
			if err := f.takeTree(hint, given); err != nil {
				return err
			}
			continue
		}
		if f.isAnothers(hint.Path) {
			continue
		}
		src, err := f.Files.open(ctx, given.Root)
		if err != nil {
			return err
		}
		if f.options.IsAnothers != nil {
			f.offer(src, hint.PID)
			continue
		}
		for _, s := range f.owners(src, hint.PID) {
			if hint.PID != 0 {
				s.given = append(s.given, src)
			} else {
				guessed[s] = append(guessed[s], src)
			}
		}
	}
	for _, s := range f.all {
		f.takeGuesses(s, guessed[s])
	}
	return nil
}

func (f *Finder) takeTree(hint Hint, given *listing) error {
	if hint.PID != 0 {
		return diag.InFile(hint.Path, errors.New("is a directory or an archive, and PID= takes a file"))
	}
	for _, path := range given.paths {
		if !f.isAnothers(given.Show(path)) {
			f.trees.add(path)
		}
	}
	return nil
}

func (f *Finder) isAnothers(path string) bool {
	return f.options.IsAnothers != nil && f.options.IsAnothers(path)
}

// offer lets the search find a file that may be for any of several recordings. It is then used only if it fits.
func (f *Finder) offer(src *Source, pid int) {
	f.trees.add(src.Path)
	if pid = cmp.Or(pid, src.PID); pid == 0 {
		f.Files.warn(diag.KindUnusedSymbols, src.Path, whichProcess+src.Path)
		return
	}
	usualName := runtimes.DumpName(pid, 1)
	if src.isMap() {
		usualName = fmt.Sprintf("perf-%d.map", pid)
	}
	if !src.isV8Log() {
		f.trees.byName[usualName] = append(f.trees.byName[usualName], src.Path)
	}
}

const whichProcess = "not used: it is not clear which process it is for; say so with --symbols PID="

// takeGuesses gives a process the files that seem to be its own. Files of one name,
// such as two containers' jit-1.dump, exclude each other.
func (f *Finder) takeGuesses(s *Symbols, guesses []*Source) {
	explicit := slices.Clone(s.given)
	for len(guesses) > 0 {
		name := open.PlainName(guesses[0].Path)
		namesake := func(src *Source) bool { return open.PlainName(src.Path) == name }
		group := filter(guesses, namesake)
		guesses = slices.DeleteFunc(guesses, namesake)
		if i := slices.IndexFunc(explicit, namesake); i >= 0 && !areSnapshotsOf(s, group) {
			f.warnOfSpares(group, explicit[i], s)
			continue
		}
		s.given = append(s.given, f.choose(s, group)...)
	}
}

// owners returns the processes that a file of the user's is for. It is used even
// if it seems to be from another run.
func (f *Finder) owners(src *Source, pid int) []*Symbols {
	matching := f.claimants(src)
	if pid != 0 {
		matching = f.withPID(pid)
	}
	fits := func(s *Symbols) bool { return f.checkFit(src, s) == nil }
	if fitting := filter(matching, fits); len(fitting) > 0 {
		return fitting
	}
	if len(matching) > 0 {
		f.Files.warn(diag.KindLeftover, src.Path, fmt.Sprintf("used as asked, but it seems to be from another run: %v", f.checkFit(src, matching[0])))
		return matching
	}
	if pid != 0 {
		f.Files.warn(diag.KindUnusedSymbols, src.Path, fmt.Sprintf("not used: the recording has no process %d", pid))
		return nil
	}

	// A container's map, or a renamed file: only its addresses can tell.
	jits := filter(f.all, (*Symbols).hasOwnJIT)
	if fitting := filter(jits, fits); len(fitting) == 1 {
		return fitting
	}
	if len(jits) == 1 {
		f.Files.warn(diag.KindLeftover, src.Path, fmt.Sprintf("used for pid %d, the only one with JIT code, but it seems to be from another run: %v",
			jits[0].Process.PID, f.checkFit(src, jits[0])))
		return jits
	}
	f.Files.warn(diag.KindUnusedSymbols, src.Path, whichProcess+src.Path)
	return nil
}

// claimants returns the processes that a file's name or pid points to.
func (f *Finder) claimants(src *Source) []*Symbols {
	if byMarker := f.byMarker[open.PlainName(src.Path)]; len(byMarker) > 0 || src.PID == 0 {
		return byMarker
	}
	return filter(f.byPID[src.PID], f.mayJIT)
}

// withPID returns those of the processes in pid that have JIT code, or else all.
func (f *Finder) withPID(pid int) []*Symbols {
	all := filter(f.byPID[pid], func(s *Symbols) bool { return s.Process.PID == pid })
	if jits := filter(all, f.mayJIT); len(jits) > 0 {
		return jits
	}
	return all
}
