package client

// AgentEventKind says what happened in a run.
type AgentEventKind string

// The kinds.
const (
	AgentText       AgentEventKind = "text"        // the agent said Text
	AgentToolCall   AgentEventKind = "tool_call"   // it called Tool, with Text as the command or the input
	AgentToolResult AgentEventKind = "tool_result" // and got Text
	AgentNotice     AgentEventKind = "notice"      // the harness or hangar said Text
)

// AgentEvent is one thing that happened in a run, in the same form for every harness.
type AgentEvent struct {
	Kind   AgentEventKind `json:"kind"`
	Text   string         `json:"text,omitempty"`
	Tool   string         `json:"tool,omitempty"`
	Server string         `json:"server,omitempty" doc:"The MCP server whose tool it is"`
	CallID string         `json:"call_id,omitempty" doc:"Joins a result to its call"`
	Failed bool           `json:"failed,omitempty"`
}

// Usage is what model calls took. No token is counted twice.
type Usage struct {
	InputTokens      int64   `json:"input_tokens" doc:"Neither read from a cache nor written to one"`
	OutputTokens     int64   `json:"output_tokens"`
	CacheReadTokens  int64   `json:"cache_read_tokens"`
	CacheWriteTokens int64   `json:"cache_write_tokens"`
	CostUSD          float64 `json:"cost_usd"`
}

// Plus returns the sum of the two.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens,
		u.CacheReadTokens + v.CacheReadTokens, u.CacheWriteTokens + v.CacheWriteTokens, u.CostUSD + v.CostUSD,
	}
}
