package gittest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hangar/hangar/internal/git"
)

// Host stands in for a hosting service: git's own server, which takes pushes, and Git LFS's batch API, behind a
// token. A repo whose name begins with "public" can be fetched by anyone. Add routes to change its answers.
type Host struct {
	*http.ServeMux
	tokens []string

	mu    sync.Mutex
	calls []string
	files map[string][]byte
}

// NewHost serves the repositories below root to those whose password is one of tokens.
func NewHost(t testing.TB, root string, tokens ...string) *Host {
	t.Helper()
	h, repos := &Host{ServeMux: http.NewServeMux(), tokens: tokens, files: map[string][]byte{}}, backend(t, root, "REMOTE_USER=fixture")
	h.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI needs a length
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		switch oid, isFile := strings.CutPrefix(r.URL.Path, "/lfs-files/"); {
		case !h.admits(w, r):
		case strings.HasSuffix(r.URL.Path, "/info/lfs/objects/batch"):
			h.batch(w, r)
		case isFile && r.Method == http.MethodPut:
			h.AddFile(body)
		case isFile:
			_, _ = w.Write(h.File(oid))
		default:
			repos.ServeHTTP(w, r)
		}
	})
	return h
}

// admits repeats a wrong token in its refusal, as a careless host might.
func (h *Host) admits(w http.ResponseWriter, r *http.Request) bool {
	_, password, signed := r.BasicAuth()
	h.mu.Lock()
	h.calls = append(h.calls, r.Method+" "+r.URL.RequestURI())
	h.mu.Unlock()
	if slices.Contains(h.tokens, password) || !signed && strings.HasPrefix(r.URL.Path, "/public") && !strings.Contains(r.URL.String(), git.ReceivePack) {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="fixture"`)
	http.Error(w, "no entry for "+password, http.StatusUnauthorized)
	return false
}

func (h *Host) batch(w http.ResponseWriter, r *http.Request) {
	var batch struct {
		Operation string
		Objects   []git.Pointer
	}
	_ = json.NewDecoder(r.Body).Decode(&batch)
	scheme, objects := "https", []any{}
	if r.TLS == nil {
		scheme = "http"
	}
	for _, p := range batch.Objects {
		object := map[string]any{"oid": p.OID, "size": p.Size}
		if held := h.File(p.OID) != nil; held == (batch.Operation == "download") {
			object["actions"] = map[string]any{batch.Operation: map[string]string{"href": scheme + "://" + r.Host + "/lfs-files/" + p.OID}}
		} else if !held {
			object["error"] = map[string]any{"code": http.StatusNotFound, "message": "no such object"}
		}
		objects = append(objects, object)
	}
	w.Header().Set("Content-Type", git.LFSType)
	_ = json.NewEncoder(w).Encode(map[string]any{"objects": objects})
}

// AddFile stores an LFS file.
func (h *Host) AddFile(content []byte) git.Pointer {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := git.Pointer{OID: fmt.Sprintf("%x", sha256.Sum256(content)), Size: int64(len(content))}
	h.files[p.OID] = content
	return p
}

// File returns an LFS file, or nil.
func (h *Host) File(oid string) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.files[oid]
}

// Calls counts the requests whose method and address hold text.
func (h *Host) Calls(text string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(h.calls), func(call string) bool { return !strings.Contains(call, text) }))
}
