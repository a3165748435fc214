package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/redact"
)

var (
	errCutShort = errors.New("the provider's answer ended before it was whole")
	errHungUp   = errors.New("the caller hung up")
)

// forward makes the call, and ends it. An error in the middle of a reply breaks the connection, as the caller must know of it.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, c *call, path string) (failure error) {
	defer func() { _ = c.end(errHungUp) }() // if nothing else has, it was a write that failed
	key := redact.New(c.key.Value)
	proxy := httputil.ReverseProxy{
		Transport: g.Providers.transport, FlushInterval: -1, ErrorLog: slog.NewLogLogger(c.log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			g.Providers.address(p.Out, c.key, path)
		},
		ModifyResponse: func(response *http.Response) error { return pass(response, c, key) },
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
			err = fault.Failed.Errorf("calling %s: %s", c.key.API, key.String(err.Error())).
				Hint("Check the server's network, and its HTTPS_PROXY and HANGAR_MODEL_GATEWAY_UPSTREAMS.")
			_, failure = c.end(err), withStatus(http.StatusBadGateway, err)
		},
	}
	proxy.ServeHTTP(finalOnly{w}, r)
	return failure
}

// finalOnly drops 1xx replies, whose headers the proxy would pass on unseen.
type finalOnly struct{ http.ResponseWriter }

func (w finalOnly) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		w.ResponseWriter.WriteHeader(status)
	}
}

// pass readies a reply for the caller: decoded, with the key masked, and by way of c.
func pass(response *http.Response, c *call, key *redact.Redactor) error {
	c.answered(response)
	if status := response.StatusCode; status < http.StatusOK || status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		return fmt.Errorf("it answered %d, which is not followed", status)
	}
	header := response.Header
	decoded, err := decode(header.Get("Content-Encoding"), response.Body)
	if err != nil {
		return err
	}
	for _, name := range []string{"Content-Encoding", "Content-Length", "Set-Cookie"} {
		header.Del(name)
	}
	for _, values := range header {
		for i := range values {
			values[i] = key.String(values[i])
		}
	}
	if response.StatusCode == http.StatusUnauthorized {
		header.Set(shouldRetry, "false") // Claude Code would try the same key for minutes
	}
	if response.StatusCode < http.StatusBadRequest && len(c.key.Value) < redact.MinDetected {
		key = redact.New() // such a key is a placeholder, and may be a word of any answer
	}
	body := &reply{call: c, response: response, raw: response.Body, decoded: decoded}
	body.mask = key.Writer(&body.ready)
	response.Body, response.ContentLength, response.Trailer = body, -1, nil
	return nil
}

// reply is the body of one, on its way to the caller. It holds back only what could begin the key.
type reply struct {
	call         *call
	response     *http.Response
	raw, decoded io.ReadCloser
	mask         io.WriteCloser
	ready        bytes.Buffer
	err          error // for when ready is empty
}

func (r *reply) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 && r.err == nil {
		r.fill(p)
	}
	if r.ready.Len() == 0 {
		return 0, r.err
	}
	return r.ready.Read(p)
}

func (r *reply) fill(scratch []byte) {
	n, err := r.decoded.Read(scratch)
	_, _ = r.mask.Write(scratch[:n]) // a Buffer takes anything
	if errors.Is(err, io.EOF) {
		_ = r.mask.Close()
	}
	if failure := r.call.see(r.ready.Bytes()); failure != nil {
		r.ready.Reset()
		err = failure
	}
	// A stream that the provider ends by closing the connection looks whole to HTTP.
	if seen := r.call.reader; errors.Is(err, io.EOF) && seen.Begun && !seen.Ended && !seen.Metered {
		err = errCutShort
	}
	if r.err = err; errors.Is(err, io.EOF) {
		if failure := r.call.end(nil); failure != nil {
			r.err = failure
		}
	} else if err != nil {
		_ = r.call.end(err)
	}
}

func (r *reply) Close() error {
	err := errors.Join(r.decoded.Close(), r.raw.Close())
	r.response.Trailer = nil // they have not been masked
	return err
}
