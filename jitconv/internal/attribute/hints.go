package attribute

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/files"
)

// ListTree returns the dumps, maps and ELF files under root, if it is a directory.
func ListTree(ctx context.Context, root string, warn func(error)) (paths []string, isTree bool, err error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, false, nil
	}
	wanted := func(name string) bool {
		return open.LooksLikeInput(name) || strings.HasSuffix(open.PlainName(name), ".elf")
	}
	err = files.Walk(ctx, root, wanted, func(path string, _ fs.FileInfo, err error) {
		if err != nil {
			warn(err)
		} else {
			paths = append(paths, path)
		}
	})
	return paths, true, err
}

// takeHints lists the user's directories, and gives the user's files to processes.
func (f *finder) takeHints(ctx context.Context) error {
	guessed := map[*Process][]*candidate{}
	for _, hint := range f.options.Symbols {
		paths, isTree, err := ListTree(ctx, hint.Path, func(err error) { f.warn(diag.KindUnreadable, "", err.Error()) })
		if err != nil {
			return err
		}
		if isTree && hint.PID != 0 {
			return fmt.Errorf("%s: is a directory, and PID= takes a file", hint.Path)
		} else if isTree {
			f.inTrees = append(f.inTrees, paths...)
			continue
		}
		c, err := f.open(ctx, hint.Path)
		if err != nil {
			return err
		}
		for _, p := range f.owners(c, hint.PID) {
			if hint.PID != 0 {
				p.named = append(p.named, c)
			} else {
				guessed[p] = append(guessed[p], c)
			}
		}
	}

	// Files of one name, such as two containers' jit-1.dump, exclude each other.
	for _, p := range f.session.all {
		explicit := slices.Clone(p.named)
		for rest := guessed[p]; len(rest) > 0; {
			first := rest[0]
			namesake := func(c *candidate) bool { return open.PlainName(c.Path) == open.PlainName(first.Path) }
			group := filter(rest, namesake)
			if rest = slices.DeleteFunc(rest, namesake); slices.ContainsFunc(explicit, namesake) {
				continue
			}
			if c := f.theOne(p, group); c != nil {
				p.named = append(p.named, c)
			}
		}
	}
	return nil
}

// owners returns the processes that a file of the user's is for. It is used even
// if it seems to be from another run.
func (f *finder) owners(c *candidate, pid int) []*Process {
	matching := f.claimants(c)
	if pid != 0 {
		matching = f.withPID(pid)
	}
	fits := func(processes []*Process) []*Process {
		return filter(processes, func(p *Process) bool { return f.checkFit(c, p) == nil })
	}
	if fitting := fits(matching); len(fitting) > 0 {
		return fitting
	}
	if len(matching) > 0 {
		f.warn(diag.KindLeftover, c.Path, fmt.Sprintf("used as asked, but it seems to be from another run: %v", f.checkFit(c, matching[0])))
		return matching
	}

	if pid != 0 {
		f.warn(diag.KindUnusedSymbols, c.Path, fmt.Sprintf("not used: the recording has no process %d", pid))
		return nil
	}
	// A container's map, or a renamed file: only its addresses can tell.
	jits := filter(f.session.all, (*Process).hasOwnJIT)
	if fitting := fits(jits); len(fitting) == 1 {
		return fitting
	}
	if len(jits) == 1 {
		f.warn(diag.KindLeftover, c.Path, fmt.Sprintf("used for pid %d, the only one with JIT code, but it seems to be from another run: %v",
			jits[0].PID, f.checkFit(c, jits[0])))
		return jits
	}
	f.warn(diag.KindUnusedSymbols, c.Path, "not used: it is not clear which process it is for; say so with --symbols PID="+c.Path)
	return nil
}

// claimants returns the processes that a file's name or pid points to.
func (f *finder) claimants(c *candidate) []*Process {
	name := open.PlainName(c.Path)
	byMarker := filter(f.session.all, func(p *Process) bool {
		return slices.ContainsFunc(p.markers, func(m marker) bool { return m.name() == name })
	})
	if len(byMarker) > 0 || c.PID == 0 {
		return byMarker
	}
	return filter(f.session.all, func(p *Process) bool { return p.mayJIT() && slices.Contains(p.knownPIDs(), c.PID) })
}

// withPID returns those of the processes in pid that have JIT code, or else all.
func (f *finder) withPID(pid int) []*Process {
	all := filter(f.session.all, func(p *Process) bool { return p.PID == pid })
	if jits := filter(all, (*Process).mayJIT); len(jits) > 0 {
		return jits
	}
	return all
}
