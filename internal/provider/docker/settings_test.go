package docker_test

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/provider/docker"
)

// These tests need no engine. Where one must be old or limited, a stand-in answers /_ping and /info.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func contains(t testing.TB, value any, words ...string) {
	t.Helper()
	for _, word := range words {
		if text := fmt.Sprintf("%+v", value); !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// variables returns a Getenv that has only these names and values.
func variables(pairs ...string) func(string) string {
	values := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = pairs[i+1]
	}
	return func(name string) string { return values[name] }
}

func with(t testing.TB, pairs ...string) *docker.Provider {
	return docker.New(docker.Options{Dir: t.TempDir(), Installation: "test", Getenv: variables(pairs...)})
}

func standIn(t *testing.T, version, info string) (address string, requests *atomic.Int32) {
	requests = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Api-Version", version)
		fmt.Fprint(w, info)
	}))
	t.Cleanup(server.Close)
	return tcp(server.Listener), requests
}

func tcp(listener net.Listener) string { return "tcp://" + listener.Addr().String() }

func TestNoEngineIsContactedUntilOneIsAskedFor(t *testing.T) {
	address, requests := standIn(t, "1.41", "{}")
	p := with(t, "DOCKER_HOST", address)
	_, err := p.List(t.Context())
	must(t, err)
	_, err = p.Size(t.Context())
	must(t, err)
	_, err = p.Prune(t.Context(), nil, time.Now())
	must(t, err)
	must(t, p.Destroy(t.Context(), "unknown"))
	equal(t, requests.Load(), 0)
}

func TestAStoppedEngineIsABlockerAndLeavesNothingToRemove(t *testing.T) {
	address := "unix://" + filepath.Join(t.TempDir(), "s")
	p := with(t, "DOCKER_HOST", address)
	contains(t, p.Check(t.Context()), "Blocker:true", "not running", "Start Docker", address)
	err := p.Create(t.Context(), provider.Spec{ID: "a", Root: provider.Root{Image: empty.Image}})
	equal(t, fault.KindOf(err), fault.Blocked)
	must(t, p.Destroy(t.Context(), "a"))
}

func TestAnOldEngineIsABlocker(t *testing.T) {
	for _, version := range []string{"1.40", "1.24"} {
		address, _ := standIn(t, version, "{}")
		contains(t, with(t, "DOCKER_HOST", address).Check(t.Context()), "Blocker:true", "too old", version, "20.10")
	}
}

func TestEveryLimitThatAnEngineLacksIsAWarning(t *testing.T) {
	address, _ := standIn(t, "1.57", `{"Driver": "overlay2", "Architecture": "s390x"}`)
	findings := with(t, "DOCKER_HOST", address).Check(t.Context())
	for _, limit := range []string{"memory", "swap", "CPU", "process", "disk"} {
		contains(t, findings, "Blocker:false Message:"+limit+" limits cannot be set")
	}
	contains(t, findings, "engine is s390x")
}

func TestTheEngineIsChosenAsTheDockerCommandDoes(t *testing.T) {
	home := t.TempDir()
	socket := func(name string) string { return "unix://" + filepath.Join(home, name) }
	for name, address := range map[string]string{"desktop": socket("d"), "other": socket("o"), "far": "ssh://ann@far.test"} {
		write(t, fmt.Sprintf("%s/.docker/contexts/meta/%x/meta.json", home, sha256.Sum256([]byte(name))),
			fmt.Sprintf(`{"Name": %q, "Endpoints": {"docker": {"Host": %q}}}`, name, address))
	}
	write(t, home+"/.docker/config.json", `{"currentContext": "desktop"}`)
	write(t, home+"/broken/config.json", `{`)
	write(t, home+"/broken/ca.pem", `no certificate`)
	address, _ := standIn(t, "1.41", "{}")
	for want, settings := range map[string][]string{
		socket("d"):              nil,
		socket("o"):              {"DOCKER_CONTEXT", "other"},
		socket("h"):              {"DOCKER_CONTEXT", "other", "DOCKER_HOST", socket("h")},
		"forward the socket":     {"DOCKER_CONTEXT", "far"},
		"can't be read: typo":    {"DOCKER_CONTEXT", "typo"},
		"broken/config.json":     {"DOCKER_CONFIG", home + "/broken"},
		"Correct DOCKER_HOST":    {"DOCKER_HOST", address, "DOCKER_CERT_PATH", home + "/broken"},
		"HTTP response to HTTPS": {"DOCKER_HOST", address, "DOCKER_TLS_VERIFY", "1"},
	} {
		contains(t, with(t, append(settings, "HOME", home)...).Check(t.Context()), "Blocker:true", want)
	}
}
