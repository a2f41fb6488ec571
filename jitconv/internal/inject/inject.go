// Package inject rewrites a recording so that perf names its JIT frames.
//
// perf knows a process's memory only from the mapping records that it has read.
// The rewriter keeps a model of that view. Just before a sample that perf would
// misname, it adds a mapping of the right code. So nothing has to be dropped, a
// later anonymous mapping can hide nothing for long, and code that no sample
// touches costs nothing.
package inject

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/perfcache"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Options say where the outputs go.
type Options struct {
	Output files.Output
	// SymsDir gets the ELF files. It defaults to a name like the output's.
	SymsDir string
	// AllCode keeps the code that no sample touches, too.
	AllCode bool
	// Caches get the ELF files too.
	Caches []perfcache.Cache
	Stacks Stacks
}

// Stacks is what to do with stack dumps. The zero value converts them, unless that
// would lose stacks.
type Stacks int

// Convert turns them into call chains, and Keep leaves unwinding to perf.
const (
	Convert Stacks = iota + 1
	Keep
)

// keepsStacks decides whether the output has stack dumps, and says why if it was not asked to.
func keepsStacks(ctx context.Context, session *replay.Session, wanted Stacks) (keep bool, why string) {
	if !session.Recording.HasStackDumps() || wanted == Convert && session.CanUnwind() {
		return false, ""
	}
	if wanted == Keep {
		return true, ""
	}
	why = session.WhyKeepStacks(ctx)
	return why != "", why
}

// Run rewrites the session's recording. If it fails, it leaves nothing behind.
// The other visitors get the same pass over the recording.
func Run(ctx context.Context, session *replay.Session, options Options, others ...replay.Visitor) (*replay.Report, error) {
	out, err := files.Create(options.Output, session.Recording.Content.Perm(), session.Contents()...)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	symsDir := options.Output.Path + ".syms"
	if out.IsStream() {
		symsDir = "perf.jit.data.syms"
	}
	// A relative path would only work from one directory.
	if symsDir, err = filepath.Abs(cmp.Or(options.SymsDir, symsDir)); err != nil {
		return nil, err
	}

	keep, whyKept := keepsStacks(ctx, session, options.Stacks)
	r := &rewriter{
		session:  session,
		out:      perfdata.NewWriter(out, &session.Recording.Header),
		layout:   newLayout(symsDir, keep),
		memories: map[int]*perfMemory{},
		copies:   map[int][]codeCopy{},
	}
	if !keep {
		r.out.DropStacks()
	}
	stage := staging{session: session, symsDir: symsDir, recording: r.out}
	defer stage.close()
	err = files.Guard(session.Verify, func() error {
		if err := replay.Run(ctx, session, append(others, r)...); err != nil {
			return err
		}
		if options.AllCode {
			r.layout.addAll(session.Finder.Files.InUse())
		}
		// The dumps are only known now.
		if err := files.CheckOutput(options.Output, session.Contents()...); err != nil {
			return err
		}
		if err := stage.write(ctx, r.layout); err != nil {
			return err
		}
		return cmp.Or(r.out.Finish(stage.binaries), out.Flush())
	})
	if err == nil {
		err = stage.commit(ctx, out, options.Output.Path)
	}
	if err != nil {
		return nil, err
	}

	session.Written = stage.paths
	result := session.Report()
	warn := func(kind diag.Kind, message string) {
		result.Warnings = append(result.Warnings, diag.NewWarning(kind, "", message))
	}
	if whyKept != "" {
		warn(diag.KindStacksKept, "the stack dumps are kept, for perf to unwind: "+whyKept)
	} else if why := session.WhyNotUnwound(); why != "" && !keep {
		warn(diag.KindCallChains, why)
	}
	if len(result.Processes) == 0 {
		warn(diag.KindUnnamed, "no sample is in JIT code, so there was nothing to name")
	}
	if err := fillCache(ctx, options.Caches, stage.binaries); err != nil {
		warn(diag.KindBuildIDCache, fmt.Sprintf("perf's build-id cache was not filled, which perf archive and running containers need: %v", err))
	}
	return result, nil
}

func fillCache(ctx context.Context, caches []perfcache.Cache, binaries []perfdata.BuildID) error {
	for _, cache := range caches {
		for _, binary := range binaries {
			if err := cache.Add(ctx, binary.Path, binary.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
