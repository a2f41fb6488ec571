package v8log_test

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/dump"
	"github.com/jitconv/jitconv/jitconv/internal/dump/v8log"
	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestALogThatWasMarkedByAnEarlierRecordIsOnTheSamplesClock(t *testing.T) {
	log := dumptest.NewV8Log()
	log.Line("code-creation,Script,10,2000000,0x501,9, jitconv-clock-%d:1:1,0x500,~", 70*dump.Second)
	log.Optimised(3*dump.Second, 0x1000, 0x10, dumptest.V8Function{ID: 0x600, Name: "f /a.js:1:1"}, ",,")
	b := dump.NewBuilder("v8.log", log.Data, dump.ReadOptions{})
	Check(t, v8log.Read(b))
	Equal(t, "it has a clock of its own", b.OwnClock, false)
	Equal(t, "the time of f", b.Regions[0].Time, 71*dump.Second)
}
