package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
)

// object is JSON that may be of any shape. What it lacks is empty.
type object map[string]any

func decode(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // nil says as much
	return value
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

func objectOf(value any) object {
	o, _ := value.(map[string]any)
	return o
}

// text returns the first of the members that has any.
func (o object) text(names ...string) string {
	for _, name := range names {
		if text, _ := o[name].(string); text != "" {
			return text
		}
	}
	return ""
}

// parts reads content, which is a list of parts, or one, or only a text.
func parts(content any) (all []object) {
	switch content := content.(type) {
	case string:
		return []object{{"text": content}}
	case map[string]any:
		return []object{content}
	case []any:
		for _, part := range content {
			all = append(all, objectOf(part))
		}
	}
	return all
}

// words joins the texts of content, and names the parts that have none, such as images.
func words(content any) string {
	var lines []string
	for _, part := range parts(content) {
		if _, isText := part["text"]; isText {
			lines = append(lines, part.text("text"))
		} else {
			lines = append(lines, cmp.Or(part.text("refusal"), "["+part.text("type")+"]"))
		}
	}
	return strings.Join(lines, "\n")
}

// FromModel says whether an item of a request's history is an earlier answer.
func FromModel(item json.RawMessage) bool {
	o := objectOf(decode(item))
	kind := o.text("type")
	return o.text("role") == "assistant" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
}

// preambles are how harnesses begin what they add in the user's name.
var preambles = []string{"<system-reminder>", "<environment_context>", "<turn_aborted>", "# AGENTS.md instructions"}

// Told returns what an item of a request's history tells the model.
func Told(item json.RawMessage) (events []client.TapeEvent) {
	value := decode(item)
	o := objectOf(value)
	switch role := o.text("role"); {
	case o == nil:
		return []client.TapeEvent{{Kind: client.TapePrompt, Text: words(value)}}
	case role == "tool" || strings.HasSuffix(o.text("type"), "_output"):
		return []client.TapeEvent{result(o)}
	case role != "user":
		return Instructed(json.RawMessage(encode(o["content"])))
	}
	for _, part := range parts(o["content"]) {
		event := client.TapeEvent{Kind: client.TapePrompt, Text: words(map[string]any(part))}
		if part.text("type") == "tool_result" {
			event = result(part)
		} else if slices.ContainsFunc(preambles, func(start string) bool { return strings.HasPrefix(strings.TrimSpace(event.Text), start) }) {
			event.Kind = client.TapeContext
		}
		events = append(events, event)
	}
	return events
}

// Instructed returns what a request's system prompt tells the model.
func Instructed(content json.RawMessage) []client.TapeEvent {
	if text := words(decode(content)); text != "" {
		return []client.TapeEvent{{Kind: client.TapeContext, Text: text}}
	}
	return nil
}

func result(o object) client.TapeEvent {
	return client.TapeEvent{
		Kind: client.TapeToolResult, CallID: o.text("tool_use_id", "call_id", "tool_call_id"),
		Text: words(o["content"]) + words(o["output"]), Failed: o["is_error"] == true,
	}
}

// answered reads a content block, an output item or a call in a choice, whole or as it starts.
func answered(o object) client.TapeEvent {
	switch kind := o.text("type"); {
	case kind == "text" || kind == "message":
		return client.TapeEvent{Kind: client.TapeText, Text: o.text("text") + words(o["content"])}
	case strings.HasSuffix(kind, "thinking") || kind == "reasoning":
		return client.TapeEvent{Kind: client.TapeThinking, Text: o.text("thinking") + words(o["summary"])}
	case strings.HasSuffix(kind, "tool_result"):
		return client.TapeEvent{Kind: client.TapeToolResult, CallID: o.text("tool_use_id"), Text: encode(o["content"])}
	}
	call := client.TapeEvent{Kind: client.TapeToolCall, CallID: o.text("call_id", "id")}
	for _, name := range []string{"function", "custom"} {
		if inner := objectOf(o[name]); inner != nil {
			o = inner
		}
	}
	if call.Tool, call.Text = o.text("name"), o.text("arguments", "input"); o.text("namespace") != "" {
		call.Tool = o.text("namespace") + "." + call.Tool
	}
	if input := objectOf(o["input"]); input != nil {
		call.Text = encode(input)
	} else if call.Tool == "" && o.text("type") != "" { // one of the provider's own, or of a kind that is new
		call.Tool, call.Text = o.text("type"), encode(o)
	}
	return call
}
