package client

import (
	"context"
	"net/http"
	"time"
)

// Tape is the recorded model calls of one run, or those that a sandbox made outside any.
type Tape struct {
	ID        string    `json:"id" doc:"The run's id, or else the sandbox's"`
	Run       string    `json:"run,omitempty"`
	SandboxID string    `json:"sandbox_id"`
	Sandbox   string    `json:"sandbox" doc:"Its name"`
	Owner     string    `json:"owner"`
	StartedAt time.Time `json:"started_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Bytes     int64     `json:"bytes"`
	CallCount int       `json:"call_count"`
	Usage     Usage     `json:"usage"`
}

// Transcript is a tape as a conversation.
type Transcript struct {
	Tape
	Calls []ModelCall `json:"calls" doc:"In the order in which they began"`
}

// CallState is how a model call ended.
type CallState string

// The states.
const (
	CallAnswered   CallState = "answered"
	CallFailed     CallState = "failed"
	CallCancelled  CallState = "cancelled"  // the caller hung up
	CallUnfinished CallState = "unfinished" // it is under way, or was when the server died
)

// CallOutcome is how a model call ended, and what it took.
type CallOutcome struct {
	State  CallState `json:"state"`
	Status int       `json:"status,omitempty" doc:"The provider's HTTP status"`
	Error  string    `json:"error,omitempty"`
	Usage  Usage     `json:"usage" doc:"As far as the provider told"`
	// UntoldUSD is an estimate, for a call that ended before the provider had told all that it took.
	UntoldUSD float64 `json:"untold_usd,omitempty" doc:"What caps count besides the usage's cost"`
}

// ModelCall is one request to a model, and its answer.
type ModelCall struct {
	At    time.Time `json:"at"`
	Model string    `json:"model"`
	CallOutcome
	Events []TapeEvent `json:"events" doc:"What it added to the conversation"`
}

// TapeEventKind says what a part of a conversation is.
type TapeEventKind string

// The kinds.
const (
	TapeContext    TapeEventKind = "context" // a system prompt, or what a harness adds to the user's
	TapePrompt     TapeEventKind = "prompt"
	TapeThinking   TapeEventKind = "thinking"
	TapeText       TapeEventKind = "text"
	TapeToolCall   TapeEventKind = "tool_call"
	TapeToolResult TapeEventKind = "tool_result"
)

// TapeEvent is one part of a conversation, in the same form for every API.
type TapeEvent struct {
	Kind   TapeEventKind `json:"kind"`
	Text   string        `json:"text,omitempty"`
	Tool   string        `json:"tool,omitempty"`
	CallID string        `json:"call_id,omitempty" doc:"Joins a tool's result to its call"`
	Failed bool          `json:"failed,omitempty"`
}

// TapeVerdict says whether a tape is as it was written.
type TapeVerdict struct {
	ID      string `json:"id"`
	Intact  bool   `json:"intact"`
	Lines   int    `json:"lines" doc:"How many, from the first, are as they were written"`
	Problem string `json:"problem,omitempty" doc:"What is wrong, and where"`
}

// Tapes lists the caller's, or for an admin everyone's, newest first. Unless it is "", sandbox is the id or name of theirs.
func (c *Client) Tapes(ctx context.Context, sandbox string) (tapes []Tape, _ error) {
	err := c.call(ctx, http.MethodGet, "/api/tapes"+query("sandbox", sandbox), nil, &tapes)
	return tapes, err
}

// Transcript reads a tape, which must be intact. ref is its id, or a sandbox's name for its newest.
func (c *Client) Transcript(ctx context.Context, ref string) (*Transcript, error) {
	return fetch[Transcript](ctx, c, http.MethodGet, tapePath(ref), nil)
}

// VerifyTape checks a tape against its chain of hashes. A bad tape is a verdict, and no error.
func (c *Client) VerifyTape(ctx context.Context, ref string) (*TapeVerdict, error) {
	return fetch[TapeVerdict](ctx, c, http.MethodGet, tapePath(ref)+"/verdict", nil)
}

func tapePath(ref string) string {
	return "/api/tapes/" + segment(ref)
}
