package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func serve(t *testing.T, handler http.Handler) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(server.URL, "token")
}

func TestANameOfDotsLeadsToNoOtherRoute(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a name led to %s %s", r.Method, r.URL.Path) })
	for _, route := range []string{"envbuilds/{name}", "environments/{name}", "credentials/{name}", "packs/{name}/build", "sandboxes/app/work/lfs/{name}"} {
		mux.HandleFunc("/api/"+route, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	}
	c, ctx := serve(t, mux), t.Context()
	for _, name := range []string{".", ".."} {
		_, _ = c.Build(ctx, name)
		_ = c.RemoveEnvironment(ctx, name)
		_, _ = c.RemoveCredential(ctx, name, false)
		_, _ = c.RenderPack(ctx, name)
		if content, err := c.WorkLFS(ctx, "app", name); err == nil {
			_ = content.Close()
		}
	}
}
