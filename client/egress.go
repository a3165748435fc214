package client

import (
	"context"
	"net/http"
)

// Egress is what a sandbox may reach, and what it was denied.
type Egress struct {
	Mode     string       `json:"mode" enum:"allowlist,none,open"`
	Rules    []EgressRule `json:"rules"`
	Refusals []Refusal    `json:"refusals"`
	Warnings []string     `json:"warnings" doc:"Of rules that admit more than they seem to"`
}

// EgressRule is one rule and where it came from.
type EgressRule struct {
	Rule   string `json:"rule"`
	Origin string `json:"origin" enum:"preset,admin,member,mcp,harness"`
	Preset string `json:"preset,omitempty"`
}

// EgressDecision is the policy's answer for one destination, by name.
type EgressDecision struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason" doc:"The rule that decided, or why none did"`
}

// Allow adds egress rules.
type Allow struct {
	Rules []string `json:"rules" minItems:"1" maxItems:"256"`
}

// Egress returns a sandbox's network policy.
func (c *Client) Egress(ctx context.Context, ref string) (*Egress, error) {
	return fetch[Egress](ctx, c, http.MethodGet, sandboxPath(ref, "/egress"), nil)
}

// DecideEgress says whether a sandbox may reach HOST or HOST:PORT. It connects to nothing.
func (c *Client) DecideEgress(ctx context.Context, ref, destination string) (*EgressDecision, error) {
	return fetch[EgressDecision](ctx, c, http.MethodGet, sandboxPath(ref, "/egress/decision"+query("destination", destination)), nil)
}

// AllowEgress adds rules to a sandbox's policy. They hold at once. It is for admins.
func (c *Client) AllowEgress(ctx context.Context, ref string, request Allow) (*Egress, error) {
	return fetch[Egress](ctx, c, http.MethodPost, sandboxPath(ref, "/egress"), request)
}
