package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// RequestKind is what a sandbox can ask for.
type RequestKind string

// The kinds.
const (
	RequestSecret RequestKind = "secret" // a variable that holds one
	RequestEgress RequestKind = "egress" // a way to a host
)

// RequestState is how a request stands. It changes once.
type RequestState string

// The states.
const (
	RequestPending  RequestState = "pending"
	RequestApproved RequestState = "approved"
	RequestDenied   RequestState = "denied"
)

// Request is a sandbox's, to its owner. It never holds a secret's value.
type Request struct {
	ID         string       `json:"id"`
	SandboxID  string       `json:"sandbox_id"`
	Sandbox    string       `json:"sandbox" doc:"Its name"`
	Owner      string       `json:"owner"`
	RunID      string       `json:"run_id,omitempty" doc:"The run that made it, unless that was an interface"`
	Kind       RequestKind  `json:"kind" enum:"secret,egress"`
	Target     string       `json:"target" doc:"A variable's name, or HOST or HOST:PORT"`
	Why        string       `json:"why" doc:"The sandbox's own words, which nobody has checked"`
	State      RequestState `json:"state" enum:"pending,approved,denied"`
	CreatedAt  time.Time    `json:"created_at"`
	DecidedBy  string       `json:"decided_by,omitempty"`
	DecidedAt  time.Time    `json:"decided_at,omitzero"`
	Credential string       `json:"credential,omitempty" doc:"What an approved secret was mapped to"`
}

// Approval is what approving a request takes.
type Approval struct {
	Credential string `json:"credential,omitempty" doc:"For a secret: the owner's own, or else one of the team's that the owner may use"`
}

// Requests lists, oldest first, those that wait or, with decided, all. A ref that is not "" limits them to one sandbox's.
func (c *Client) Requests(ctx context.Context, ref string, decided bool) ([]Request, error) {
	var requests []Request
	filter := url.Values{"sandbox": {ref}, "decided": {strconv.FormatBool(decided)}}
	err := c.call(ctx, http.MethodGet, "/api/requests?"+filter.Encode(), nil, &requests)
	return requests, err
}

// ApproveRequest grants a request. It is for the sandbox's owner and for admins.
func (c *Client) ApproveRequest(ctx context.Context, id string, approval Approval) (*Request, error) {
	return fetch[Request](ctx, c, http.MethodPost, requestPath(id, "/approve"), approval)
}

// DenyRequest refuses a request, and with it any later one of that sandbox's for the same.
func (c *Client) DenyRequest(ctx context.Context, id string) (*Request, error) {
	return fetch[Request](ctx, c, http.MethodPost, requestPath(id, "/deny"), nil)
}

func requestPath(id, rest string) string {
	return "/api/requests/" + segment(id) + rest
}
