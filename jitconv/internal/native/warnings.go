package native

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/diag"
)

// Warnings tells of the binaries that could not be used.
func Warnings(binaries []*Binary) (warnings []diag.Warning) {
	var unread []string
	var fix string
	for _, b := range binaries {
		for _, img := range b.images() {
			if why := img.skipped.Load(); why != nil {
				warnings = append(warnings, diag.NewWarning(diag.KindNativeSymbols, b.Path, "a part of it is skipped, since "+(*why).Error()))
			}
		}
		switch {
		case b.Err == nil:
		case errors.Is(b.Err, ErrMismatch) || errors.Is(b.Err, ErrOtherFile):
			warnings = append(warnings, diag.NewWarning(diag.KindBuildID, b.Path, "its frames are unnamed: "+b.Err.Error()+"; give the right one with --symfs"))
		case !strings.HasPrefix(b.Path, "["): // the vDSO is no file, and nothing can be done
			unread = append(unread, fmt.Sprintf("%s (%v)", b.Path, b.Err))
			if errors.Is(b.Err, ErrNotFound) {
				fix = "; run where they were recorded, give copies with --symfs, or unpack perf archive's output into ~/.debug"
			}
		}
	}
	if len(unread) > 0 {
		warnings = append(warnings, diag.NewWarning(diag.KindNativeSymbols, "", "native frames are unnamed in "+diag.List(unread)+fix))
	}
	return warnings
}
