package download_test

import (
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/download"
)

// echo answers with what it was asked for, and how.
var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "missing") {
		w.WriteHeader(http.StatusNotFound)
	}
	fmt.Fprint(w, strings.TrimSpace(r.URL.Path+" "+r.Header.Get("Authorization")))
})

func get(t *testing.T, options download.Options, address string) string {
	t.Helper()
	content, _, err := download.New(options).Open(t.Context(), address)
	if err != nil {
		return err.Error()
	}
	defer content.Close()
	text, err := io.ReadAll(content)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestNPMsSettingsAreFollowed(t *testing.T) {
	server := httptest.NewServer(echo)
	defer server.Close()
	for name, c := range map[string]struct{ npmrc, variable, want string }{
		"a registry":         {"; registry=wrong\nregistry = URL/npm/\r\n", "", "/npm/@a/b.tgz"},
		"a variable over it": {"registry=URL/npm", "NPM_CONFIG_REGISTRY=URL/other", "/other/@a/b.tgz"},
		"a scope over both":  {"@a:registry=URL/scope\n@z:registry=URL/z", "npm_config_registry=URL/other", "/scope/@a/b.tgz"},
		"a token":            {"registry=URL/npm\n//HOST/npm/:_authToken=${TOKEN}", "TOKEN=made-up", "/npm/@a/b.tgz Bearer made-up"},
		"a login":            {"registry=URL\n//HOST/:_auth=\"YTpi==\"", "", "/@a/b.tgz Basic YTpi=="},
		"another's token":    {"registry=URL/npm\n//registry.test/:_authToken=a\n//HOST/np/:_authToken=b\n_authToken=c", "", "/npm/@a/b.tgz"},
		"no web address":     {"registry=file:///etc", "", "the registry of npm is not a web address"},
	} {
		fill := strings.NewReplacer("URL", server.URL, "HOST", server.Listener.Addr().String()).Replace
		home := t.TempDir()
		if err := os.WriteFile(filepath.Join(home, ".npmrc"), []byte(fill(c.npmrc)), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := get(t, download.Options{Environ: []string{"HOME=" + home, fill(c.variable)}}, "npm:@a/b.tgz"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARegistryIsWhereItsOwnToolSays(t *testing.T) {
	server := httptest.NewServer(echo)
	defer server.Close()
	tools := t.TempDir()
	t.Setenv("PATH", tools)
	for tool, says := range map[string]string{"npm": "URL/npm/", "micromamba": "unset", "conda": "channel_alias: URL/conda"} {
		if err := os.WriteFile(filepath.Join(tools, tool), []byte("#!/bin/sh\necho "+strings.ReplaceAll(says, "URL", server.URL)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, registry := range []string{"npm", "conda"} {
		if got := get(t, download.Options{Environ: []string{"HOME=" + tools}}, registry+":a/b"); got != "/"+registry+"/a/b" {
			t.Errorf("%s: got %q", registry, got)
		}
	}
}

func TestAMirrorIsAskedWithItsAuthorityAndItsPasswordIsNeverShown(t *testing.T) {
	server := httptest.NewTLSServer(echo)
	defer server.Close()
	mirrors, err := download.ParseMirrors(fmt.Sprintf(`{"files.test": "https://a:b@%s/under/"}`, server.Listener.Addr()))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	options := download.Options{Mirrors: mirrors, Roots: func() *x509.CertPool { return roots }}
	if got := get(t, options, "https://files.test/file"); !strings.Contains(got, "unknown authority") || strings.Contains(got, "a:") {
		t.Error(got)
	}
	roots.AddCert(server.Certificate())
	if got := get(t, options, "https://files.test/file"); got != "/under/file Basic YTpi" {
		t.Error(got)
	}
	if got := get(t, options, "https://files.test/missing"); got != fmt.Sprintf("cannot download from %s: it answers 404 Not Found", server.Listener.Addr()) {
		t.Error(got)
	}
	for _, bad := range []string{`[]`, `{"files.test": "user:secret@mirror.test"}`, `{"https://files.test": "https://mirror.test"}`} {
		if _, err := download.ParseMirrors(bad); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
