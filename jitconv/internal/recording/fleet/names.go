package fleet

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/recording/perfdata"
)

// injectedSuffix ends the name of each recording that inject writes for a fleet.
const injectedSuffix = ".jit.data"

var (
	// surelyRecording matches the names that only recordings have, such as perf-1.data, web.perf.data
	// and those from perf record --switch-output.
	surelyRecording = regexp.MustCompile(`(^|[-_.])perf([-_.].*)?\.data(\.\d+)?$`)
	// neverRecording matches the names of the files that lie around recordings in great numbers.
	neverRecording = regexp.MustCompile(`\.(so|elf|dump|map|log)$`)
	// perfCodeFile matches the paths of the ELF files from perf inject --jit.
	perfCodeFile = regexp.MustCompile(`/jitted-\d+-\d+\.so$`)
	// holdsRecordings matches the names of recordings and archives, however they are packed.
	holdsRecordings = regexp.MustCompile(`\.(data|tar|tgz|zip|7z|rar)(\.|$)`)
)

func mayHoldRecording(name string) bool { return holdsRecordings.MatchString(name) }

// isRecording goes by a file's content. A file with the name of a recording always counts,
// so that a broken one is reported.
func isRecording(path string) bool {
	name := files.TrimCompression(filepath.Base(path))
	if neverRecording.MatchString(name) {
		return false
	}
	return surelyRecording.MatchString(name) || perfdata.IsRecording(path)
}

// whyNoInput says why a recording that was found in a tree does not count, or is "".
func whyNoInput(m *Member) string {
	name := files.TrimCompression(filepath.Base(m.Name))
	if strings.HasSuffix(name, ".old") {
		return "perf has replaced it; name it to use it"
	}
	if perfdata.IsInjected(name) || m.header.isFromJitconv {
		return "it is an output of inject; name it to use it"
	}
	return ""
}

// A header is what a fleet needs to know of a recording before it is read.
type header struct {
	host string
	// isFromJitconv and isFromPerf say whose inject has added ELF files of JIT code.
	isFromJitconv, isFromPerf bool
}

func peek(path string) (h header) {
	recorded := perfdata.Peek(path)
	if recorded == nil {
		return h
	}
	h.host = recorded.Hostname()
	for binary := range recorded.BuildIDs() {
		if perfCodeFile.MatchString(binary) {
			h.isFromPerf = true
		} else if strings.HasPrefix(filepath.Base(binary), "jitted-") || strings.Contains(binary, ".data.syms/") {
			h.isFromJitconv = true
		}
	}
	return h
}

// injectedName returns the name of inject's output for a recording: perf.jit.data for perf.data.gz.
func injectedName(path string) string {
	return strings.TrimSuffix(files.TrimCompression(filepath.Base(path)), ".data") + injectedSuffix
}

// areEqual reports whether two members' files have the same bytes.
func areEqual(a, b *Member) (equal bool) {
	var contents []*files.Content
	for _, m := range []*Member{a, b} {
		content, err := files.OpenRaw(m.Input.Path)
		if err != nil {
			return false
		}
		defer content.Close()
		contents = append(contents, content)
	}
	err := files.Guard(func() error { return files.VerifyAll(contents) }, func() error {
		equal = bytes.Equal(contents[0].Data, contents[1].Data)
		return nil
	})
	return equal && err == nil
}

// skipDerived leaves out each member that was made from another one beside it, since it has the same samples.
func (f *Fleet) skipDerived() {
	originals := map[string]*Member{} // by the path of a file that may be made from them
	usualIn := map[string]*Member{}   // each directory's perf.data
	for _, m := range f.Members {
		dir := filepath.Dir(m.Name)
		if filepath.Base(m.Name) == perfdata.UsualName {
			usualIn[dir] = m
		}
		originals[filepath.Join(dir, injectedName(m.Name))] = m
		for _, suffix := range files.CompressionSuffixes() {
			originals[filepath.Clean(m.Name)+suffix] = m
		}
	}
	f.Members = slices.DeleteFunc(f.Members, func(m *Member) bool {
		original := originals[filepath.Clean(m.Name)]
		usual := usualIn[filepath.Dir(m.Name)]
		if original == nil && usual != nil && usual != m && (m.header.isFromPerf || areEqual(m, usual)) {
			original = usual // a backup, or perf inject's output, may have any name
		}
		if original != nil {
			f.skip(m, "it was made from "+original.Name)
		}
		return original != nil
	})
}
