package symfile

import (
	"debug/dwarf"
	"errors"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/interval"
)

// readCalls returns the innermost inlined call at each address of a unit.
func readCalls(data *dwarf.Data, unit *dwarf.Entry, fileName func(number int64) dump.Text) (*interval.Tree[*dump.Call], error) {
	calls, callees := interval.NewTree[*dump.Call](), map[dwarf.Offset]string{}
	reader := data.Reader()
	reader.Seek(unit.Offset)
	// open holds the call at each level of nesting. It is nil for the unit and for a function.
	var open []*dump.Call
	for {
		entry, err := reader.Next()
		if entry == nil {
			return calls, err
		}
		var call *dump.Call
		switch {
		case entry.Tag == 0 && len(open) > 0:
			open = open[:len(open)-1]
		case entry.Tag == dwarf.TagSubprogram && entry.Val(dwarf.AttrInline) != nil:
			callees[entry.Offset], _ = entry.Val(dwarf.AttrName).(string)
		case entry.Tag == dwarf.TagInlinedSubroutine && len(open) > 0:
			origin, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
			file, _ := entry.Val(dwarf.AttrCallFile).(int64)
			line, _ := entry.Val(dwarf.AttrCallLine).(int64)
			from := dump.Line{File: fileName(file), Line: uint32(line), Call: open[len(open)-1]}
			call = &dump.Call{Function: dump.Text(callees[origin]), From: from}
			ranges, _ := data.Ranges(entry) // unreadable ones are missing ones
			for _, r := range ranges {
				calls.Put(interval.Range{Lo: r[0], Hi: r[1]}, call)
			}
		}
		if entry.Children {
			open = append(open, call)
		}
		const unitAndFunction = 2
		if len(open) > dump.MaxDepth+unitAndFunction {
			return calls, errors.New("its inlined calls are nested too deeply")
		}
		if len(open) == 0 {
			return calls, nil
		}
	}
}
