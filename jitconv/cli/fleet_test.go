package cli_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/jitconv/jitconv/jitconv/internal/testing/dumptest"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// twoHosts returns a tree of three recordings with one pid, on clocks that lie hours apart. Each has a
// function of its own for its first 10 ms, and then for as long one that all have.
func twoHosts(t *testing.T) Dir {
	const pid, heap, hostnameFeature, hour = 7, 0x7f00_0000_0000, 3, 3600 * dumptest.Second
	dir := NewDir(t)
	for i, host := range []string{"web", "db<b>", "web"} {
		r, start := dumptest.NewRecording(), uint64(i+1)*hour
		r.Text(hostnameFeature, host)
		r.Exec(start, pid, "node")
		r.Map(start, pid, heap, 1<<20, "//anon")
		for n := range uint64(80) {
			r.Sample(start+n*dumptest.Period, pid, heap+n/40*0x10)
		}
		dir.Write(fmt.Sprint("run", i, "/perf.data"), r.Bytes())
		names := fmt.Appendf(nil, "%x 10 JS:*own%d /a.js:1:1\n%x 10 JS:*shared /a.js:9:1\n", heap, i, heap+0x10)
		dir.Write(fmt.Sprint("run", i, "/perf-7.map"), names)
	}
	return dir
}

func TestThePageGroupsTracksByHostAndRecording(t *testing.T) {
	b, dir := newBrowser(t), twoHosts(t)
	complaints := b.complaints()
	saved := NewDir(t).Path("fleet.pb.gz")
	dir.Run("jitconv", "pprof", "-o", saved, dir.Path(""))
	for _, input := range []string{saved, dir.Path("")} {
		b.open(input)
		Equal(t, "rows", b.texts("#tracks .name"), []string{
			"db<b>", dir.Path("run1/perf.data"), "node 7",
			"web", dir.Path("run0/perf.data"), "node 7", dir.Path("run2/perf.data"), "node 7",
		})
		Contains(t, b.texts("#about")[0], "3 recordings from 2 hosts")
		b.press("3")
		Equal(t, "all", b.timesInTable("JS:sh"), map[string]times{"JS:shared": {30, 30}})
		b.click(".host", "web")
		want := map[string]times{"JS:own0": {10, 10}, "JS:own2": {10, 10}, "JS:shared": {20, 20}}
		Equal(t, "one host", b.timesInTable("JS:"), want)
	}
	b.drag(".lane", 0.6, 1)
	Equal(t, "each starts at 0", len(b.timesInTable("JS:")), 1)
	Equal(t, "complaints", complaints(), nil)
}

func TestFirefoxGetsAProcessForEachRecording(t *testing.T) {
	var p struct {
		Threads []struct{ ProcessName, PID, TID string }
	}
	Check(t, json.Unmarshal([]byte(twoHosts(t).Run("jitconv", "view", ".", "--format", "firefox", "-o", "-")), &p))
	Equal(t, "threads", fmt.Sprint(p.Threads), "[{node (db<b> run1/perf.data) 7.0 7.0} "+
		"{node (web run0/perf.data) 7.1 7.1} {node (web run2/perf.data) 7.2 7.2}]")
}
