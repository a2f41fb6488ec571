package hotspot

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// Kotlin copies the body of an inline function into its caller, and numbers the copy's lines past the end of the
// caller's file. The class's SMAP (JSR 45) says what those numbers stand for, in two parts that it calls strata:
//
//	*S Kotlin        where each line was written
//	*F
//	+ 2 Stir.kt      a file's number and name, and on the next line its class
//	util/StirKt
//	*L
//	6#2,3:15         the 3 lines from 6 on in file 2 have the numbers from 15 on
//	*S KotlinDebug   where each inline function was called
//	*L
//	4#1:15,3         line 4 in file 1 has the 3 numbers from 15 on
//	*E

const smapStart, smapEnd = "SMAP\n", "*E\n"

// An smap leads from the line numbers of a class to its source. The zero value changes nothing.
type smap struct{ calls, origins []lineRange }

// A lineRange gives each of count lines, from firstLine on, step numbers.
type lineRange struct {
	file                                string
	firstLine, count, firstNumber, step uint64
}

var (
	smapFile  = regexp.MustCompile(`^\+ (\d+) (.+)$`)
	smapRange = regexp.MustCompile(`^(\d{1,9})(?:#(\d+))?(?:,(\d{1,9}))?:(\d{1,9})(?:,(\d{1,9}))?$`)
)

// parseSMAP skips all that it does not understand.
func parseSMAP(text string) (s smap) {
	stratum, files, fileID := &s.origins, map[string]string{}, ""
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line == "*S KotlinDebug" {
			stratum = &s.calls
		}
		if file := smapFile.FindStringSubmatch(line); file != nil && i+1 < len(lines) {
			directory, _ := path.Split(lines[i+1])
			files[file[1]] = directory + file[2]
		}
		if given := smapRange.FindStringSubmatch(line); given != nil {
			fileID = cmp.Or(given[2], fileID)
			*stratum = append(*stratum, lineRange{
				file: files[fileID], firstLine: numberOr1(given[1]), count: numberOr1(given[3]),
				firstNumber: numberOr1(given[4]), step: numberOr1(given[5]),
			})
		}
	}
	return s
}

func numberOr1(digits string) uint64 {
	number, _ := strconv.ParseUint(cmp.Or(digits, "1"), 10, 32) // the pattern allows nothing else
	return number
}

func (r lineRange) holds(number uint64) bool { return number-r.firstNumber < r.count*r.step }

// resolve returns the position that a line stands for. Inlined code gets the line of its call,
// since the SMAP does not name the function that the code came from.
func (s smap) resolve(l line) line {
	const madeUp = "kotlin/jvm/internal/fake.kt" // the file of code that has no source
	number := uint64(l.number)
	for _, r := range s.calls {
		if r.holds(number) {
			return line{l.bci, uint32(r.firstLine), cmp.Or(r.file, l.file)}
		}
	}
	for _, r := range s.origins {
		if !r.holds(number) {
			continue
		}
		if r.file == madeUp {
			return line{l.bci, 0, l.file}
		}
		return line{l.bci, uint32(r.firstLine + (number-r.firstNumber)/r.step), cmp.Or(r.file, l.file)}
	}
	return l
}

// A classID tells a class from those that had its constant pool's address before.
type classID struct {
	pool, slots uint64
	name        string
}

// smapOf returns the SMAP of the class that has a pool and a source file.
func (vm *jvm) smapOf(r *methodReader, pool uint64, class, file string) smap {
	const mostClasses = 1 << 14
	if extension := path.Ext(file); extension != ".kt" && extension != ".kts" {
		return smap{}
	}
	id := classID{pool, r.Number(pool, r.poolSlots), class}
	found, isKnown := vm.smaps[id]
	if isKnown {
		return found
	}
	if len(vm.smaps) == mostClasses {
		clear(vm.smaps)
	}
	if found = parseSMAP(r.smapText(id)); !r.Failed {
		vm.smaps[id] = found
	}
	return found
}

// smapText looks among a class's constants. HotSpot drops the attribute SourceDebugExtension unless a debugger
// is loaded, but Kotlin 1.8 and later repeats the text in an annotation, in several constants if it is long.
func (r *methodReader) smapText(class classID) string {
	const utf8Tag, mostSlots, longest = 1, 1 << 16, 1 << 20
	if !r.poolTags.Exists() || !r.tagsStart.Exists() {
		return ""
	}
	tags := r.Bytes(r.Number(class.pool, r.poolTags)+r.tagsStart.Offset, min(class.slots, mostSlots))
	var text strings.Builder
	for index, tag := range tags {
		if tag != utf8Tag {
			continue
		}
		symbol := r.inPool(class.pool, uint64(index))
		start, length := symbol+r.symbolText.Offset, r.Number(symbol, r.symbolLength)
		if text.Len() > 0 || string(r.Bytes(start, min(length, uint64(len(smapStart))))) == smapStart {
			text.Write(r.Bytes(start, length))
		}
		if strings.HasSuffix(text.String(), smapEnd) || text.Len() > longest {
			break
		}
	}
	return text.String()
}
