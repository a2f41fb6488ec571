package assemble_test

import (
	"bytes"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/jitconv/jitconv/jitconv/internal/files"
	"github.com/jitconv/jitconv/jitconv/internal/profile"
	"github.com/jitconv/jitconv/jitconv/internal/profile/assemble"
	"github.com/jitconv/jitconv/jitconv/internal/profile/export"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func buildFrom(t *testing.T, data []byte, options assemble.Options) *assemble.Result {
	t.Helper()
	in, err := files.Open(t.Context(), files.Input{Reader: bytes.NewReader(data)})
	Check(t, err)
	defer in.Close()
	result, err := assemble.From(t.Context(), in, options)
	Check(t, err)
	return result
}

func encode(t *testing.T, p *pprof.Profile) []byte {
	var encoded bytes.Buffer
	Check(t, p.WriteUncompressed(&encoded))
	return encoded.Bytes()
}

// twoEvents returns a saved profile, whose first location has an inlined function.
func twoEvents() *pprof.Profile {
	jit := &pprof.Mapping{ID: 1, File: "[jit]", Limit: 1 << 40, HasFunctions: true, HasInlineFrames: true}
	inner := &pprof.Function{ID: 1, Name: "JS:*inner /a.js:7:1", Filename: "/a.js", StartLine: 7}
	outer := &pprof.Function{ID: 2, Name: "JS:*outer /a.js:1:1", SystemName: "JS:*outer /a.js:1:1", Filename: "/a.js"}
	both := &pprof.Location{ID: 1, Mapping: jit, Address: 16, Line: []pprof.Line{{Function: inner, Line: 8, Column: 2}, {Function: outer, Line: 2}}}
	alone := &pprof.Location{ID: 2, Mapping: jit, IsFolded: true, Line: []pprof.Line{{Function: outer, Line: 3}}}
	return &pprof.Profile{
		SampleType:        []*pprof.ValueType{{Type: "samples", Unit: "count"}, {Type: "cycles", Unit: "count"}, {Type: "faults", Unit: "count"}},
		DefaultSampleType: "cycles", PeriodType: &pprof.ValueType{Type: "cycles", Unit: "count"}, Period: 3,
		Comments: []string{"one", "", "two"}, DropFrames: "a", KeepFrames: "b", DocURL: "c", TimeNanos: 4, DurationNanos: 5,
		Mapping: []*pprof.Mapping{jit}, Function: []*pprof.Function{inner, outer}, Location: []*pprof.Location{both, alone},
		Sample: []*pprof.Sample{
			{Location: []*pprof.Location{both}, Value: []int64{5, 400, 1}, Label: map[string][]string{"key": {"x", "y"}}},
			{Location: []*pprof.Location{alone}, Value: []int64{2, -200, 0}, NumLabel: map[string][]int64{"size": {9}}, NumUnit: map[string][]string{"size": {"bytes"}}},
		},
	}
}

func TestASavedProfileLosesNothing(t *testing.T) {
	var out bytes.Buffer
	Check(t, export.Pprof(&out, buildFrom(t, encode(t, twoEvents()), assemble.Options{}).Profile))
	got, err := pprof.Parse(&out)
	Check(t, err)
	Equal(t, "text", got.String(), twoEvents().String())
	Equal(t, "bytes", encode(t, got), encode(t, twoEvents()))
}

func TestFoldedStacksOfASavedProfileHoldOneEvent(t *testing.T) {
	const both, alone = "JS:*outer /a.js:1:1;JS:*inner /a.js:7:1", "JS:*outer /a.js:1:1"
	for event, want := range map[string]string{"faults": both + " 1\n", "": alone + " -200\n" + both + " 400\n"} {
		result := buildFrom(t, encode(t, twoEvents()), assemble.Options{Event: event, OneEvent: true})
		var out strings.Builder
		Check(t, export.Folded(&out, result.Profile))
		Equal(t, event, out.String(), want)
		Equal(t, "warns of the other event", len(result.Report.Warnings) == 1, event == "")
	}
}

func TestALocationWithSeveralLinesIsJITCode(t *testing.T) {
	result := buildFrom(t, encode(t, twoEvents()), assemble.Options{})
	for _, f := range result.Profile.Functions() {
		Equal(t, f.Name, f.Kind, profile.Program)
	}
	Equal(t, "named", result.Report.Processes[0].Named, 7)
}

func TestSamplesKeepTheirTimesOnRequest(t *testing.T) {
	r := dumptest.NewRecording()
	r.Exec(1, 7, "vm")
	r.Sample(20, 7, 0x100)
	r.Sample(30, 7, 0x100)
	Equal(t, "summed", buildFrom(t, r.Bytes(), assemble.Options{}).Profile.Samples.List, []profile.Sample{{}})
	Equal(t, "apart", buildFrom(t, r.Bytes(), assemble.Options{KeepTimes: true}).Profile.Samples.List, []profile.Sample{{Time: 20}, {Time: 30}})
}
