package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jitconv/jitconv/jitconv"
	"github.com/jitconv/jitconv/jitconv/internal/record/proc"
	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// workSource is a program that does what its arguments say, in their order. Times are in seconds on the CPU.
const workSource = `
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

double used(void) {
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}
void computes(double seconds) {
	for (double end = used() + seconds; used() < end;) for (volatile int i = 0; i < 500000; i++);
}
void reads(double seconds) {
	static char room[1 << 20];
	int random = open("/dev/urandom", O_RDONLY);
	for (double end = used() + seconds; used() < end && read(random, room, sizeof room) > 0;);
}
// switches hands a byte back and forth with a child on the same processor.
void switches(int turns) {
	int there[2], back[2];
	char byte = 0, isParent = !pipe(there) && !pipe(back) && fork();
	if (isParent) write(there[1], &byte, 1);
	while (turns--) read(isParent ? back[0] : there[0], &byte, 1), write(isParent ? there[1] : back[1], &byte, 1);
	isParent ? wait(0) : (exit(0), 0);
}
void *in_thread(void *seconds) { computes(atof(seconds)); return 0; }
void *idles(void *unused) { pause(); return 0; }
void *execs(void *args) { execv(*(char **)args, args); return 0; }
double usage(int who) {
	struct rusage u;
	getrusage(who, &u);
	return u.ru_utime.tv_sec + u.ru_stime.tv_sec + (u.ru_utime.tv_usec + u.ru_stime.tv_usec) / 1e6;
}
int measures(void) {
	wait(0);
	return printf("%f\n", usage(RUSAGE_SELF) + usage(RUSAGE_CHILDREN)) < 0;
}
void moves(int cpu) {
	cpu_set_t only = {0};
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof only, &only);
}
int main(int count, char **args) {
	pthread_t thread;
	setbuf(stdout, 0);
#define IS(word) (strcmp(*args, word) == 0)
	while (*++args) {
		if (IS("compute")) computes(atof(*++args));
		else if (IS("read")) reads(atof(*++args));
		else if (IS("switch")) switches(atoi(*++args));
		else if (IS("sleep")) usleep(1e6 * atof(*++args));
		else if (IS("move")) moves(atoi(*++args));
		else if (IS("ready")) printf("%d\n", getpid());
		else if (IS("used")) printf("%f\n", used());
		else if (IS("hide")) prctl(PR_SET_DUMPABLE, 0);
		else if (IS("stop-parent")) kill(getppid(), SIGSTOP);
		else if (IS("resume-parent")) kill(getppid(), SIGCONT);
		else if (IS("thread")) pthread_create(&thread, 0, in_thread, *++args), pthread_join(thread, 0);
		else if (IS("idlers")) for (int n = atoi(*++args); n > 0; n--) pthread_create(&thread, 0, idles, 0);
		else if (IS("exec-in-thread")) pthread_create(&thread, 0, execs, args + 1), pause();
		else if (IS("exec")) execvp(args[1], args + 1), exit(127);
		else if (IS("child") && fork()) return wait(0) < 0;
		else if (IS("child")) prctl(PR_SET_PDEATHSIG, SIGKILL);
		else if (IS("measure") && fork()) return measures();
	}
}`

// A workshop is a directory in which one user runs jitconv and the program ./work.
type workshop struct {
	Dir
	t       *testing.T
	jitconv string
	// asUser goes before each command.
	asUser []string
	// stolen is how many seconds the host has withheld from this machine during the last recording.
	stolen *float64
}

// asNobody runs a command without privileges.
var asNobody = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "HOME=/nowhere"}

// newWorkshop returns a workshop of the user who runs the tests.
func newWorkshop(t *testing.T) workshop {
	t.Helper()
	NeedRecording(t)
	w := workshop{Dir: NewDir(t), t: t, jitconv: Command(t), stolen: new(float64)}
	w.Run("gcc", "-pthread", "-o", "work", w.Write("work.c", []byte(workSource)))
	return w
}

