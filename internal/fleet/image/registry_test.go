package image_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/progress"
)

func firstLayer(t *testing.T, from v1.Image) v1.Descriptor {
	manifest, err := from.Manifest()
	must(t, err)
	return manifest.Layers[0]
}

func indexOf(images map[string]v1.Image) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for architecture, member := range images {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: member, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	return index
}

func TestConcurrentPullsFetchOnceAndReportBytes(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	mark := strings.Repeat("x", 1<<20)
	pushed := marked(t, mark)
	ref, layer := r.push(t, "app:1", pushed), firstLayer(t, pushed)
	var partly, wholly atomic.Bool
	ctx := progress.Watch(t.Context(), func(u progress.Update) {
		if u.Total == layer.Size && u.Done < u.Total {
			partly.Store(true)
		} else if u.Total == layer.Size {
			wholly.Store(true)
		}
	})
	var pulls sync.WaitGroup
	for _, ref := range []string{ref, ref, ref, r.push(t, "alias:1", pushed)} {
		store := open(t, options)
		pulls.Go(func() {
			if _, err := store.Resolve(ctx, ref, true); err != nil {
				t.Error(err)
			}
		})
	}
	pulls.Wait()
	fetches := slices.DeleteFunc(r.asked(), func(q *http.Request) bool { return !strings.HasSuffix(q.URL.Path, layer.Digest.Hex) })
	if len(fetches) != 1 || !partly.Load() || !wholly.Load() {
		t.Errorf("%d fetches; progress on the way %v, at the end %v", len(fetches), partly.Load(), wholly.Load())
	}
	wantMark(t, resolve(t, options, ref), mark)
}

func TestTagsAreCachedAndPinsHold(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	ref := r.push(t, "app:1", marked(t, "first"))
	first := resolve(t, options, ref)
	r.push(t, "app:1", marked(t, "second"))
	if again := resolve(t, options, ref); again.Digest != first.Digest || len(r.asked()) > 0 {
		t.Error("a fresh tag was looked up again")
	}
	age(t, options)
	wantMark(t, resolve(t, options, ref), "second")
	age(t, options)
	r.Close()
	wantMark(t, resolve(t, options, ref), "second")
	wantMark(t, resolve(t, options, first.Pinned), "first")
}

func TestWithNoRoomNothingIsPulledAndATagKeepsItsMeaning(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	kept := r.push(t, "app:1", marked(t, "first"))
	resolve(t, options, kept)
	other := r.push(t, "other:1", marked(t, "other"))
	r.push(t, "app:1", marked(t, "second"))
	age(t, options)
	options.MayGrow = func(context.Context) error { return fault.Blocked.Errorf("no room").Hint("Make some.") }

	wantMark(t, resolve(t, options, kept), "first")
	_, err := open(t, options).Resolve(t.Context(), other, true)
	wantFault(t, err, fault.Blocked, "no room")
	if asked := len(r.asked()); asked > 0 {
		t.Errorf("the registry got %d requests", asked)
	}
}

func TestAnImageAtHandServesWhileItsTagIsLookedUpAgain(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	store, ref := open(t, options), r.push(t, "app:1", marked(t, "first"))
	atHand := func() string {
		stack, err := store.BaseAtHand(t.Context(), ref, true)
		must(t, err)
		return stack.ID()
	}
	first := atHand()
	r.push(t, "app:1", marked(t, "second"))
	age(t, options)
	held := make(chan struct{})
	r.setIntercept(func(http.ResponseWriter, *http.Request) bool { <-held; return false })
	if once, again := atHand(), atHand(); once != first || again != first {
		t.Error("the tag moved before the registry had answered")
	}
	close(held)
	for deadline := time.Now().Add(hangartest.Patience); atHand() == first && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	wantMark(t, resolve(t, options, ref), "second")
}

