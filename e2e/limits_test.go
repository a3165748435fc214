package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/frame"
)

// wire speaks HTTP to a user's server by hand, for requests that the client would not make.
type wire struct {
	*user
	address, token string
}

func (u *user) wire() wire {
	address := strings.TrimPrefix(report[client.Status](u, "status").URL, "http://")
	token, err := os.ReadFile(filepath.Join(u.data, "bootstrap-token"))
	u.must(err)
	return wire{u, address, strings.TrimSpace(string(token))}
}

// begin sends a request's head and what there is of its body. It returns the first answer's status and text.
// If that is 100, the request stays under way until hangUp.
func (w wire) begin(route string, size int, body string) (_ string, hangUp func()) {
	w.t.Helper()
	conn, err := new(net.Dialer).DialContext(w.t.Context(), "tcp", w.address)
	w.must(err)
	hangUp = func() { _ = conn.Close() }
	w.t.Cleanup(hangUp)
	head := fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n", route, w.token, size)
	if len(body) < size {
		head += "Expect: 100-continue\r\n"
	}
	go func() { _, _ = io.WriteString(conn, head+"\r\n"+body) }() // a refusal may cut it off
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	w.must(err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a refusal may end with a reset
	return fmt.Sprint(response.StatusCode, " ", string(text)), hangUp
}

func (w wire) send(route, body string) string {
	w.t.Helper()
	answer, hangUp := w.begin(route, len(body), body)
	hangUp()
	return answer
}

func TestARequestPastALimitIsRefusedInFewWords(t *testing.T) {
	w := newUser(t).wire()
	long := func(size int) string { return strings.Repeat("x", size) }
	for _, c := range []struct{ route, body, status, words string }{
		{"POST /api/tokens", long(1<<20 + 1), "413 ", "over the limit of 1.0 MiB"},
		{"POST /api/tokens", long(1 << 20), "400 ", "invalid character"},
		{"POST /api/logins", long(4<<10 + 1), "413 ", "over the limit of 4.0 KiB"},
		{"POST /api/sandboxes", `{"allow":[` + strings.Repeat("0,", 1_000_000) + `0]}`, "400 ", "more than 1000000 values"},
		{"POST /api/sandboxes", `{"allow":[` + strings.Repeat("0,", 99) + `0]}`, "422 ", "and 80 more"},
		{"POST /api/sandboxes", `{"name":"\"` + strings.Repeat(",", 1_000_001) + `"}`, "400 ", "Use up to 40"},
		{"GET /api/jobs?limit=1001", "", "422 ", "1000"},
		{"GET /api/sandboxes/" + long(150<<10), "", "431 ", "Too Large"},
	} {
		if got := w.send(c.route, c.body); !strings.HasPrefix(got, c.status) || !strings.Contains(got, c.words) || len(got) > 2000 {
			t.Errorf("%.40s with %.40s: got %d bytes, %.400s", c.route, c.body, len(got), got)
		}
	}

	w.fails(2, args("sb", "extend", "any", "--ttl", "8785h"), "at most 8784h")
	w.fails(2, args("sb", "get", strings.Repeat("%", 60_000)), "too large for the server")

	ws, _, err := websocket.Dial(t.Context(), "ws://"+w.address+"/api/sandboxes/any/session", //nolint:bodyclose // Dial does
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + w.token}}})
	w.must(err)
	frames := frame.New(t.Context(), ws)
	defer frames.Close()
	w.must(frames.Send(frame.Data, make([]byte, frame.MaxData+1)))
	_, problem, err := frames.Read()
	w.must(err)
	contains(t, string(problem), "over the limit of 32 KiB")
}

func TestOneCallerCannotTakeAllOfTheServer(t *testing.T) {
	admin := newUser(t)
	w, ann := admin.wire(), admin.member("ann")
	for _, c := range []struct {
		route      string
		size, fits int
		words      string
		tape       string // the answer to a request for one, with room for one more of the others
	}{
		{"POST /api/webhooks/github", 2 << 20, 32, "one address with no token may have", "404 "},
		{"POST /api/sandboxes", 32 << 20, 16, "one person may have", "403 "},
	} {
		var hangUps []func()
		for range c.fits {
			answer, hangUp := w.begin(c.route, c.size, "")
			equal(t, answer, "100 ")
			hangUps = append(hangUps, hangUp)
		}
		answer, _ := w.begin(c.route, c.size, "")
		contains(t, answer, "403 ", c.words, "Wait for some")
		ann.run("token", "create", fmt.Sprint("t", c.fits))

		hangUps[0]()
		admin.eventually("there is room again", func() bool {
			answer, hangUp := w.begin(c.route, c.size, "")
			defer hangUp()
			return answer == "100 "
		})
		contains(t, w.send("GET /api/tapes/any", ""), c.tape)
		for _, hangUp := range hangUps {
			hangUp()
		}
	}
}

func TestAMembersReposAndSavedWorkHaveAQuota(t *testing.T) {
	admin := newUser(t, "HANGAR_MEMBER_HOST=true", "HANGAR_PERSON_MAX_REPOS_GB=0.001")
	ann := admin.member("ann")
	holding := func(u *user, name string, bytes int) *user {
		u = u.repo(name, "")
		u.sh(fmt.Sprintf("head -c %d /dev/urandom >data", bytes))
		return u
	}
	refused := func(u *user, command ...string) { u.fails(3, command, "may take 1.0 MB", "HANGAR_PERSON_MAX_REPOS_GB") }

	refused(holding(ann, "huge", 1_200_000), "up")
	holding(admin, "huge", 1_200_000).up()

	// This upload fits, though no sandbox comes of it, and its cache makes room once it is idle.
	holding(ann, "first", 600_000).fails(2, args("up", "--env", "nowhere"), "nowhere")
	app := holding(ann, "app", 600_000)
	refused(app, "up")
	admin.sh("touch -d '1 hour ago' .hangar/repos/caches/*")
	app.up()

	// Work is saved past the limit, and counts after its sandbox has gone.
	app.inside("app", "head -c 600000 /dev/urandom >made")
	app.run("sb", "rm", "app")
	app.run("sb", "pull", "app")
	equal(t, app.sh("git cat-file -s hangar/app:made"), "600000")
	admin.sh("touch -d '1 hour ago' .hangar/repos/caches/*")
	refused(holding(ann, "next", 500_000), "up")
	holding(admin.member("bob"), "next", 500_000).up()
}

func TestPastTheLimitOfImagesOnlyWhatIsThereServes(t *testing.T) {
	u := newUser(t, "HANGAR_IMAGES_MAX_GB=0.02")
	u.define("first", "base: host\ndependencies: {script: head -c 20M /dev/urandom > ~/big}")
	u.buildImage("first")

	u.define("second", "base: host\ndependencies: {script: touch ~/small}")
	u.fails(3, args("env", "build", "second"), "may take 20 MB", "hangar gc", "HANGAR_IMAGES_MAX_GB")
	equal(t, u.fresh("first", "stat -c %s ~/big"), "20971520")
	app := u.repo("app", "install: touch ~/installed")
	contains(t, app.up().EnvBuild.Reason, "no build could be started", "may take 20 MB")
	app.inside("app", "test -e ~/installed")

	u.run("sb", "rm", "app")
	u.sh("find .hangar/images -type f -exec touch -d yesterday {} +")
	u.run("gc")
	u.buildImage("second")
}
