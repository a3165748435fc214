package pack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/download"
	"github.com/hangar/hangar/internal/harness"
)

// rig has the real packs' recipes, but for the sums, which are those of the archives that a test serves.
type rig struct {
	*Packs
	t        *testing.T
	archives map[string][]byte // by file name
	requests atomic.Int32
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, archives: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		_, _ = w.Write(r.archives[path.Base(request.URL.Path)])
	}))
	t.Cleanup(server.Close)
	mirrors := map[string]string{"npm": server.URL, "conda": server.URL, "storage.googleapis.com": server.URL}
	r.Packs = New(Options{Dir: t.TempDir(), Open: download.New(download.Options{Mirrors: mirrors, Environ: []string{"HOME=" + t.TempDir()}}).Open})
	return r
}

// serve makes each source of a pack an archive of these entries: "name", "name*" for a program, or "name>target".
func (r *rig) serve(name string, entries ...string) {
	about := must(harness.Named(name)).About()
	for i, source := range about.Pack.Sources {
		file := path.Base(source.URL)
		if r.archives[file] = archive(file, entries); strings.HasPrefix(source.Integrity, "sha256:") {
			source.Integrity = fmt.Sprintf("sha256:%x", sha256.Sum256(r.archives[file]))
		} else if sum := sha512.Sum512(r.archives[file]); strings.HasPrefix(source.Integrity, "sha512:") {
			source.Integrity = fmt.Sprintf("sha512:%x", sum)
		} else {
			source.Integrity = "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
		}
		about.Pack.Sources[i] = source
	}
	r.recipes[slices.Index(harness.Names(), name)] = newRecipe(about, "amd64")
}

func archive(file string, entries []string) []byte {
	var out bytes.Buffer
	var packed io.WriteCloser = gzip.NewWriter(&out)
	if name, isConda := strings.CutSuffix(file, ".conda"); isConda {
		outer := zip.NewWriter(&out)
		packed = conda{must(zstd.NewWriter(must(outer.Create("pkg-" + name + ".tar.zst")))), outer}
	}
	w := tar.NewWriter(packed)
	for _, entry := range entries {
		header := tar.Header{Typeflag: tar.TypeReg, Name: strings.TrimSuffix(entry, "*"), Mode: 0o600, Uid: 501, ModTime: time.Unix(1e9, 0), Size: 4}
		if name, target, isLink := strings.Cut(entry, ">"); isLink {
			header.Typeflag, header.Name, header.Linkname, header.Size = tar.TypeSymlink, name, target, 0
		} else if header.Name != entry {
			header.Mode = 0o4700
		}
		must(0, w.WriteHeader(&header))
		must(w.Write([]byte("text")[:header.Size]))
	}
	must(0, errors.Join(w.Close(), packed.Close()))
	return out.Bytes()
}

type conda struct {
	*zstd.Encoder
	outer *zip.Writer
}

func (c conda) Close() error { return errors.Join(c.Encoder.Close(), c.outer.Close()) }

// files lists what is not a folder, with its mode and owner.
func files(built Pack) (list []string, _ error) {
	content := must(built.Root().Layer.Uncompressed())
	for entries := tar.NewReader(content); ; {
		header, err := entries.Next()
		if err != nil {
			return list, content.Close()
		} else if header.Typeflag != tar.TypeDir {
			list = append(list, strings.TrimSpace(fmt.Sprintf("%s %o %d %s", strings.TrimPrefix(header.Name, "opt/hangar/harness/"), header.Mode, header.Uid, header.Linkname)))
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func fails(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got %v", text, err)
	}
}

func TestEveryPackIsPinnedForBothArchitectures(t *testing.T) {
	pinned := regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}|sha512-[\w+/]{86}==)$`)
	for _, h := range harness.All() {
		for _, arch := range []string{"amd64", "arm64"} {
			sources := h.About().Pack.For(arch).Sources
			if !slices.ContainsFunc(sources, func(s harness.Source) bool { return s.Arch == arch }) {
				t.Errorf("%s has nothing for %s", h.About().Name, arch)
			}
			for _, source := range sources {
				if !pinned.MatchString(source.Integrity) || !regexp.MustCompile(`^(https://|npm:|conda:)`).MatchString(source.URL) {
					t.Errorf("%s is not pinned: %s", source.URL, source.Integrity)
				}
			}
		}
	}
}

