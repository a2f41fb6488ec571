package locate

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/open"
	"github.com/jitconv/jitconv/jitconv/internal/dump/v8log"
	"github.com/jitconv/jitconv/jitconv/internal/runtimes"
)

// joinLogs joins a process's V8 logs to its dump, and returns its sources without those.
// If it has no dump, those logs stand in for one.
func (q *query) joinLogs(found []*Source) []*Source {
	logs := q.finder.Files.addLogs(q.ctx, filter(found, (*Source).isV8Log), q.finder.trees.named(q.pids, ".log"))
	others := filter(found, func(src *Source) bool { return !src.isV8Log() })
	at := slices.IndexFunc(others, func(src *Source) bool { return open.MayHaveLogs(src.Dump) })
	if at < 0 {
		if r := q.symbols.Process.Runtime(); r != nil && r.Engine == runtimes.V8 {
			logs = q.addLogsIn(logs, q.finder.window.Dir())
		}
		return append(others, filter(logs, q.standsIn)...)
	}
	if target := others[at]; !target.inUse() {
		q.join(target, q.addLogsAround(logs, target))
	}
	return others
}

// standsIn reports whether a log can name the process's code by itself.
func (q *query) standsIn(src *Source) bool {
	p := q.symbols.Process
	return src.named || holdsCodeOf(p, src) && (src.OwnClock || checkTimes(src, nil, p) == nil)
}

func (q *query) addLogsIn(logs []*Source, dir string) []*Source {
	return q.finder.Files.addLogs(q.ctx, logs, q.finder.Files.directories.At(dir).LogsFor(q.pids...))
}

// addLogs appends the V8 logs among paths that logs does not have yet.
func (s *Shelf) addLogs(ctx context.Context, logs []*Source, paths []string) []*Source {
	for _, path := range paths {
		if src, _ := s.try(ctx, path); src != nil && src.isV8Log() && !slices.Contains(logs, src) {
			logs = append(logs, src)
		}
	}
	return logs
}

// addLogsAround adds those beside a dump and beside the recording. Only if there are
// none does it look where the dump was written.
func (q *query) addLogsAround(logs []*Source, target *Source) []*Source {
	for _, dir := range slices.Compact([]string{filepath.Dir(target.Path), q.finder.window.Dir()}) {
		logs = q.addLogsIn(logs, dir)
	}
	for i := 0; i < len(q.symbols.markers) && len(logs) == 0; i++ {
		if dir := filepath.Dir(q.symbols.markers[i].path()); dir != filepath.Dir(target.Path) {
			logs = q.addLogsIn(logs, dir)
		}
	}
	return logs
}

func (q *query) join(target *Source, logs []*Source) {
	used := target.join(logs)
	for _, src := range logs {
		switch {
		case slices.Contains(used, src):
			q.checkOwner(src)
		case len(src.Regions) > 0:
			warning := diag.NewWarning(diag.KindLeftover, src.Path, "not used: it is not from the run that wrote "+target.Path)
			q.finder.Files.add(warning.NoteIf(!src.named && len(used) > 0))
		case src.named:
			q.finder.Files.warn(diag.KindUnusedSymbols, src.Path, "not used: it has no code; V8 needs --log-code --log-source-position")
		}
	}
}

// join returns those of the logs that it has used.
func (src *Source) join(logs []*Source) []*Source {
	var dumps []*dump.Dump
	for _, logged := range logs {
		dumps = append(dumps, logged.Dump)
	}
	used := v8log.Join(src.Dump, dumps)
	for _, logged := range used {
		src.Logs = append(src.Logs, logged.Path)
	}
	return filter(logs, func(logged *Source) bool { return slices.Contains(used, logged.Dump) })
}
