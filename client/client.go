// Package client is the Go client of hangar's HTTP API, and holds its wire types.
//
//	c := client.New("https://hangar.example.com", token)
//	sb, err := c.CreateSandbox(ctx, client.CreateSandbox{Environment: "host", Wait: true})
//	result, err := c.Exec(ctx, sb.ID, client.Exec{Command: "make test"})
//
// A writer for standard error, notes or a log may be nil, which discards them.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Client calls one server as one person. It is safe for concurrent use.
type Client struct {
	base  string
	token string
	http  *http.Client
}

// Option adjusts a Client.
type Option func(*Client)

// WithTransport sends every request through transport.
func WithTransport(transport http.RoundTripper) Option {
	return func(c *Client) { c.http.Transport = transport }
}

// New returns a client of the server at baseURL. It makes no request.
func New(baseURL, token string, options ...Option) *Client {
	c := &Client{base: strings.TrimRight(baseURL, "/"), token: token, http: &http.Client{CheckRedirect: keepMethod}}
	for _, option := range options {
		option(c)
	}
	return c
}

// keepMethod follows a redirect only if the request stays what it was. A 301 makes a GET of a removal, which would seem to succeed.
func keepMethod(next *http.Request, before []*http.Request) error {
	const most = 10
	if next.Method != before[0].Method || len(before) >= most {
		return http.ErrUseLastResponse
	}
	return nil
}

// call sends in as JSON and decodes the answer into out. Either may be nil.
func (c *Client) call(ctx context.Context, method, path string, in, out any) error {
	answer, err := c.sendJSON(ctx, method, path, in)
	if err != nil {
		return err
	}
	defer answer.Close()
	if out == nil {
		return nil
	}
	if err := json.NewDecoder(answer).Decode(out); err != nil {
		return fmt.Errorf("reading the answer to %s %s: %w", method, path, err)
	}
	return nil
}

// fetch is call for a route that answers with a T.
func fetch[T any](ctx context.Context, c *Client, method, path string, in any) (*T, error) {
	var out T
	if err := c.call(ctx, method, path, in, &out); err != nil {
		return nil, err
	}
	return &out, nil
}

// sendJSON is send with in as the body, unless it is nil.
func (c *Client) sendJSON(ctx context.Context, method, path string, in any) (io.ReadCloser, error) {
	if in == nil {
		return c.send(ctx, method, path, "", nil)
	}
	data, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, method, path, "application/json", bytes.NewReader(data))
}

// send returns the body of a successful answer, which the caller closes. A
// refusal is a *Problem.
func (c *Client) send(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = c.header()
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, readProblem(response)
	}
	return response.Body, nil
}

// readLines calls each with the lines of JSON in answer, up to the one in which last finds a result or a problem. It closes answer.
func readLines[Line, Result any](ctx context.Context, answer io.ReadCloser, last func(Line) (*Result, *Problem), each func(Line) error) (*Result, error) {
	defer answer.Close()
	for lines := json.NewDecoder(answer); ; {
		var line Line
		if err := lines.Decode(&line); err != nil {
			return nil, lost(ctx, err)
		}
		if result, problem := last(line); problem != nil {
			return nil, problem
		} else if result != nil {
			return result, nil
		}
		if err := each(line); err != nil {
			return nil, err
		}
	}
}

func (c *Client) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + c.token}}
}

// sandboxPath is the route of the sandbox with this id or name, then rest.
func sandboxPath(ref, rest string) string { return "/api/sandboxes/" + segment(ref) + rest }

// segment escapes text for one part of a path. A bare . or .. would lead to another route.
func segment(text string) string { return strings.ReplaceAll(url.PathEscape(text), ".", "%2E") }

func query(name, value string) string {
	return "?" + url.Values{name: {value}}.Encode()
}
