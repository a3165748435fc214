package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// cutPatience is how long requests get to notice that they have been cancelled.
const cutPatience = 5 * time.Second

// The limits on a request's line and headers, at every door.
const (
	maxHeaderBytes = 128 << 10
	headerPatience = 30 * time.Second
)

// maxConnections is for one address. It leaves room for all the streams that one person may have.
const maxConnections = 4096

// porter serves on listeners, and in the end sees their requests out.
type porter struct {
	log     *slog.Logger
	doors   []*http.Server
	serving sync.WaitGroup
	// failed has the error of the first listener that stopped.
	failed chan error
	// requests is the context of them all. A stream's also ends with streams.
	requests, streams       context.Context
	cutRequests, cutStreams context.CancelFunc
}

func newPorter(ctx context.Context, log *slog.Logger) *porter {
	p := &porter{log: log, failed: make(chan error, 1)}
	p.requests, p.cutRequests = context.WithCancel(context.WithoutCancel(ctx))
	p.streams, p.cutStreams = context.WithCancel(p.requests)
	return p
}

func (p *porter) serve(listener net.Listener, handler http.Handler) {
	door := &http.Server{
		Handler:           p.noticingStreams(handler),
		BaseContext:       func(net.Listener) context.Context { return p.requests },
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerPatience,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          slog.NewLogLogger(p.log.Handler(), slog.LevelWarn),
	}
	p.doors = append(p.doors, door)
	p.serving.Go(func() {
		select {
		case p.failed <- door.Serve(listener):
		default:
		}
	})
}

// drain takes no more requests, ends streams, and cancels what else has not finished after grace.
// WebSockets last as long as any other request does. The last listener closes last, since
// that is the socket, by which requests to the dashboard and the MCP server call the API.
func (p *porter) drain(grace time.Duration) error {
	defer p.serving.Wait()
	defer p.cutRequests()
	p.cutStreams()
	defer time.AfterFunc(grace, p.cutRequests).Stop()
	ctx, giveUp := context.WithTimeout(context.Background(), grace+cutPatience)
	defer giveUp()

	errs, last := make([]error, len(p.doors)), len(p.doors)-1
	shut := func(i int) {
		if p.doors[i].Shutdown(ctx) != nil {
			errs[i] = p.doors[i].Close()
		}
	}
	var others sync.WaitGroup
	for i := range last {
		others.Go(func() { shut(i) })
	}
	others.Wait()
	shut(last)
	return errors.Join(errs...)
}

// streamTypes are those of answers that need never end, and so are not waited for.
var streamTypes = []string{"application/x-ndjson", "text/event-stream"}

// noticingStreams goes by the answer, so it serves as well for what comes from the leader or a preview's app.
func (p *porter) noticingStreams(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		next.ServeHTTP(&flushWatch{w, sync.OnceFunc(func() {
			if kind, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";"); slices.Contains(streamTypes, kind) {
				forget := context.AfterFunc(p.streams, cancel)
				context.AfterFunc(ctx, func() { forget() })
			}
		})}, r.WithContext(ctx))
	})
}

// flushWatch calls flushing before each flush.
type flushWatch struct {
	http.ResponseWriter
	flushing func()
}

func (w *flushWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *flushWatch) FlushError() error {
	w.flushing()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *flushWatch) Flush() { _ = w.FlushError() } // http.Flusher has no way to tell
