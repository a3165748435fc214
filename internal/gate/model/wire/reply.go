package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/plain"
)

// The most of one value that is held: to count a reply, and to tell what it says. A stream's deltas are far smaller.
const maxCounted, maxTold = 64 << 10, 4 << 20

// Reply is what is known of one so far.
type Reply struct {
	Model string
	Usage Usage
	// Begun: it is a model's answer. Metered: Usage is final. Ended: no more is to come.
	Begun, Metered, Ended bool
	// Error is the provider's own.
	Error string
	// Written is the bytes of text that it has had.
	Written int64
}

// Piece is some of an answer. The first of a block says what that is, and the texts of the others follow on.
type Piece struct {
	Block string
	client.TapeEvent
}

// Reader follows a reply as it passes. Its memory does not grow with the reply's length.
type Reader struct {
	Reply
	tell   func(Piece)
	sieve  sieve
	lines  *eventLines // nil unless it is a stream
	event  object      // the members of the event at hand
	blocks int
	open   map[string]openBlock // by index
	lost   bool                 // some of the answer was too large to hold
}

// openBlock is one that a stream has started. Unless it has a delta, all of it is in its start or its end.
type openBlock struct {
	start    client.TapeEvent
	hadDelta bool
}

// NewReader returns one that gives the answer to tell, unless that is nil.
func NewReader(contentType string, tell func(Piece)) *Reader {
	r := &Reader{tell: tell, event: object{}, open: map[string]openBlock{}}
	r.sieve = sieve{begin: r.begin, kept: r.kept, done: r.done, limit: maxTold}
	if tell == nil {
		r.tell, r.sieve.limit = func(Piece) {}, maxCounted
	}
	if strings.HasPrefix(strings.ToLower(contentType), "text/event-stream") {
		r.lines = &eventLines{data: r.sieve.write, end: r.sieve.reset}
	}
	return r
}

// Write fails only if some of the answer could not be told.
func (r *Reader) Write(p []byte) (int, error) {
	if r.lines != nil {
		r.lines.write(p)
	} else {
		r.sieve.write(p)
	}
	if r.lost && r.sieve.limit == maxTold {
		return 0, fmt.Errorf("one part of the answer is over %d MiB", maxTold>>20)
	}
	return len(p), nil
}

func (r *Reader) begin(path []byte, depth int, first byte) bool {
	if depth == 0 {
		clear(r.event)
		r.Ended = r.Ended || r.lines != nil && first == '[' // of [DONE]
	}
	if depth > 3 || first == 'n' {
		return false
	}
	switch string(path) {
	case ".model", ".message.model", ".response.model", ".usage", ".message.usage", ".response.usage", ".service_tier", ".response.service_tier",
		".error.message", ".response.error.message", ".content[]", ".output[]", ".choices[]",
		".type", ".index", ".output_index", ".content_block", ".item", ".delta":
		return true
	}
	return first == '"' && string(path) == ".message" // of an error event
}

func (r *Reader) kept(path string, _ int, value []byte) {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) {
		_ = json.Unmarshal(value, &text)
	}
	switch name := path[strings.LastIndexByte(path, '.')+1:]; name {
	case "model":
		r.Model = plain.Cut(plain.Line(text), maxModelID)
	case "usage":
		r.Usage.raise(value)
		r.Metered = r.Metered || path != ".message.usage"
	case "service_tier":
		r.Usage.Priority = r.Usage.Priority || text == "priority" || text == "fast"
	case "message":
		r.Error = text
	case "content[]", "output[]":
		r.blocks++
		r.lost = r.lost || value == nil
		r.say(fmt.Sprint(r.blocks), answered(objectOf(decode(value))))
	case "choices[]":
		r.lost = r.lost || value == nil
		r.choice(objectOf(decode(value)))
	default:
		r.event[name] = decode(value)
	}
}

func (r *Reader) say(block string, event client.TapeEvent) {
	r.Begun, r.Written = true, r.Written+int64(len(event.Text))
	if event.Text != "" || event.Tool != "" {
		r.tell(Piece{block, event})
	}
}

// choice takes one of Chat Completions, whole or as a delta.
func (r *Reader) choice(o object) {
	block, message := fmt.Sprint(o["index"]), objectOf(o["delta"])
	if message == nil {
		message = objectOf(o["message"])
	}
	r.say(block, client.TapeEvent{Kind: client.TapeText, Text: message.text("content", "refusal")})
	for i, call := range parts(message["tool_calls"]) {
		r.say(fmt.Sprint(block, ".", cmp.Or(number(call["index"]), fmt.Sprint(i))), answered(call))
	}
}

func number(value any) string {
	n, _ := value.(json.Number)
	return n.String()
}

// done takes a whole reply, or one event of a stream.
func (r *Reader) done() {
	e := r.event
	index := number(e["index"]) + number(e["output_index"])
	block, content := r.open[index], objectOf(e["content_block"])
	if content == nil {
		content = objectOf(e["item"])
	}
	switch kind := e.text("type"); {
	case r.lines == nil, slices.Contains([]string{"message_stop", "error", "response.completed", "response.incomplete", "response.failed"}, kind):
		r.Ended = true
	case kind == "message_start", kind == "response.created":
		r.Begun = true
	case kind == "content_block_start", kind == "response.output_item.added":
		r.open[index], r.lost = openBlock{start: answered(content)}, r.lost || content == nil
	case kind == "content_block_delta", strings.HasSuffix(kind, ".delta"):
		piece := block.start
		piece.Kind = cmp.Or(piece.Kind, client.TapeText)
		if piece.Text = e.text("delta") + objectOf(e["delta"]).text("text", "thinking", "partial_json"); piece.Text != "" {
			r.open[index] = openBlock{block.start, true}
			r.say(index, piece)
		}
		r.lost = r.lost || e["delta"] == nil
	case kind == "content_block_stop", kind == "response.output_item.done":
		switch delete(r.open, index); {
		case block.hadDelta:
		case kind == "content_block_stop":
			r.say(index, block.start)
		default:
			r.lost = r.lost || content == nil
			r.say(index, answered(content))
		}
	}
}
