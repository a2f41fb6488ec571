package assemble

import (
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

func TestARuntimesLibraryIsNotTheProgramsOwnCode(t *testing.T) {
	const run, park = "void java.lang.Thread.run();", ";void jdk.internal.misc.Unsafe.park(boolean, long)"
	for stack, want := range map[string]stackKind{
		run + "void app.Task.serve()" + park:                                                     withOwnCode,
		run + "void io.netty.Loop.run()" + park:                                                  withOwnCode,
		run + "void java.lang.VirtualThread.unblockVirtualThreads()":                             withoutOwnCode,
		run + "void sun.nio.ch.Poller.pollerLoop()":                                              withoutOwnCode,
		run + "void java.util.concurrent.DelayScheduler.loop()" + park:                           awaitsWork,
		run + "void java.util.concurrent.DelayScheduler.loop();void app.Task.onTimeout()" + park: withOwnCode,
	} {
		p := dumptest.Profile(stack)
		Equal(t, stack, kindsOfStacks(p)[p.Samples.List[0].Stack], want)
	}
}
