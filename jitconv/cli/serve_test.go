package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"regexp"
	"syscall"
	"testing"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A server is a running jitconv view.
type server struct {
	t    *testing.T
	site string
}

func serve(t *testing.T, dir Dir) server {
	view := dir.Command("jitconv", "view", "in.pb.gz")
	stdout, err := view.StdoutPipe()
	Check(t, err)
	Check(t, view.Start())
	t.Cleanup(func() {
		view.Process.Kill()
		view.Wait()
	})
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if site := regexp.MustCompile(`^http://127\.0\.0\.1:\d+`).FindString(lines.Text()); site != "" {
			return server{t, site}
		}
	}
	t.Fatal("no address on loopback was printed")
	return server{}
}

func (s server) get(path, host string, want int) string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.site+path, nil)
	Check(s.t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	Check(s.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	Check(s.t, err)
	Equal(s.t, "status of "+path, response.StatusCode, want)
	checkNoMarkup(s.t, string(page))
	return string(page)
}

// getAsNobody returns the whole answer that another user gets.
func (s server) getAsNobody(path string) string {
	const script = `exec 3<>/dev/tcp/127.0.0.1/${0##*:}; printf 'GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n' "$1" >&3; cat <&3`
	client := NewDir(s.t).Command("bash", "-c", script, s.site, path)
	client.Dir, client.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	answer, err := client.Output()
	Check(s.t, err)
	return string(answer)
}

func TestViewServesOnlyItsPage(t *testing.T) {
	s := serve(t, hostileProfile(t))
	Equal(t, "samples", flameCounts(t, s.get("/", "", http.StatusOK)), onceEach())
	Equal(t, "with a query", flameCounts(t, s.get("/?from=mail", "localhost", http.StatusOK)), onceEach())
	for _, path := range []string{"/ui/", "/source?f=.", "/flamegraph"} {
		s.get(path, "", http.StatusNotFound)
	}
	Contains(t, s.get("/", "other.invalid", http.StatusForbidden), "localhost")
}

func TestAPipeHangsNoRequest(t *testing.T) {
	pipe := NewDir(t).Path("pipe.js")
	Check(t, syscall.Mkfifo(pipe, 0o600))
	p := newProfile()
	p.add(1, p.frame("f", pipe, 1))
	p.Location[0].Line[0].Line = 1
	s := serve(t, p.dir(t))
	Equal(t, "source", sourceIn(t, s.get("/", "", http.StatusOK)), nil)
}

func TestOtherUsersReadNoPrivateFileThroughTheServer(t *testing.T) {
	NeedRoot(t)
	Need(t, "bash")
	private := NewDir(t).Write("private.js", []byte("the secret\n"))
	Check(t, os.Chmod(private, 0o600))
	p := newProfile()
	p.add(1, p.frame("f", private, 1))
	p.Location[0].Line[0].Line = 1
	dir := p.dir(t)

	Check(t, os.Chmod(dir.Path("in.pb.gz"), 0o644))
	s := serve(t, dir)
	Equal(t, "the owner's source", sourceIn(t, s.get("/", "", http.StatusOK)), []string{"the secret"})
	Equal(t, "another's source", sourceIn(t, s.getAsNobody("/")), nil)

	Check(t, os.Chmod(dir.Path("in.pb.gz"), 0o600))
	Contains(t, serve(t, dir).getAsNobody("/"), "403 Forbidden")
}