func TestIndexYieldsThisPlatform(t *testing.T) {
	r := newRegistry(t)
	ref := r.push(t, "app:1", indexOf(map[string]v1.Image{"s390x": imageOf(t, "s390x", nil), runtime.GOARCH: marked(t, "ours")}))
	got := resolve(t, newOptions(t), ref)
	wantMark(t, got, "ours")
	wantMark(t, resolve(t, newOptions(t), got.Pinned), "ours")
}

func TestFailedPullsSayWhy(t *testing.T) {
	r, closed, store := newRegistry(t), newRegistry(t), open(t, newOptions(t))
	closed.Close()
	foreign := imageOf(t, "s390x", nil)
	for _, test := range []struct {
		ref  string
		kind fault.Kind
		text string
	}{
		{"Not An Image", fault.Invalid, "not the name of an image"},
		{"", fault.Invalid, "not the name of an image"},
		{r.host + "/missing:1", fault.NotFound, "does not have it"},
		{r.push(t, "foreign:1", foreign), fault.Invalid, "linux/s390x"},
		{r.push(t, "foreign:2", indexOf(map[string]v1.Image{"s390x": foreign})), fault.Invalid, "linux/s390x"},
		{r.push(t, "chart:1", mutate.ConfigMediaType(marked(t, ""), "application/vnd.chart")), fault.Invalid, "not a container image"},
		{closed.host + "/app:1", fault.Failed, "cannot reach the registry"},
		{"oci:" + t.TempDir(), fault.NotFound, "no image at"},
		{"oci:" + write(t, filepath.Join(t.TempDir(), "notes"), "not an archive"), fault.Invalid, "notes"},
	} {
		_, err := store.Resolve(t.Context(), test.ref, true)
		wantFault(t, err, test.kind, test.text)
	}
}

func TestBrokenPullLeavesNothingWrongInTheCache(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	pushed := marked(t, "whole")
	ref, layer := r.push(t, "app:1", pushed), firstLayer(t, pushed)
	for what, answer := range map[string]func(http.ResponseWriter, context.CancelFunc){
		"wrong bytes": func(w http.ResponseWriter, _ context.CancelFunc) { _, _ = w.Write(make([]byte, layer.Size)) },
		"cut short": func(w http.ResponseWriter, _ context.CancelFunc) {
			w.Header().Set("Content-Length", fmt.Sprint(layer.Size))
			_, _ = w.Write([]byte("some"))
		},
		"cancelled": func(_ http.ResponseWriter, cancel context.CancelFunc) { cancel() },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		r.setIntercept(func(w http.ResponseWriter, q *http.Request) bool {
			isLayer := strings.HasSuffix(q.URL.Path, layer.Digest.Hex)
			if isLayer {
				answer(w, cancel)
			}
			return isLayer
		})
		if _, err := open(t, options).Resolve(ctx, ref, true); err == nil || errors.Is(err, context.Canceled) != (what == "cancelled") {
			t.Errorf("%s: %v", what, err)
		}
		cancel()
	}
	r.setIntercept(nil)
	wantMark(t, resolve(t, options, ref), "whole")
}

func TestDamagedBlobIsFetchedAgain(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	pushed := marked(t, "whole")
	ref := r.push(t, "app:1", pushed)
	layers, err := resolve(t, options, ref).Root.Image.Layers()
	must(t, err)
	write(t, filepath.Join(options.Dir, "blobs", firstLayer(t, pushed).Digest.Hex), "rot")
	content, err := layers[0].Compressed()
	must(t, err)
	defer content.Close()
	_, err = io.ReadAll(content)
	wantFault(t, err, fault.Failed, "damaged")
	wantMark(t, resolve(t, options, ref), "whole")
}

func TestPruneKeepsWhatWasLatelyUsed(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	kept := resolve(t, options, r.push(t, "kept:1", marked(t, "kept"))).Pinned
	old := resolve(t, options, r.push(t, "old:1", marked(t, strings.Repeat("x", 1<<20)))).Pinned
	r.Close()
	age(t, options)
	resolve(t, options, kept)
	if freed, err := open(t, options).Prune(t.Context(), nil, time.Now().Add(-time.Hour)); err != nil || freed < 1<<20 {
		t.Errorf("Prune = %d, %v", freed, err)
	}
	wantMark(t, resolve(t, options, kept), "kept")
	_, err := open(t, options).Resolve(t.Context(), old, true)
	wantFault(t, err, fault.Failed, "cannot reach")
}

