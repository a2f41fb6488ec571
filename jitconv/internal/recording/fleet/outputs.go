package fleet

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// An Output is where inject writes a member: to Name in the directory Dir, which lies below Root.
type Output struct{ Root, Dir, Name string }

// Path returns the whole path.
func (o Output) Path() string { return filepath.Join(o.Root, o.Dir, o.Name) }

// PlanOutputs returns an output for each member. The outputs mirror the inputs under root, from the
// directory that those have in common. If root is empty, they go beside their inputs.
// Members that would share an output fail.
func (f *Fleet) PlanOutputs(root string) map[*Member]Output {
	outputs, writers, common := map[*Member]Output{}, map[string]*Member{}, f.commonDir()
	for _, m := range f.Members {
		if m.Err != nil {
			continue
		}
		out := Output{Root: root, Name: injectedName(m.Name)}
		mirrored := common
		if root == "" {
			out.Root, mirrored = m.top, absolute(m.top)
		}
		out.Dir, _ = filepath.Rel(mirrored, absolute(m.home)) // both are absolute
		path := absolute(out.Path())
		if other := writers[path]; other != nil {
			m.refuseToShare(out, other)
			other.refuseToShare(out, m)
		}
		outputs[m], writers[path] = out, m
	}
	return outputs
}

func (m *Member) refuseToShare(out Output, other *Member) {
	const format = "%s would be written to %s too; rename one, or inject them separately"
	m.Err = cmp.Or(m.Err, diag.InFile(m.Name, diag.Errorf(diag.ErrRefused, format, other.Name, out.Path())))
}

// commonDir returns the deepest directory that holds all inputs.
func (f *Fleet) commonDir() (common string) {
	for _, m := range f.Members {
		if m.top == "" { // an archive that could not be opened
			continue
		}
		top := absolute(m.top)
		common = cmp.Or(common, top)
		for common != "/" && !strings.HasPrefix(top+"/", common+"/") {
			common = filepath.Dir(common)
		}
	}
	return common
}
