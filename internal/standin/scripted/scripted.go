// Package scripted stands in for the model providers, in tests and benchmarks. It speaks Anthropic's
// Messages API and OpenAI's Responses and Chat Completions APIs, well enough for the real agent CLIs.
//
// It answers by the newest prompt that has a directive, taking one after the other:
//
//	RUN<<command>>       call the agent's shell tool
//	CALL<<tool {json}>>  call a tool; an MCP server's is mcp__SERVER__TOOL, whatever the agent
//	SAY<<text>>          answer, in pieces of a few bytes
//	LONG<<bytes>>        answer with that much text
//	FAIL<<status>>       answer with an HTTP error
//	WAIT<<name>>         first wait for [Model.Release]; a stream has begun by then
//
// After the last it says "done", and with none "ok".
package scripted

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/hangar/hangar/client"
)

// The keys that it takes, each for its own API.
const (
	AnthropicKey = "sk-ant-made-up-4f9c1d7e2b8a6035"
	OpenAIKey    = "sk-proj-made-up-91b3e5a7c0d2f846"
)

// What each answer takes. Only Messages tells of writes to the cache.
const inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens = 100, 20, 40, 10

// Request is one that the model saw.
type Request struct {
	Method, URI string
	Header      http.Header
	Body        string
	// Usage is what it has been told, so far.
	Usage client.Usage
	// Waiting: it is at a WAIT. HungUp: it left one without being released.
	Waiting, HungUp bool
}

// Model is a server on loopback. It is safe for concurrent use.
type Model struct {
	*httptest.Server

	mu       sync.Mutex
	requests []*Request
	gates    map[string]chan struct{}
}

// Start returns a model, for the caller to close.
func Start() *Model {
	m := &Model{gates: map[string]chan struct{}{}}
	m.Server = httptest.NewServer(http.HandlerFunc(m.serve))
	return m
}

// Close also ends the calls that wait.
func (m *Model) Close() {
	m.CloseClientConnections()
	m.Server.Close()
}

// Setting is the variable that makes a hangar server call the model.
func (m *Model) Setting() string {
	return fmt.Sprintf(`HANGAR_MODEL_GATEWAY_UPSTREAMS={"anthropic": %q, "openai": %[1]q}`, m.URL)
}

// Requests returns all so far, oldest first.
func (m *Model) Requests() (all []Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.requests {
		all = append(all, *r)
	}
	return all
}

// Saw says whether the body of any request had the text.
func (m *Model) Saw(text string) bool {
	return slices.ContainsFunc(m.Requests(), func(r Request) bool { return strings.Contains(r.Body, text) })
}

// Waiting says whether any request is at a WAIT.
func (m *Model) Waiting() bool {
	return slices.ContainsFunc(m.Requests(), func(r Request) bool { return r.Waiting })
}

// Usage adds up the tokens of all requests. It has no cost.
func (m *Model) Usage() (sum client.Usage) {
	for _, r := range m.Requests() {
		sum = sum.Plus(r.Usage)
	}
	return sum
}

// Release ends each WAIT of that name, now and later. It may be called once for a name.
func (m *Model) Release(name string) { close(m.gate(name)) }

func (m *Model) gate(name string) chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gates[name] == nil {
		m.gates[name] = make(chan struct{})
	}
	return m.gates[name]
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // what is cut short is not JSON
	c := &call{model: m, w: w, r: r, id: rand.Text(), seen: &Request{Method: r.Method, URI: r.RequestURI, Header: r.Header, Body: string(body)}}
	c.note(func(seen *Request) { m.requests = append(m.requests, seen) })

	c.anthropic = strings.HasPrefix(r.URL.Path, "/v1/messages") || r.Header.Get("Anthropic-Version") != ""
	key, bearer := r.Header.Get("X-Api-Key"), r.Header.Get("Authorization")
	if c.anthropic && (key != AnthropicKey || bearer != "") || !c.anthropic && (bearer != "Bearer "+OpenAIKey || key != "") {
		c.fail(http.StatusUnauthorized, "that is not the key: "+key+bearer)
		return
	}
	answer := map[string]func(step){
		"POST /v1/messages":              c.message,
		"POST /v1/messages/count_tokens": func(step) { c.whole(object{"input_tokens": inputTokens}) },
		"POST /v1/responses":             c.response,
		"POST /v1/chat/completions":      c.completion,
	}[r.Method+" "+r.URL.Path]
	switch {
	case r.Method == http.MethodGet && r.URL.Path == "/v1/models":
		c.models()
	case answer == nil:
		c.fail(http.StatusNotFound, "there is no such route")
	case json.Unmarshal(body, &c.asked) != nil:
		c.fail(http.StatusBadRequest, "the body is not a request")
	default:
		c.take(c.asked.next(), answer)
	}
}
