package envinfo

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/link"
)

func TestWhatIsNoHonestRequestOfASandboxsNeverReachesTheDesk(t *testing.T) {
	nobody := func(string) (sandbox.Dossier, error) { return sandbox.Dossier{}, fault.NotFound.Errorf("none") }
	gateway := Gateway(&keyring.Keyring{Dossier: nobody}, nil)
	const ask = `{"kind": "egress", "target": "a.test", "why": "tests"`
	for _, c := range []struct {
		path, site, body string
		status           int
		words            string
	}{
		{link.EnvRequestsPath, "", ask + `}`, http.StatusForbidden, "nobody's sandbox"},
		{link.EnvRequestsPath, "cross-site", ask + `}`, http.StatusForbidden, "cross-origin"},
		{link.EnvRequestsPath, "", ask + `, "state": "approved"}`, http.StatusBadRequest, "more than a kind"},
		{link.EnvRequestsPath, "", ask + `}` + ask + `}`, http.StatusBadRequest, "more than a kind"},
		{link.EnvRequestsPath, "", ask + strings.Repeat(" ", maxAsk) + `}`, http.StatusBadRequest, "too long"},
		{link.EnvMCPPath, "", `{"jsonrpc": "2.0", "id": 1, "result": {}}`, http.StatusBadRequest, "not a JSON-RPC call"},
		{link.EnvMCPPath, "", `{"jsonrpc": "2.0", "id": 1, "method": "approve"}`, http.StatusOK, "-32601"},
		{link.EnvMCPPath, "", `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "status"}}`, http.StatusOK, "nobody's sandbox"},
	} {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, c.path, strings.NewReader(c.body)), httptest.NewRecorder()
		request.Header.Set("Sec-Fetch-Site", c.site)
		gateway.ServeHTTP(answer, request)
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.words) {
			t.Errorf("%.80s: want %d and %q, got %d and %s", c.body, c.status, c.words, answer.Code, answer.Body)
		}
	}
}
