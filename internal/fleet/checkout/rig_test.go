package checkout_test

import (
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/git/gittest"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/link"
)

// publicHost is a name on httptest's certificate. The rig's resolver calls it
// public and puts it on loopback, and refuses every other.
const publicHost = "example.com"

// rig is a checkout store, and an https git server for the repos below root.
type rig struct {
	*checkout.Checkouts
	t         *testing.T
	dir, root string
	mux       *http.ServeMux
	// public and private are the server's URL, by publicHost and by its address.
	public, private string
	requests        atomic.Int64
	userCredentials bool // from the next restart
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), root: t.TempDir(), mux: http.NewServeMux()}
	r.mux.Handle("/", gittest.Handler(t, r.root))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		r.mux.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.private, r.public = server.URL, strings.Replace(server.URL, "127.0.0.1", publicHost, 1)

	authority := filepath.Join(t.TempDir(), "ca.pem")
	r.check(os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	for name, value := range map[string]string{"SSL_CERT_FILE": authority, "GIT_SSL_CAINFO": "", "HTTPS_PROXY": "", "https_proxy": ""} {
		t.Setenv(name, value)
	}
	r.restart()
	return r
}

// restart opens the store afresh, as a new server would.
func (r *rig) restart() {
	var err error
	r.Checkouts, err = checkout.New(checkout.Options{Dir: r.dir, UserCredentials: r.userCredentials, ResolvePublic: func(_ context.Context, host string) ([]netip.Addr, error) {
		if host != publicHost {
			return nil, fault.Blocked.Errorf("%s is not public", host)
		}
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}})
	r.check(err)
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v\n%s", err, fault.HintOf(err))
	}
}

// repo makes a repo to serve, and returns a member's request for it.
func (r *rig) repo(name, script string) checkout.Request {
	r.t.Helper()
	gittest.Init(r.t, r.root, name, script)
	return checkout.Request{Owner: "ann", URL: r.public + "/" + name}
}

// box is a checkout and the real sandbox that holds it.
type box struct {
	*rig
	id       string
	source   checkout.Source
	conn     *link.Conn
	failures []string
}

func (r *rig) resolve(request checkout.Request) *box {
	r.t.Helper()
	b := &box{rig: r, id: hangartest.NewID()}
	var err error
	b.source, err = r.Resolve(r.t.Context(), b.id, request)
	r.check(err)
	return b
}

// place puts the checkout in a new sandbox, which has these variables.
func (b *box) place(env ...string) *box {
	b.t.Helper()
	instance := hangartest.NewInstance(b.t)
	instance.Config.Env = append(instance.Config.Env, env...)
	b.conn = instance.Connect(b.t, nil)
	placed, err := b.Place(b.t.Context(), b.id, b.conn, nil)
	if err == nil {
		b.failures = placed.Failures
	}
	b.check(err)
	return b
}

func (b *box) run(script string) string {
	b.t.Helper()
	return hangartest.Run(b.t, b.conn, "export PATH=/usr/local/bin:/usr/bin:/bin; cd "+b.source.Dir+"\n"+gittest.Prelude+script)
}

func (b *box) want(script, want string) {
	b.t.Helper()
	if got := b.run(script); got != want {
		b.t.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

func (b *box) save() (changed bool) {
	b.t.Helper()
	changed, err := b.Save(b.t.Context(), b.id, b.conn)
	b.check(err)
	return changed
}

// wantWork saves, and checks which files the diff names.
func (b *box) wantWork(want string) {
	b.t.Helper()
	b.save()
	diff, err := b.Diff(b.t.Context(), b.id)
	b.check(err)
	defer diff.Close()
	patch, err := io.ReadAll(diff)
	b.check(err)
	var files []string
	for line := range strings.Lines(string(patch)) {
		if rest, ok := strings.CutPrefix(line, "diff --git a/"); ok {
			files = append(files, strings.Fields(rest)[0])
		}
	}
	if got := strings.Join(files, " "); got != want {
		b.t.Errorf("the work is in %q, want %q\n%.2000s", got, want, patch)
	}
}

func wantFault(t *testing.T, err error, kind fault.Kind, phrase string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error()+" "+fault.HintOf(err), phrase) {
		t.Errorf("got %s: %v (%s), want %s with %q", fault.KindOf(err), err, fault.HintOf(err), kind, phrase)
	}
}
