package page

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile/calls"
)

const (
	// largestSource and mostLines bound what is read of a file.
	largestSource = 64 << 20
	mostLines     = 2 << 20
	// longestLine keeps minified code from filling the page.
	longestLine = 200
	// deepestPackage bounds the search for a class's file.
	deepestPackage = 10
)

// usualRoots are where a project keeps the files of a JVM's classes.
var usualRoots = []string{
	".", "src", "src/main/java", "src/main/kotlin", "src/main/scala", "src/test/java", "src/test/kotlin",
}

// A source is the text of a file.
type source struct {
	lines   []string
	isNewer bool
}

// WithSources returns the page with the source of the sampled functions. Relative names are looked for in dirs,
// then where the program was recorded, and then in the current directory.
// It also narrows the permissions for a file that holds the page, if some of that source is private.
func (p *Page) WithSources(dirs []string, perm fs.FileMode) (*Page, fs.FileMode) {
	with := *p
	with.data.Functions, with.data.Files = slices.Clone(p.data.Functions), slices.Clone(p.data.Files)
	reader := sourceReader{perm: perm, sources: map[int32]*source{}}
	for _, dir := range slices.Concat(dirs, p.recordedDirs, []string{"."}) {
		for _, usual := range usualRoots {
			reader.roots = append(reader.roots, filepath.Join(dir, usual))
		}
	}
	if p.profile.Start != 0 {
		reader.recorded = time.Unix(0, p.profile.Start+p.profile.Duration)
	}
	for i, sampled := range p.sampled {
		f, shown := &p.tree.Functions[i], &with.data.Functions[i]
		if sampled == nil || f.Home == "" {
			continue
		}
		text, home := reader.sourceOf(f, shown.File), &with.data.Files[shown.File]
		numbers, start := excerpt(text.lines, f.Key.Function, sampled)
		shown.Source, shown.Line = numbers, cmp.Or(start, shown.Line)
		if len(shown.Source) == 0 {
			continue
		}
		if home.Lines == nil {
			home.Lines, home.IsNewer = map[int]string{}, text.isNewer
		}
		for _, number := range shown.Source {
			line := diag.Shorten(strings.TrimRight(text.lines[number-1], " \t\r"), longestLine)
			home.Lines[number] = diag.Escape(strings.ReplaceAll(line, "\t", "    "))
		}
	}
	return &with, reader.perm
}

// sampledLines returns those of each function, in order. A function without samples has nil.
func (p *Page) sampledLines() [][]int {
	lines := make([][]int, len(p.tree.Functions))
	for _, s := range p.currentSites() {
		lines[s.Function] = append(lines[s.Function], int(s.Line))
	}
	for i := range lines {
		slices.Sort(lines[i])
		lines[i] = slices.DeleteFunc(slices.Compact(lines[i]), func(line int) bool { return line <= 0 })
	}
	return lines
}

// currentSites leaves out those that only the earlier run of a comparison has, whose source was another.
func (p *Page) currentSites() (sites []calls.Site) {
	if !p.data.IsComparison {
		return p.tree.Sites
	}
	for _, track := range p.tree.Tracks {
		if track.IsBase() {
			continue
		}
		nodes, _ := p.tree.Reach(track)
		for _, node := range nodes {
			sites = append(sites, p.tree.Sites[p.tree.Nodes[node].Site])
		}
	}
	return sites
}

type sourceReader struct {
	roots []string
	// recorded is the end of the recording, if that is known.
	recorded time.Time
	perm     fs.FileMode
	// sources holds each by the index of its file in the page.
	sources map[int32]*source
}

// sourceOf prefers the text that has run. The source has no lines if there is none.
func (r *sourceReader) sourceOf(f *calls.Function, file int32) *source {
	if known := r.sources[file]; known != nil {
		return known
	}
	found := &source{}
	switch {
	case f.Text() != "":
		found.lines = strings.SplitN(f.Text(), "\n", mostLines)
	case filepath.IsAbs(f.Home):
		found = r.read(f.Home)
	default:
		found = r.search(f.Home)
	}
	r.sources[file] = found
	return found
}

// search finds a file with a relative name. A class's file need not lie in the directory of its package,
// as is usual in Kotlin. Such a file counts only if it declares that package.
func (r *sourceReader) search(name string) *source {
	for _, root := range r.roots {
		if found := r.read(filepath.Join(root, name)); found.lines != nil {
			return found
		}
	}
	parts := strings.Split(name, "/")
	declaration := "package " + strings.Join(parts[:len(parts)-1], ".")
	isDeclaration := func(line string) bool { return strings.TrimRight(line, "; \r") == declaration }
	for omitted := 1; omitted < min(len(parts), deepestPackage); omitted++ {
		for _, root := range r.roots {
			found := r.read(filepath.Join(root, filepath.Join(parts[omitted:]...)))
			if slices.ContainsFunc(found.lines, isDeclaration) {
				return found
			}
		}
	}
	return &source{}
}

func (r *sourceReader) read(path string) *source {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestSource {
		return &source{}
	}
	opened, err := files.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK)
	if err != nil {
		return &source{}
	}
	defer opened.Close()
	text, _ := io.ReadAll(io.LimitReader(opened, info.Size())) // a part is better than nothing
	if !files.IsPublic(path) {
		r.perm &= 0o600
	}
	return &source{strings.SplitN(string(text), "\n", mostLines), !r.recorded.IsZero() && info.ModTime().After(r.recorded)}
}
