package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/hangar/hangar/internal/frame"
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

func TestARedirectThatLosesTheRequestIsNoSuccess(t *testing.T) {
	redirecting := func(status int) *Client {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", status)
			} else {
				_, _ = io.WriteString(w, "{}")
			}
		}))
	}
	ctx, asGet, asItWas := t.Context(), redirecting(http.StatusMovedPermanently), redirecting(http.StatusPermanentRedirect)
	for what, err := range map[string]error{
		"a removal that became a GET":     asGet.RemoveSandbox(ctx, "app", false),
		"a body that can't be sent again": asItWas.SendPack(ctx, Upload{ID: "id"}, 0, strings.NewReader("pack")),
	} {
		if problem, ok := errors.AsType[*Problem](err); !ok || !strings.Contains(problem.Hint, "redirects") {
			t.Errorf("%s gave %v", what, err)
		}
	}
	_, err := asGet.Sandbox(ctx, "app")
	if err := errors.Join(err, asItWas.RemoveSandbox(ctx, "app", false)); err != nil {
		t.Errorf("a redirect that keeps the request gave %v", err)
	}
}

// speaking is a client of a server that opens a stream and sends messages. hungUp is closed once the client has dropped it.
func speaking(t *testing.T, messages ...frame.Type) (_ *Client, hungUp <-chan struct{}) {
	done := make(chan struct{})
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(done)
		ws, err := websocket.Accept(w, r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		frames := frame.New(t.Context(), ws)
		defer frames.Close()
		err = frames.Send(frame.Opened, nil)
		for _, kind := range messages {
			err = errors.Join(err, frames.Send(kind, []byte("{}")))
		}
		for err == nil {
			_, _, err = frames.Read()
		}
	})), done
}

func TestAStreamWithUnreadOutputEndsWithItsContext(t *testing.T) {
	c, hungUp := speaking(t, frame.Data)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	session, err := c.Verify(ctx, "app", io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := session.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	cancel()
	<-hungUp
	if _, err := session.Wait(io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
}

func TestANilWriterDiscards(t *testing.T) {
	c, _ := speaking(t, frame.Stderr, frame.Exit)
	session, err := c.Verify(t.Context(), "app", nil)
	if err == nil {
		_, err = session.Wait(io.Discard)
	}
	c = serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"log": "x"} {"pack": {}}`) }))
	_, unbuilt := c.BuildPack(t.Context(), "pi", nil)
	if err := errors.Join(err, unbuilt); err != nil {
		t.Error(err)
	}
}
