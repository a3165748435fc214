package image_test

import (
	"archive/tar"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/provider/rootfs"
)

var file = hangartest.File

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// newOptions has a few bytes for an agent, and none of the user's Docker credentials.
func newOptions(t *testing.T) image.Options {
	t.Setenv("DOCKER_CONFIG", filepath.Dir(write(t, filepath.Join(t.TempDir(), "config.json"), "{}")))
	return image.Options{Dir: t.TempDir(), Agent: write(t, filepath.Join(t.TempDir(), "agent"), "the agent")}
}

func open(t *testing.T, options image.Options) *image.Store {
	t.Helper()
	store, err := image.New(options)
	must(t, err)
	return store
}

// resolve uses a new store each time, as a restarted server would.
func resolve(t *testing.T, options image.Options, ref string) image.Image {
	t.Helper()
	got, err := open(t, options).Resolve(t.Context(), ref, true)
	must(t, err)
	return got
}

func wantFault(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) || fault.HintOf(err) == "" {
		t.Errorf("got %v (%s), want %q (%s) and a hint", err, fault.KindOf(err), text, kind)
	}
}

func imageOf(t *testing.T, architecture string, env []string, entries ...hangartest.Entry) v1.Image {
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, Config: v1.Config{Env: env}, RootFS: v1.RootFS{Type: "layers"},
	})
	must(t, err)
	base, err = mutate.AppendLayers(base, hangartest.Layer(t, entries...))
	must(t, err)
	return base
}

// marked is an image for this machine whose /mark holds text.
func marked(t *testing.T, text string) v1.Image {
	return imageOf(t, runtime.GOARCH, nil, file("mark", text))
}

// view is an image's merged files.
type view struct {
	*rootfs.Tree
	contents []string
}

func viewOf(t *testing.T, from image.Image) *view {
	t.Helper()
	layers, err := from.Root.Image.Layers()
	must(t, err)
	v := &view{}
	v.Tree, err = rootfs.Merge(t.Context(), "", layers, func(_ *tar.Header, content io.Reader) (int64, error) {
		data, err := io.ReadAll(content)
		v.contents = append(v.contents, string(data))
		return int64(len(v.contents) - 1), err
	})
	must(t, err)
	return v
}

func (v *view) read(name string) string {
	if found, _ := v.Lookup(name); found != nil && found.Type == tar.TypeReg {
		return v.contents[found.Content]
	}
	return "(none)"
}

func wantMark(t *testing.T, got image.Image, want string) {
	t.Helper()
	if mark := viewOf(t, got).read("/mark"); mark != want {
		t.Errorf("got the image marked %.40q, want %.40q", mark, want)
	}
}

// testRegistry is a working registry on loopback that records what it is asked.
type testRegistry struct {
	*httptest.Server
	host    string
	handler http.Handler

	mu        sync.Mutex
	requests  []*http.Request
	intercept func(http.ResponseWriter, *http.Request) (handled bool)
}

func newRegistry(t *testing.T) *testRegistry {
	r := &testRegistry{handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	r.host = r.Listener.Addr().String()
	return r
}

func (r *testRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request)
	intercept := r.intercept
	r.mu.Unlock()
	if intercept == nil || !intercept(w, request) {
		r.handler.ServeHTTP(w, request)
	}
}

func (r *testRegistry) setIntercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// asked returns the requests since the last call.
func (r *testRegistry) asked() []*http.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *testRegistry) push(t *testing.T, repository string, content remote.Taggable) string {
	t.Helper()
	text := r.host + "/" + repository
	ref, err := name.ParseReference(text)
	must(t, err)
	must(t, remote.Push(ref, content))
	r.asked()
	return text
}

// age makes all in the cache look two days old.
func age(t *testing.T, options image.Options) {
	then := time.Now().Add(-48 * time.Hour)
	must(t, filepath.WalkDir(options.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if filepath.Base(filepath.Dir(path)) == "records" {
			record, err := os.ReadFile(path)
			must(t, err)
			manifest, _, _ := strings.Cut(string(record), `"made"`)
			write(t, path, manifest+`"made":"`+then.Format(time.RFC3339)+`"}`)
		}
		return os.Chtimes(path, then, then)
	}))
}
