package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// MaxPrompt is the length in bytes of the longest prompt.
const MaxPrompt = 1 << 20

// StartRun asks a sandbox's agent to take one turn, or to open its terminal interface.
type StartRun struct {
	Prompt          string  `json:"prompt,omitempty" doc:"Up to 1 MiB. It is needed unless interactive is set"`
	Harness         string  `json:"harness,omitempty" doc:"By default the sandbox's, or else the first that has a credential"`
	Model           string  `json:"model,omitempty" doc:"An id or a policy, which then holds for later runs"`
	NewConversation bool    `json:"new_conversation,omitempty" doc:"Do not resume the sandbox's conversation with that harness"`
	TimeoutSeconds  float64 `json:"timeout_seconds,omitempty" minimum:"0" maximum:"31622400" doc:"Then it is killed, with all that it started"`
	MaxCostUSD      float64 `json:"max_cost_usd,omitempty" minimum:"0" doc:"The model gateway refuses calls once the run has cost this much"`
	IdempotencyKey  string  `json:"idempotency_key,omitempty" maxLength:"128" doc:"A request with the key of an earlier one for that sandbox gets the earlier one's run"`

	Interactive *Terminal `json:"interactive,omitempty" doc:"Open the harness's own interface on such a terminal, or return the run in which it is open"`
}

// Terminal describes a person's terminal.
type Terminal struct {
	Window
	Type string `json:"type,omitempty" pattern:"^[A-Za-z0-9._+-]{1,64}$" doc:"As in TERM"`
}

// RunState is where a run is in its life.
type RunState string

// The states. All but the first are final.
const (
	RunRunning   RunState = "running"
	RunSucceeded RunState = "succeeded"
	RunFailed    RunState = "failed"
	RunCancelled RunState = "cancelled"
)

// AgentRun is one turn of an agent, or the time for which its terminal interface is open.
type AgentRun struct {
	ID             string   `json:"id"`
	State          RunState `json:"state" enum:"running,succeeded,failed,cancelled"`
	Failure        string   `json:"failure,omitempty" doc:"Why it did not succeed"`
	Interrupted    bool     `json:"interrupted,omitempty" doc:"It failed because its process was lost, as at a reboot"`
	Sandbox        string   `json:"sandbox" doc:"Its name"`
	SandboxID      string   `json:"sandbox_id"`
	StartedBy      string   `json:"started_by"`
	IdempotencyKey string   `json:"idempotency_key,omitempty"`
	Interactive    bool     `json:"interactive"`
	Harness        string   `json:"harness"`
	Model          string   `json:"model,omitempty" doc:"Empty if the choice was left to the harness"`
	Conversation   string   `json:"conversation,omitempty" doc:"The harness's own id for it"`
	Resumed        bool     `json:"resumed" doc:"The conversation began before this run"`
	Prompt         string   `json:"prompt,omitempty" doc:"Its first 1,000 characters"`
	Answer         string   `json:"answer,omitempty" doc:"The last thing that the agent said"`
	Usage          Usage    `json:"usage" doc:"Of this run alone"`
	Metered        bool     `json:"metered" doc:"The model gateway counted the usage. Otherwise it is what the harness reported"`
	MaxCostUSD     float64  `json:"max_cost_usd,omitempty"`
	UntrustedMCP   []string `json:"untrusted_mcp,omitempty" doc:"The untrusted MCP servers that it called"`
	Events         int64    `json:"events" doc:"How many it has"`

	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero" required:"false"`
}

// RunEvent is an event in its place in a run.
type RunEvent struct {
	AgentEvent
	Seq int64     `json:"seq" doc:"Counts from 1"`
	At  time.Time `json:"at" doc:"When the server read it"`
}

// Progress is how far slow work has come. It replaces the last.
type Progress struct {
	Detail string `json:"detail"`
	Done   int64  `json:"done,omitempty"`  // bytes
	Total  int64  `json:"total,omitempty"` // 0 when there is nothing to count
}

// RunLine is one line of an answer about a run. One field is set, and a Run or a Problem is the last.
type RunLine struct {
	Progress *Progress `json:"progress,omitempty"`
	Event    *RunEvent `json:"event,omitempty"`
	Run      *AgentRun `json:"run,omitempty"`
	Problem  *Problem  `json:"problem,omitempty"`
}

// StartRun waits for the sandbox's set-up, and returns once the run has begun. From then on
// the run does not depend on ctx. progress, which may be nil, is told of what is waited for.
func (c *Client) StartRun(ctx context.Context, sandbox string, request StartRun, progress func(Progress)) (*AgentRun, error) {
	return c.runLines(ctx, http.MethodPost, sandboxPath(sandbox, "/runs"), request, func(line RunLine) error {
		if line.Progress != nil && progress != nil {
			progress(*line.Progress)
		}
		return nil
	})
}

// FollowRun calls each with every event whose Seq is over after, until that fails
// or the run has ended. After [ErrLost], call it again with the last Seq.
// ref is as for [Client.AgentRun].
func (c *Client) FollowRun(ctx context.Context, ref string, after int64, each func(RunEvent) error) (*AgentRun, error) {
	return c.runLines(ctx, http.MethodGet, runPath(ref, "/events"+query("after", fmt.Sprint(after))), nil, func(line RunLine) error {
		if line.Event == nil {
			return nil
		}
		return each(*line.Event)
	})
}

func (c *Client) runLines(ctx context.Context, method, path string, in any, each func(RunLine) error) (*AgentRun, error) {
	answer, err := c.sendJSON(ctx, method, path, in)
	if err != nil {
		return nil, err
	}
	return readLines(ctx, answer, func(line RunLine) (*AgentRun, *Problem) { return line.Run, line.Problem }, each)
}

// AgentRun returns a run. Wherever a run is named, ref is its id, or a sandbox's id or name for its latest run.
func (c *Client) AgentRun(ctx context.Context, ref string) (*AgentRun, error) {
	return fetch[AgentRun](ctx, c, http.MethodGet, runPath(ref, ""), nil)
}

// AgentRuns lists a sandbox's last runs, or with "" those of all that the caller can see, newest first. limit is from 1 to 1000.
func (c *Client) AgentRuns(ctx context.Context, sandbox string, limit int) ([]AgentRun, error) {
	var all []AgentRun
	err := c.call(ctx, http.MethodGet, "/api/runs?"+url.Values{"sandbox": {sandbox}, "limit": {strconv.Itoa(limit)}}.Encode(), nil, &all)
	return all, err
}

// CancelRun ends a run and all that it started, and returns it once that is done. One that has ended stays as it is.
func (c *Client) CancelRun(ctx context.Context, ref string) (*AgentRun, error) {
	return fetch[AgentRun](ctx, c, http.MethodPost, runPath(ref, "/cancel"), nil)
}

// JoinRun connects to the terminal of an interactive run. Closing the session leaves the run going.
func (c *Client) JoinRun(ctx context.Context, ref string, size Window) (*Session, error) {
	return c.session(ctx, runPath(ref, fmt.Sprintf("/terminal?rows=%d&cols=%d", size.Rows, size.Cols)), nil, io.Discard)
}

func runPath(ref, rest string) string { return "/api/runs/" + segment(ref) + rest }
