package wire

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/plain"
)

const (
	// longestAnswer is the most tokens that a model writes at one go.
	longestAnswer = 128_000
	maxFields     = 256
	maxHistory    = 100_000 // the Messages API's own limit
	maxModelID    = 200
)

// Request is the body of one, taken apart.
type Request struct {
	Model string
	// MaxOutput is the most tokens that it can be answered with.
	MaxOutput int64
	// Fetches: the provider may add to the input, from a URL or with a tool that it runs itself.
	Fetches bool
	// History is its messages or its input items, and Fields its other members, as JSON.
	History []json.RawMessage
	Fields  map[string]json.RawMessage
}

// stored has the members that name something which the provider keeps for the key's
// account. Others may share that, and a background call would outlast its caller.
var stored = map[string]bool{
	".previous_response_id": true, ".conversation": true, ".prompt": true, ".background": true, ".container": true,
	".tools[].vector_store_ids": true, ".tools[].container.file_ids": true, ".tools[].environment.container_id": true,
	".tools[].environment.file_ids": true, ".tools[].input_image_mask.file_id": true,
	".input[].content[].file_id": true, ".input[].output[].file_id": true, ".input[].output.file_id": true,
	".messages[].content[].file_id": true, ".messages[].content[].file.file_id": true, ".messages[].content[].source.file_id": true,
	".messages[].content[].content[].source.file_id": true, ".messages[].content[].source.content[].source.file_id": true,
	".messages[].content[].content[].source.content[].source.file_id": true,
}

// fetched has the members that have the provider read something.
var fetched = map[string]bool{
	".mcp_servers": true, ".web_search_options": true, ".input[].content[].file_url": true, ".input[].output[].file_url": true,
	".messages[].content[].source.url": true, ".messages[].content[].content[].source.url": true,
}

// callersOwn has the members by which a tool is known to be one that the caller runs.
var callersOwn = map[string]bool{
	".tools[].input_schema": true, ".tools[].parameters": true, ".tools[].function": true, ".tools[].format": true, ".tools[].tools": true,
}

// ParseRequest refuses a body that is no JSON object, or that draws on what the provider has stored.
func ParseRequest(body []byte) (Request, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) || !json.Valid(body) {
		return Request{}, fault.Invalid.Errorf("the body is not a JSON object")
	}
	p := requestParser{ownTool: true, Request: Request{Fields: map[string]json.RawMessage{}}}
	(&sieve{begin: p.begin, kept: p.kept, limit: len(body)}).write(body)
	switch {
	case p.refused != "":
		return Request{}, fault.Blocked.Errorf("%s relies on what the provider stores for the key's account", p.refused).
			Hint("Send the whole conversation, and any file, in the request.")
	case len(p.Fields) > maxFields || len(p.History) > maxHistory:
		return Request{}, fault.Invalid.Errorf("the body has over %d members or %d messages", maxFields, maxHistory)
	}
	_ = json.Unmarshal(p.Fields["model"], &p.Model) // the provider refuses one with none
	p.Model = plain.Cut(plain.Line(p.Model), maxModelID)
	for _, name := range []string{"max_tokens", "max_completion_tokens", "max_output_tokens"} {
		p.MaxOutput = max(p.MaxOutput, p.number(name))
	}
	if p.MaxOutput == 0 {
		p.MaxOutput = longestAnswer
	}
	p.MaxOutput *= max(p.number("n"), 1)
	p.Fetches = p.Fetches || !p.ownTool
	return p.Request, nil
}

type requestParser struct {
	Request
	refused string
	// Of the input item at hand: one that has an id and says nothing more refers to a stored one.
	hasID, hasMore bool
	// ownTool: the tool at hand, if any, has shown itself to be the caller's.
	ownTool bool
}

func isHistory(path []byte) bool { return string(path) == ".messages" || string(path) == ".input" }

func (p *requestParser) begin(path []byte, depth int, first byte) bool {
	if isSet := first != 'n' && first != 'f'; isSet && stored[string(path)] || first == '"' && string(path) == ".tools[].container" {
		p.refused = string(path[1:])
	}
	if string(path) == ".tools[]" {
		p.Fetches, p.ownTool = p.Fetches || !p.ownTool, false
	}
	p.Fetches, p.ownTool = p.Fetches || fetched[string(path)], p.ownTool || callersOwn[string(path)]
	switch depth {
	case 1:
		return !isHistory(path) || first != '['
	case 2:
		p.hasID, p.hasMore = false, false
		return true // unless it is a message, it is within a member that is being kept
	case 3:
		p.hasID = p.hasID || string(path) == ".input[].id"
		p.hasMore = p.hasMore || first != 'n' && string(path) != ".input[].id" && string(path) != ".input[].type"
	}
	return false
}

func (p *requestParser) kept(path string, depth int, value []byte) {
	switch {
	case len(p.Fields) > maxFields || len(p.History) > maxHistory:
	case depth == 2 && p.hasID && !p.hasMore:
		p.refused = "an item_reference"
	case depth == 2 || isHistory([]byte(path)):
		p.History = append(p.History, bytes.Clone(value))
	default:
		p.Fields[strings.TrimPrefix(path, ".")] = bytes.Clone(value)
	}
}

// number is a member's value within reason, or 0.
func (p *requestParser) number(name string) int64 {
	var n float64
	_ = json.Unmarshal(p.Fields[name], &n)
	return int64(min(max(n, 0), 1e7))
}