func TestAPackHoldsWhatItsRecipeTakes(t *testing.T) {
	r := newRig(t)
	r.serve("antigravity", "antigravity*", "README")
	equal(t, must(files(must(r.Get(t.Context(), "antigravity")))), []string{"antigravity/bin/agy 755 0"})

	r.serve("pi", "package/index.js", "bin/node*", "bin/npm*", "lib/libz.so.1>libz.so.1.3", "lib/libz.a")
	equal(t, must(files(must(r.Get(t.Context(), "pi")))), []string{
		"pi/node_modules/@earendil-works/pi-coding-agent/index.js 644 0", "pi/node_modules/@silvia-odwyer/photon-node/index.js 644 0",
		"pi/node_modules/jiti/index.js 644 0", "pi/node_modules/quickjs-wasi/index.js 644 0",
		"pi/node/bin/node 755 0", "pi/node/lib/libz.so.1 644 0 libz.so.1.3", "pi/bin/pi 755 0",
	})

	r.serve("codex", "package/README.md")
	_, err := r.Get(t.Context(), "codex")
	fails(t, err, "have no bin/codex")
}

func TestCallersShareOneDownload(t *testing.T) {
	r := newRig(t)
	r.serve("claude-code", "package/claude*")
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() { must(r.Get(t.Context(), "claude-code")) })
	}
	callers.Wait()
	equal(t, r.requests.Load(), 1)
}

func TestStartsDoNotWaitTwiceForAFailure(t *testing.T) {
	r := newRig(t)
	r.serve("claude-code", "package/claude*")
	whole := r.archives
	r.archives = nil
	for range 2 {
		packs, warnings := r.ForStart(t.Context(), "", "claude-code", harness.Names())
		fails(t, errors.New(strings.Join(warnings, "")), "checksum differs")
		equal(t, []int{len(packs), int(r.requests.Load())}, []int{0, 1})
	}
	r.archives = whole
	built := must(r.Get(t.Context(), "claude-code"))
	packs, warnings := r.ForStart(t.Context(), "", "claude-code", harness.Names())
	equal(t, []any{packs, warnings}, []any{[]Pack{built}, []string{}})
}

func TestADamagedPackIsBuiltAgain(t *testing.T) {
	r := newRig(t)
	r.serve("claude-code", "package/claude*")
	first := must(r.Get(t.Context(), "claude-code"))
	must(0, os.WriteFile(first.file, bytes.Replace(must(os.ReadFile(first.file)), []byte("text"), []byte("test"), 1), 0o600))
	_, err := files(first)
	fails(t, err, "damaged")
	second := must(r.Get(t.Context(), "claude-code"))
	equal(t, second.Digest, first.Digest)
	equal(t, len(must(files(second))), 1)
}

func TestAPublishedPackIsTheSameAndOutlastsPruning(t *testing.T) {
	r := newRig(t)
	r.serve("claude-code", "package/claude*")
	r.serve("antigravity", "antigravity*")
	built, other := must(r.Get(t.Context(), "claude-code")), must(r.Get(t.Context(), "antigravity"))
	_, err := r.Publish(t.Context(), "claude-code", func() (io.Reader, error) { return nil, io.EOF })
	fails(t, err, "did not arrive")
	sent := r.archives[path.Base(must(r.Render("claude-code")).Sources[0].URL)]
	published := must(r.Publish(t.Context(), "claude-code", func() (io.Reader, error) { return bytes.NewReader(sent), nil }))
	equal(t, published.Digest, built.Digest.String())

	states := func() []client.PackState { return []client.PackState{r.List()[0].State, r.List()[3].State} }
	later := time.Now().Add(time.Hour)
	equal(t, must(r.Prune(t.Context(), nil, time.Now().Add(-time.Hour))), 0)
	equal(t, must(r.Prune(t.Context(), []v1.Hash{other.Digest}, later)), built.size)
	equal(t, states(), []client.PackState{client.PackPublished, client.PackBuilt})
	equal(t, must(r.Prune(t.Context(), nil, later)), other.size)
	equal(t, states(), []client.PackState{client.PackPublished, client.PackMissing})

	r.serve("claude-code", "package/claude*", "package/LICENSE.md") // as after an upgrade
	equal(t, must(r.Prune(t.Context(), nil, later)), built.size)
	equal(t, must(r.Size(t.Context())), 0)
}
