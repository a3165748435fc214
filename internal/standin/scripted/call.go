package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/hangar/hangar/client"
)

type object = map[string]any

// call is one request, and the way to answer it.
type call struct {
	model     *Model
	w         http.ResponseWriter
	r         *http.Request
	id        string
	anthropic bool
	asked     request
	seen      *Request
	events    int
}

func (c *call) note(change func(*Request)) {
	c.model.mu.Lock()
	defer c.model.mu.Unlock()
	change(c.seen)
}

func (c *call) tell(usage client.Usage) { c.note(func(seen *Request) { seen.Usage = usage }) }

func (c *call) take(s step, answer func(step)) {
	if s.status == 0 {
		answer(s)
		return
	}
	c.wait(s)
	c.fail(s.status, "the script says to fail")
}

// wait does not return if the caller hangs up.
func (c *call) wait(s step) {
	for _, name := range s.waits {
		c.note(func(seen *Request) { seen.Waiting = true })
		select {
		case <-c.model.gate(name):
			c.note(func(seen *Request) { seen.Waiting = false })
		case <-c.r.Context().Done():
			c.note(func(seen *Request) { seen.Waiting, seen.HungUp = false, true })
			panic(http.ErrAbortHandler)
		}
	}
}

func (c *call) whole(answer object) {
	c.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(c.w).Encode(answer)
}

// event sends one of a stream, if that was asked for. Those of Chat Completions have no name.
func (c *call) event(name string, data object) {
	if !c.asked.Stream {
		return
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		if data["type"] = name; !c.anthropic {
			data["sequence_number"] = c.events
		}
		fmt.Fprintf(c.w, "event: %s\n", name)
	}
	c.events++
	text, _ := json.Marshal(data)
	fmt.Fprintf(c.w, "data: %s\n\n", text)
	_ = http.NewResponseController(c.w).Flush()
}

func (c *call) fail(status int, message string) {
	kind := cmp.Or(map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 402: "billing_error", 403: "permission_error",
		404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
	}[status], "api_error")
	answer := object{"error": object{"type": kind, "message": message, "param": nil, "code": nil}}
	if c.anthropic {
		answer = object{"type": "error", "error": object{"type": kind, "message": message}}
	}
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	c.whole(answer)
}

// The models that it lists, newest first. It answers as any.
var (
	anthropicModels = []string{"claude-sonnet-5-5", "claude-opus-5-5", "claude-sonnet-5", "claude-haiku-4-5-20251001", "claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929"}
	openAIModels    = []string{"gpt-6.3-astra", "gpt-6.2-sol", "gpt-5.5", "gpt-5.4-mini", "text-embedding-3-small"}
)

func (c *call) models() {
	var data []object
	made := func(i int) time.Time { return time.Date(2026, time.Month(10-i), 1, 0, 0, 0, 0, time.UTC) }
	if c.anthropic {
		for i, id := range anthropicModels {
			data = append(data, object{"type": "model", "id": id, "display_name": id, "created_at": made(i)})
		}
		c.whole(object{"data": data, "has_more": false, "first_id": data[0]["id"], "last_id": data[len(data)-1]["id"]})
		return
	}
	for i, id := range openAIModels {
		data = append(data, object{"object": "model", "id": id, "owned_by": "system", "created": made(i).Unix()})
	}
	c.whole(object{"object": "list", "data": data})
}
