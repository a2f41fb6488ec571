package hotspot

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// kotlinc 2.3 has written this for a file of 13 lines, which calls inline functions on lines 4 and 8.
const jobSMAP = "SMAP\nJob.kt\nKotlin\n*S Kotlin\n*F\n+ 1 Job.kt\napp/JobKt\n+ 2 Stir.kt\nutil/StirKt\n" +
	"+ 3 _Arrays.kt\nkotlin/collections/ArraysKt___ArraysKt\n*L\n1#1,14:1\n6#2,2:15\n3#2,6:17\n14069#3,2:23\n" +
	"*S KotlinDebug\n*F\n+ 1 Job.kt\napp/JobKt\n*L\n4#1:15,2\n4#1:17,6\n8#1:23,2\n*E\n"

func TestKotlinsLinesLeadToItsSource(t *testing.T) {
	withoutCalls, _, _ := strings.Cut(jobSMAP, "*S KotlinDebug")
	const withMadeUp = "*F\n+ 2 fake.kt\nkotlin/jvm/internal/FakeKt\n*L\n1#2:15\n"
	for _, c := range []struct {
		text   string
		number uint32
		want   string
	}{
		{jobSMAP, 9, "app/Job.kt:9"}, {jobSMAP, 15, "app/Job.kt:4"}, {jobSMAP, 22, "app/Job.kt:4"},
		{jobSMAP, 23, "app/Job.kt:8"}, {jobSMAP, 24, "app/Job.kt:8"},
		{withoutCalls, 16, "util/Stir.kt:7"}, {withoutCalls, 17, "util/Stir.kt:3"},
		{withMadeUp, 15, "Own.kt:0"}, {"", 15, "Own.kt:15"},
		{"*L\n1#1,5:15,0\n7#9:15\n+ 1 Cut.kt", 15, "Own.kt:7"},
	} {
		got := parseSMAP(c.text).resolve(line{number: c.number, file: "Own.kt"})
		Equal(t, fmt.Sprintf("line %d by %q", c.number, c.text), fmt.Sprint(got.file, ":", got.number), c.want)
	}
}

func TestAKotlinMethodHasTheLinesOfItsCalls(t *testing.T) {
	for _, version := range versions {
		p := newProgram(version)
		method := p.addMethod("app/JobKt", "job", "()V", 22)
		p.setConstants(method, "job", "()V", "Job.kt", "", jobSMAP[:100], jobSMAP[100:], "Code")
		code := p.compile(3, 8, stretch{afterFrame, []scope{{method, 0}}}, stretch{afterCall, []scope{{method, 12}}})
		vm, log := p.mustOpen(t)
		vm.Survey(nil)
		Equal(t, "the first call", log.describe(code), "void app.JobKt.job() [tier4] app/Job.kt:4")
		Equal(t, "the second call", log.describe(code+afterCall), "void app.JobKt.job() [tier4] app/Job.kt:8")
	}
}
