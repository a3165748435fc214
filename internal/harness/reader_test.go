package harness_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
)

// turns has, in each harness's form, a turn that runs a command which fails, calls an MCP tool and answers.
var turns = map[string]string{
	"claude-code": `{"type":"system","subtype":"init","session_id":"c-1","mcp_servers":[{"name":"docs","status":"connected"}]}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"make"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"no rule","is_error":true}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"2","name":"mcp__docs__find","input":{"q": "x"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"2","content":[{"type":"text","text":"found"}]}]}}
{"type":"assistant","parent_tool_use_id":"9","message":{"content":[{"type":"text","text":"a subagent's"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}
{"type":"result","subtype":"success","result":"Done.","modelUsage":{"a":{"inputTokens":4,"outputTokens":5},"b":{"inputTokens":6,"cacheReadInputTokens":20}}}`,
	"codex": `{"type":"thread.started","thread_id":"c-1"}
{"type":"item.started","item":{"id":"1","type":"command_execution","command":"make"}}
{"type":"item.completed","item":{"id":"1","type":"command_execution","aggregated_output":"no rule","exit_code":2,"status":"failed"}}
{"type":"item.started","item":{"id":"2","type":"mcp_tool_call","server":"docs","tool":"find","arguments":{"q":"x"},"result":null}}
{"type":"item.completed","item":{"id":"2","type":"mcp_tool_call","result":{"content":[{"type":"text","text":"found"}]},"error":null,"status":"completed"}}
{"type":"item.completed","item":{"id":"3","type":"agent_message","text":"Done."}}
{"type":"turn.completed","usage":{"input_tokens":30,"cached_input_tokens":20,"output_tokens":5}}`,
	"pi": `{"type":"session","id":"c-1"}
{"type":"message_end","message":{"role":"user","content":[{"type":"text","text":"the prompt"}]}}
{"type":"message_end","message":{"role":"assistant","content":[],"stopReason":"error","errorMessage":"overloaded","usage":{"input":4}}}
{"type":"tool_execution_start","toolCallId":"1","toolName":"bash","args":{"command":"make"}}
{"type":"tool_execution_end","toolCallId":"1","result":{"content":[{"type":"text","text":"no rule"}]},"isError":true}
{"type":"tool_execution_start","toolCallId":"2","toolName":"mcp__docs__find","args":{"q":"x"}}
{"type":"tool_execution_end","toolCallId":"2","result":{"content":[{"type":"text","text":"found"}]}}
{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"Done."}],"stopReason":"stop","usage":{"input":6,"output":5,"cacheRead":20}}}
{"type":"agent_settled"}`,
	"antigravity": `{"event":"init","conversation_id":"c-1","init":{}}
{"event":"step_update","step_update":{"step_index":1,"state":"ERROR","step_type":"tool","tool_name":"run_command","tool_info":{"parameters":{"CommandLine":"make"},"error":{"message":"no rule"}}}}
{"event":"step_update","step_update":{"step_index":2,"state":"ACTIVE","step_type":"tool","tool_name":"call_mcp_tool","tool_info":{"parameters":{"ServerName":"docs","ToolName":"find","Arguments":{"q":"x"}}}}}
{"event":"step_update","step_update":{"step_index":2,"state":"DONE","step_type":"tool","tool_name":"call_mcp_tool","tool_info":{"output":"found"}}}
{"event":"step_update","step_update":{"step_index":3,"state":"ACTIVE","step_type":"agent_response","text_delta":"Do"}}
{"event":"step_update","step_update":{"step_index":3,"state":"DONE","step_type":"agent_response","text_delta":"ne.","usage":{"input_tokens":10,"output_tokens":5,"cache_read_tokens":20}}}
{"event":"result","result":{"status":"SUCCESS","response":"Done."}}`,
}

func read(name, output string, exit link.Exit) (events []string, _ harness.Outcome) {
	reader := must(harness.Named(name)).Reader()
	for line := range strings.SplitSeq(output, "\n") {
		for _, e := range reader.Line([]byte(line)) {
			if e.Server != "" {
				e.Text = e.Server + "." + e.Tool + e.Text
			}
			events = append(events, fmt.Sprintf("%s %s %s %t", e.Kind, e.CallID, e.Text, e.Failed))
		}
	}
	return events, reader.End(exit)
}

func TestEveryHarnessGivesTheSameEvents(t *testing.T) {
	for _, name := range harness.Names() {
		events, outcome := read(name, "a warning\n[]\nnull\n"+turns[name], link.Exit{})
		equal(t, events, []string{
			"tool_call 1 make false", "tool_result 1 no rule true", `tool_call 2 docs.find{"q":"x"} false`, "tool_result 2 found false", "text  Done. false",
		})
		equal(t, outcome, harness.Outcome{
			Conversation: "c-1", Answer: "Done.", Usage: client.Usage{InputTokens: 10, OutputTokens: 5, CacheReadTokens: 20},
			Cumulative: name == "claude-code" || name == "codex",
		})
	}
}

func TestExitStatusZeroHidesNoFailure(t *testing.T) {
	for name, failing := range map[string]string{
		"claude-code": `{"type":"result","subtype":"success","is_error":true,"result":"no credit"}`,
		"codex":       `{"type":"turn.failed","error":{"message":"no credit"}}`,
		"pi":          `{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"no credit"}}` + "\n" + `{"type":"agent_settled"}`,
		"antigravity": `{"event":"result","result":{"status":"ERROR","error":"no credit"}}`,
	} {
		whole := turns[name]
		for want, outcome := range map[string]harness.Outcome{
			"no credit": second(read(name, failing, link.Exit{})),
			"the harness exited before the turn was over": second(read(name, whole[:strings.LastIndex(whole, "\n")], link.Exit{})),
			"the harness exited with status 143":          second(read(name, whole, link.Exit{Code: 143})),
		} {
			equal(t, outcome.Failure, want)
		}
	}
}

func second[A, B any](_ A, b B) B { return b }

func FuzzReaders(f *testing.F) {
	for _, turn := range turns {
		f.Add(turn)
		f.Add(strings.ReplaceAll(turn, "c-1", "--help"))
	}
	f.Fuzz(func(t *testing.T, output string) {
		for _, name := range harness.Names() {
			if id := second(read(name, output, link.Exit{})).Conversation; strings.HasPrefix(id, "-") || strings.ContainsAny(id, "/ \x00") {
				t.Errorf("%s would resume %q", name, id)
			}
		}
	})
}
