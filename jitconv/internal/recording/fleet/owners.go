package fleet

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/recording/replay"
)

// Share readies options for use with every member. It returns what gives those for one member,
// and what to call once all are done.
func (f *Fleet) Share(options replay.Options) (forMember func(*Member) replay.Options, release func()) {
	release = options.ShareTrees()
	options.Kernels = new(native.Kernels)
	all := newOwners(f.Members)
	return func(m *Member) replay.Options {
		own := options
		if len(f.Members) > 1 {
			own.IsAnothers = all.testFor(m)
		}
		return own
	}, release
}

// owners tells from the path of a dump or a map which recordings it may be for. It is safe for concurrent use.
type owners struct {
	// dirs holds the real path of each directory with a member, and hosts the short name of each host.
	dirs, hosts map[string]bool
	mutex       sync.Mutex
	known       map[string]claim
}

// A claim is what the path of a directory says of the files in it.
type claim struct {
	// dir is the nearest directory with a member, at or above it, or else the root.
	dir string
	// hosts holds those that its path names.
	hosts []string
}

func newOwners(members []*Member) *owners {
	o := &owners{dirs: map[string]bool{}, hosts: map[string]bool{}, known: map[string]claim{}}
	for _, m := range members {
		o.dirs[m.realDir()], o.hosts[shortName(m.header.host)] = true, true
	}
	delete(o.hosts, "")
	return o
}

// shortName returns web1 for web1.example.org, and for web1.tar.gz.
func shortName(name string) string {
	short, _, _ := strings.Cut(name, ".")
	return short
}

func (m *Member) realDir() string { return absolute(m.Show(resolved(filepath.Dir(m.Input.Path)))) }

// testFor returns what reports whether a file is for another member than m.
func (o *owners) testFor(m *Member) func(path string) bool {
	dir, host := m.realDir()+"/", shortName(m.header.host)
	return func(path string) bool {
		c := o.claimOn(filepath.Dir(path))
		// A directory above m's may hold files for all below it.
		isInOtherDir := !strings.HasPrefix(dir, c.dir+"/") && c.dir != "/"
		return isInOtherDir || len(c.hosts) > 0 && !slices.Contains(c.hosts, host)
	}
}

func (o *owners) claimOn(dir string) claim {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	c, isKnown := o.known[dir]
	if isKnown {
		return c
	}
	c.dir = absolute(resolved(dir))
	for !o.dirs[c.dir] && c.dir != "/" {
		c.dir = filepath.Dir(c.dir)
	}
	for part := range strings.SplitSeq(dir, "/") {
		if o.hosts[shortName(part)] {
			c.hosts = append(c.hosts, shortName(part))
		}
	}
	o.known[dir] = c
	return c
}