// newUsersWorkshop returns a workshop of an ordinary user.
func newUsersWorkshop(t *testing.T) workshop {
	t.Helper()
	w := newWorkshop(t)
	if paranoid := strings.TrimSpace(string(ReadFile(t, "/proc/sys/kernel/perf_event_paranoid"))); paranoid != "2" {
		t.Skip("needs kernel.perf_event_paranoid=2, at which a user may sample all but the kernel")
	}
	if os.Geteuid() == 0 {
		Check(t, os.Chmod(filepath.Dir(w.Path(".")), 0o755))
		Check(t, os.Chmod(w.Path("."), 0o777))
		w.asUser = asNobody
	}
	return w
}

// forEachUser runs a test as root, and as an ordinary user.
func forEachUser(t *testing.T, test func(t *testing.T, w workshop)) {
	t.Run("root", func(t *testing.T) {
		NeedRoot(t)
		test(t, newWorkshop(t))
	})
	t.Run("user", func(t *testing.T) { test(t, newUsersWorkshop(t)) })
}

// behind returns the workshop with a wrapper, such as taskset, before each command.
func (w workshop) behind(wrapper ...string) workshop {
	w.asUser = slices.Concat(wrapper, w.asUser)
	return w
}

// start runs ./work in the background, and returns the pid of its first process once it is ready.
func (w workshop) start(steps string) string {
	w.t.Helper()
	process, _ := startBehind(w.t, w.Dir, slices.Concat(w.asUser, []string{w.Path("work")}, strings.Fields(steps))...)
	return strconv.Itoa(process.Pid)
}

// try runs jitconv record with the words in options, and then args. It returns all that is said, and the status.
func (w workshop) try(options string, args ...string) (said string, status int) {
	w.t.Helper()
	Check(w.t, os.RemoveAll(w.Path("jitconv.out")))
	line := slices.Concat(w.asUser, []string{w.jitconv, "record"}, strings.Fields(options), args)
	stolenBefore := proc.Stolen()
	said, status = withEnvironment(w.t, w.Dir, nil, line[0], line[1:]...)
	*w.stolen = (proc.Stolen() - stolenBefore).Seconds()
	return said, status
}

// record is try for a run that must succeed.
func (w workshop) record(options string, args ...string) string {
	w.t.Helper()
	said, status := w.try(options, args...)
	if status != 0 {
		w.t.Fatalf("record has failed:\n%s", said)
	}
	return said
}

// recordTimed is record for a program that prints its CPU time before all else. It returns those seconds.
func (w workshop) recordTimed(options string, args ...string) float64 {
	w.t.Helper()
	seconds, err := strconv.ParseFloat(strings.Fields(w.record(options, args...))[0], 64)
	Check(w.t, err)
	return seconds
}

// seconds returns the CPU time of the recording's stacks that match a pattern.
func (w workshop) seconds(pattern string) float64 {
	w.t.Helper()
	p, _ := profileOf(w.t, w.Path(usualRecording), jitconv.ProfileOptions{})
	const cpuColumn = 1
	matches, sum := regexp.MustCompile(pattern).MatchString, time.Duration(0)
	for _, sample := range p.Sample {
		var names []string
		for _, location := range slices.Backward(sample.Location) {
			for _, line := range slices.Backward(location.Line) {
				names = append(names, line.Function.Name)
			}
		}
		if matches(strings.Join(names, ";")) {
			sum += time.Duration(sample.Value[cpuColumn])
		}
	}
	return sum.Seconds()
}

// checkSeconds checks the CPU time of the stacks that match a pattern. That may also hold time which was stolen.
func (w workshop) checkSeconds(what, pattern string, least, most float64) {
	w.t.Helper()
	Between(w.t, what, w.seconds(pattern), least, most+*w.stolen)
}

// report returns what jitconv pprof says of the recording.
func (w workshop) report() (report jitconv.Report) {
	w.t.Helper()
	Check(w.t, json.Unmarshal([]byte(w.Run(w.jitconv, "pprof", "--json", "-o", "report.pb.gz", "jitconv.out")), &report))
	return report
}

// lacks fails if a text has one of the parts.
func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}
