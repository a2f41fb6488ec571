package merge

import (
	"encoding/binary"
	"strings"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/native"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
)

// code holds the mappings, functions and frames of a sum, by what makes them the same on every host.
type code struct {
	sum       *profile.Profile
	mappings  map[mappingKey]*profile.Mapping
	scripts   map[dump.Script]*dump.Script
	functions map[profile.Function]*profile.Function
	// lines numbers each distinct line, so that a frame's lines make a short key.
	lines    map[profile.Line]int32
	allLines []profile.Line
	frames   map[frameKey]profile.FrameID
}

// A mappingKey tells a part of a file from all others, wherever it was loaded.
type mappingKey struct {
	file, buildID string
	offset, size  uint64
	// start is only set for memory that is no file's.
	start uint64
}

type frameKey struct {
	mapping               *profile.Mapping
	address               uint64
	lines                 string
	isFolded, isUncertain bool
}

func newCode(sum *profile.Profile) *code {
	return &code{
		sum: sum, mappings: map[mappingKey]*profile.Mapping{}, scripts: map[dump.Script]*dump.Script{},
		functions: map[profile.Function]*profile.Function{}, lines: map[profile.Line]int32{},
		frames: map[frameKey]profile.FrameID{},
	}
}

// add returns the stack in the sum for each of a part's.
func (c *code) add(part *profile.Profile) []profile.StackID {
	mappings := map[*profile.Mapping]*profile.Mapping{}
	for _, m := range part.Mappings {
		mappings[m] = c.addMapping(m)
	}
	functions := c.addFunctions(part.Functions())
	frames := make([]profile.FrameID, len(part.Frames))
	for i, frame := range part.Frames {
		frames[i] = c.addFrame(frame, mappings[frame.Mapping], functions)
	}
	stacks := make([]profile.StackID, part.Stacks.Len())
	var stack []profile.FrameID
	for i := range stacks {
		stack = part.Stacks.Append(stack[:0], profile.StackID(i))
		for k, id := range stack {
			stack[k] = frames[id-1]
		}
		stacks[i] = c.sum.Stacks.Intern(stack)
	}
	return stacks
}

func (c *code) addMapping(m *profile.Mapping) *profile.Mapping {
	key := mappingKey{file: m.File, buildID: m.BuildID, offset: m.Offset, size: m.Limit - m.Start}
	if m.File == "" || m.IsAnonymous() {
		key.start = m.Start
	} else if strings.HasPrefix(m.File, native.KernelPath) { // whose offset is an address of one boot
		key.offset = m.Offset - m.Start
	}
	known := c.mappings[key]
	if known == nil {
		known = new(*m)
		c.mappings[key], c.sum.Mappings = known, append(c.sum.Mappings, known)
	}
	known.HasFunctions = known.HasFunctions || m.HasFunctions
	known.HasFiles = known.HasFiles || m.HasFiles
	known.HasLines = known.HasLines || m.HasLines
	known.HasInlined = known.HasInlined || m.HasInlined
	return known
}

// addFunctions returns the function in the sum for each of a part's.
func (c *code) addFunctions(all []*profile.Function) map[*profile.Function]*profile.Function {
	functions := make(map[*profile.Function]*profile.Function, len(all))
	scripts := map[*dump.Script]*dump.Script{} // which spares each function the hashing of its script's text
	for _, f := range all {
		if f.Script != nil && scripts[f.Script] == nil {
			scripts[f.Script] = c.addScript(f.Script)
		}
		key := *f
		key.Script = scripts[f.Script]
		if c.functions[key] == nil {
			c.functions[key] = new(key)
		}
		functions[f] = c.functions[key]
	}
	return functions
}

// addScript drops where a script was logged, which only the search for its source map has needed.
func (c *code) addScript(ran *dump.Script) *dump.Script {
	key := dump.Script{Location: ran.Location, Text: ran.Text, Mapped: ran.Mapped}
	if c.scripts[key] == nil {
		c.scripts[key] = new(key)
	}
	return c.scripts[key]
}

// addFrame moves a frame to where the sum has its mapping. Generated code that has a name loses its
// address, which is another in every run.
func (c *code) addFrame(
	frame profile.Frame, mapping *profile.Mapping, functions map[*profile.Function]*profile.Function,
) profile.FrameID {
	if !frame.IsBare() && frame.Lines[0].Function.Kind.IsGenerated() {
		frame.Address = 0
	} else if mapping != nil {
		frame.Address += mapping.Start - frame.Mapping.Start
	}
	var numbers []byte
	lines := make([]profile.Line, len(frame.Lines))
	for i, line := range frame.Lines {
		line.Function = functions[line.Function]
		lines[i] = line
		numbers = binary.AppendUvarint(numbers, uint64(profile.Intern(c.lines, &c.allLines, line, line)))
	}
	frame.Mapping, frame.Lines = mapping, lines
	key := frameKey{mapping, frame.Address, string(numbers), frame.Folded, frame.IsUncertain}
	if c.frames[key] == 0 {
		c.frames[key] = c.sum.AddFrame(frame)
	}
	return c.frames[key]
}
