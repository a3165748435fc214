package preview_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/gate/preview"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/site"
	"github.com/hangar/hangar/internal/store"
)

// The origins of two ports of ann's sandbox, and of one of bob's.
const (
	web       = "https://5173-anns.previews.test"
	api       = "https://3000-anns.previews.test"
	neighbour = "https://5173-bobs.previews.test"
	dashboard = "https://hangar.test"

	sessionTerm = 12 * time.Hour
)

// rig is a gate on a real store and a real link, all in memory so that hours pass at once.
// A handler stands in for the app, and the tests in e2e have real sandboxes.
type rig struct {
	t               *testing.T
	store           *store.Store
	site            *site.Site
	gate            *preview.Gate
	ann, bob, admin access.Person
	boxes           map[string]*sandbox.Dossier
	conn            *link.Conn
	browser         *http.Client

	app   http.HandlerFunc // answers at every port
	heard atomic.Pointer[http.Request]
	dials atomic.Int32
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // the clock stops with the test, and tickers need it to end
		r := &rig{t: t, app: func(http.ResponseWriter, *http.Request) {}}
		r.store = must(store.Open(t.Context(), t.TempDir()))
		defer r.store.Close()
		people := access.New(r.store, slog.Default())
		person := func(name string, role access.Role) access.Person {
			row := must(r.store.EnsurePerson(t.Context(), name, string(role)))
			return must(people.Authenticate(t.Context(), must(people.Issue(t.Context(), row, "test", access.AdminScope))))
		}
		r.ann, r.bob, r.admin = person("ann", access.Member), person("bob", access.Member), person("cat", access.Admin)
		r.boxes = map[string]*sandbox.Dossier{}
		for id, owner := range map[string]access.Person{"anns": r.ann, "bobs": r.bob} {
			r.boxes[id] = &sandbox.Dossier{Person: owner, Sandbox: client.Sandbox{
				ID: id, Name: "shop", State: client.Running, Ports: []client.Port{{Port: 5173, Name: "web"}, {Port: 3000}},
			}}
		}
		r.connect()
		defer r.conn.Close()

		public := must(url.Parse(dashboard))
		r.site = &site.Site{API: public, Dashboard: public, PreviewDomain: "previews.test"}
		r.gate = preview.New(preview.Parts{Site: r.site, People: people, Sandboxes: r, SessionTerm: sessionTerm})
		dial := serve(t, r.site.Handler(site.Doors{Preview: r.gate.Serve, Refused: func(*http.Request, error) {}}))
		r.browser = &http.Client{
			Transport:     &http.Transport{DialContext: dial, DialTLSContext: dial, DisableCompression: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		test(t, r)
	})
}

// connect makes the link, whose far end takes every port to the app.
func (r *rig) connect() {
	dial := serve(r.t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.heard.Store(request)
		r.app(w, request)
	}))
	agent := link.Mux{}
	link.Dial.HandleStream(agent, func(ctx context.Context, _ link.Port, accept func(link.None) *link.Stream) error {
		r.dials.Add(1)
		join(accept(link.None{}), must(dial(ctx, "", "")))
		return nil
	})
	near, far := pipe()
	key := hangartest.NewKey(r.t)
	go func() { must(link.Accept(r.t.Context(), far, key, key.PublicKey(), agent)) }()
	r.conn = must(link.Connect(r.t.Context(), near, key, nil))
}

func (r *rig) Find(_ context.Context, caller access.Person, ref string) (sandbox.Dossier, error) {
	if found := r.boxes[ref]; found != nil && (found.Person.ID == caller.ID || caller.IsAdmin()) {
		return *found, nil
	}
	return sandbox.Dossier{}, access.Conceal(fault.NotFound.Errorf("there is no sandbox %q", ref), r.boxes[ref] != nil)
}

func (r *rig) Attach(context.Context, access.Person, string) (*link.Conn, error) { return r.conn, nil }

// link returns a new link to an origin.
func (r *rig) link(who access.Person, origin string) string {
	at, _ := r.site.Preview(must(url.Parse(origin)).Hostname())
	links := must(r.gate.Links(r.t.Context(), who, at.Sandbox))
	return links[slices.IndexFunc(links, func(p client.Preview) bool { return p.Port == at.Port })].URL
}

// signIn returns a Cookie header for an origin.
func (r *rig) signIn(who access.Person, origin string) string {
	cookie := r.get(r.link(who, origin)).Cookies()[0]
	return "Cookie: " + cookie.Name + "=" + cookie.Value
}

// send returns an answer whose body has yet to be read. A header is "Name: value".
func (r *rig) send(method, address string, body io.Reader, headers ...string) answer {
	request := must(http.NewRequestWithContext(r.t.Context(), method, address, body))
	request.Header = header(headers...)
	response := must(r.browser.Do(request)) //nolint:bodyclose // the clean-up does
	r.t.Cleanup(func() { _ = response.Body.Close() })
	return answer{Response: response}
}

func header(lines ...string) http.Header {
	h := http.Header{}
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		h.Add(name, value)
	}
	return h
}

type answer struct {
	*http.Response
	text string
}

func (r *rig) do(method, address string, headers ...string) answer {
	a := r.send(method, address, nil, headers...)
	a.text = string(must(io.ReadAll(a.Body)))
	return a
}

func (r *rig) get(address string, headers ...string) answer {
	return r.do(http.MethodGet, address, headers...)
}

func (r *rig) wants(a answer, status int, words ...string) {
	r.t.Helper()
	if a.StatusCode != status || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(a.text, word) }) {
		r.t.Errorf("%s %s with %v: got %d %q, want %d %q", a.Request.Method, a.Request.URL, a.Request.Header, a.StatusCode, a.text, status, words)
	}
}

// audited counts the entries that begin so, as "ACTOR ACTION TARGET DETAIL".
func (r *rig) audited(start string) (count int) {
	for _, e := range must(r.store.SearchAudit(r.t.Context(), store.AuditFilter{Limit: 1000})) {
		if strings.HasPrefix(fmt.Sprint(e.Actor, " ", e.Action, " ", e.Target, " ", e.Detail), start) {
			count++
		}
	}
	return count
}

// serve runs an HTTP server in memory, and returns its dialer.
func serve(t *testing.T, handler http.Handler) func(context.Context, string, string) (net.Conn, error) {
	arrivals := make(listener)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(arrivals) }()
	t.Cleanup(func() { _ = server.Close() })
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := pipe()
		arrivals <- far
		return near, nil
	}
}

type listener chan net.Conn

func (l listener) Addr() net.Addr { return &net.TCPAddr{} }
func (l listener) Close() error   { close(l); return nil }

func (l listener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, errors.New("closed")
}

// pipe is net.Pipe with some room in it, so that both ends may speak first.
func pipe() (net.Conn, net.Conn) {
	near, a := net.Pipe()
	b, far := net.Pipe()
	go join(a, b)
	return near, far
}

func join(a, b io.ReadWriteCloser) {
	pass := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pass(a, b)
	pass(b, a)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
