package harness

// What the readers of the harnesses' output have in common.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/link"
)

// validConversation keeps an id from passing for a flag or a path in the next turn's command.
var validConversation = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$`)

// account is a turn as far as it has been read.
type account struct {
	outcome Outcome
	ended   bool // the harness has said that the turn is over
}

// End implements [Reader]. Harnesses exit with 0 after some failures, and after an interrupt.
func (a *account) End(exit link.Exit) Outcome {
	outcome := a.outcome
	switch {
	case outcome.Failure != "":
	case exit.TimedOut:
		outcome.Failure = "its time ran out"
	case exit.Code != 0:
		outcome.Failure = fmt.Sprintf("the harness exited with status %d", exit.Code)
	case !a.ended:
		outcome.Failure = "the harness exited before the turn was over"
	}
	return outcome
}

func (a *account) identify(conversation string) {
	if validConversation.MatchString(conversation) {
		a.outcome.Conversation = conversation
	}
}

func (a *account) say(text string) []client.AgentEvent {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	a.outcome.Answer = text
	return []client.AgentEvent{{Kind: client.AgentText, Text: text}}
}

func notice(format string, args ...any) []client.AgentEvent {
	return []client.AgentEvent{{Kind: client.AgentNotice, Text: fmt.Sprintf(format, args...)}}
}

// toolCall shows a shell's input as its command, and any other as JSON. Most harnesses name an MCP server's tool mcp__SERVER__TOOL.
func toolCall(id, tool string, input json.RawMessage) client.AgentEvent {
	event := client.AgentEvent{Kind: client.AgentToolCall, CallID: id, Tool: tool}
	if rest, isMCP := strings.CutPrefix(tool, "mcp__"); isMCP {
		event.Server, event.Tool, _ = strings.Cut(rest, "__")
	}
	var shell struct{ Command string }
	if event.Server == "" && json.Unmarshal(input, &shell) == nil && shell.Command != "" {
		event.Text = shell.Command
		return event
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, input) // it was part of a line that parsed, or is empty
	event.Text = compact.String()
	return event
}

func toolResult(id string, result content, failed bool) client.AgentEvent {
	return client.AgentEvent{Kind: client.AgentToolResult, CallID: id, Text: string(result), Failed: failed}
}

// content is the text of a string, or of a list of blocks.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	var blocks []struct{ Text string }
	switch {
	case json.Unmarshal(data, &text) == nil:
	case json.Unmarshal(data, &blocks) == nil:
		var texts []string
		for _, block := range blocks {
			if block.Text != "" {
				texts = append(texts, block.Text)
			}
		}
		text = strings.Join(texts, "\n")
	}
	*c = content(text)
	return nil
}

// parse fills what it can of event. A member of a type that it doesn't expect spoils no other.
func parse(line []byte, event any) { _ = json.Unmarshal(line, event) }
