package client

import (
	"context"
	"net/http"
)

// Warmth is what has been done ahead of time for one person's sandboxes of a repo and environment.
type Warmth struct {
	Repo        string   `json:"repo"`
	Environment string   `json:"environment"`
	Provider    string   `json:"provider"`
	Snapshots   []string `json:"snapshots" doc:"The stages that have one: ready, services"`
	Pooled      int      `json:"pooled" doc:"Sandboxes that wait in the pool"`
	PoolSize    int      `json:"pool_size" doc:"The environment's warm_pool"`
	Busy        bool     `json:"busy" doc:"A snapshot is being taken, or the pool is being filled"`
	Error       string   `json:"error,omitempty" doc:"Why that failed"`
}

// Warmth lists the caller's snapshots and pools, or for an admin everyone's.
func (c *Client) Warmth(ctx context.Context) ([]Warmth, error) {
	var all []Warmth
	err := c.call(ctx, http.MethodGet, "/api/warmth", nil, &all)
	return all, err
}