func TestMirrorStandsInForItsRegistry(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	r.push(t, "hub/library/debian:13", marked(t, "mirrored"))
	options.Mirrors = map[string]string{"docker.io": "http://" + r.host + "/hub/"}
	// A mirror is the admin's choice, so it serves untrusted names too.
	got, err := open(t, options).Resolve(t.Context(), "debian:13", false)
	must(t, err)
	wantMark(t, got, "mirrored")
	if !strings.HasPrefix(got.Pinned, "index.docker.io/library/debian@sha256:") {
		t.Errorf("pinned as %s", got.Pinned)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, mirrors := range []map[string]string{{"docker.io": ""}, {"docker.io": "a b"}, {"https://docker.io/": "mirror.test"}} {
		_, err := image.New(image.Options{Dir: t.TempDir(), Mirrors: mirrors})
		wantFault(t, err, fault.Invalid, "HANGAR_REGISTRY_MIRRORS")
	}
	for _, bundle := range []string{filepath.Join(t.TempDir(), "none"), write(t, filepath.Join(t.TempDir(), "text"), "text")} {
		_, err := image.New(image.Options{Dir: t.TempDir(), ExtraCABundle: bundle})
		wantFault(t, err, fault.Invalid, "HANGAR_EXTRA_CA_BUNDLE")
	}
}

func TestCredentialGoesOnlyToItsOwnHost(t *testing.T) {
	private, mirror, options := newRegistry(t), newRegistry(t), newOptions(t)
	ref := private.push(t, "app:1", marked(t, "private"))
	mirror.push(t, "app:2", marked(t, "mirrored"))
	credential := base64.StdEncoding.EncodeToString([]byte("me:made-up"))
	demand := func(w http.ResponseWriter, q *http.Request) bool {
		if q.Header.Get("Authorization") == "Basic "+credential {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	private.setIntercept(demand)
	mirror.setIntercept(demand)
	wantDenied := func(ref string, trusted bool) {
		t.Helper()
		_, err := open(t, options).Resolve(t.Context(), ref, trusted)
		wantFault(t, err, fault.Blocked, "denied access")
	}
	wantDenied(ref, true)
	write(t, filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, private.host, credential))
	wantMark(t, resolve(t, options, ref), "private")

	options.Mirrors = map[string]string{private.host: mirror.host}
	wantDenied(private.host+"/app:2", true)
	// An untrusted name gets neither the credential nor what it fetched.
	options.Mirrors = map[string]string{private.host: private.host}
	wantDenied(ref, false)
}

func TestUntrustedNamesPassTheGuard(t *testing.T) {
	r, options := newRegistry(t), newOptions(t)
	plain := r.push(t, "app:1", marked(t, "guarded"))
	secure := httptest.NewUnstartedServer(r.handler)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	options.ExtraCABundle = write(t, filepath.Join(t.TempDir(), "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	options.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		switch address {
		case "example.com:443": // the name in the test server's certificate
			address = secure.Listener.Addr().String()
		case r.host:
		default:
			return nil, fault.Blocked.Errorf("the guard refuses %s", address).Hint("Ask an admin.")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	store := open(t, options)
	got, err := store.Resolve(t.Context(), "example.com/app:1", false)
	must(t, err)
	wantMark(t, got, "guarded")

	_, err = store.Resolve(t.Context(), "inner.test/app:1", false)
	wantFault(t, err, fault.Blocked, "the guard refuses inner.test:443")
	_, err = store.Resolve(t.Context(), "oci:"+t.TempDir(), false)
	wantFault(t, err, fault.Blocked, "by its path")
	if _, err = store.Resolve(t.Context(), plain, false); err == nil || len(r.asked()) > 0 {
		t.Errorf("an untrusted name was fetched over plain HTTP: %v", err)
	}
}
