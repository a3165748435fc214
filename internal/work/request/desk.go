// Package request takes a sandbox's requests for a secret or a host, and a person's decisions on them.
//
// Nothing is granted but by such a decision. The limits are counted from the stored requests, so they outlive a restart.
package request

import (
	"context"
	"log/slog"
	"sync"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/store"
)

// Parts is what a Desk works with.
type Parts struct {
	Log     *slog.Logger
	Store   *store.Store
	Keyring *keyring.Keyring
	// Amend is [sandbox.Manager.Amend].
	Amend func(ctx context.Context, id string, edit sandbox.Amendment) error
	// TurnOf returns the id of the run that is a sandbox's current turn, or "".
	TurnOf func(sandboxID string) (runID string)
}

// Desk is safe for concurrent use.
type Desk struct {
	Parts
	// asking is held from the counting of requests to the storing of the next.
	asking sync.Mutex
	// owing wakes Run.
	owing chan struct{}
}

// New returns a desk. Its Run must be called too.
func New(parts Parts) *Desk { return &Desk{Parts: parts, owing: make(chan struct{}, 1)} }

// List returns the requests that the caller may decide, oldest first: those that wait or, with
// decided, all. sandboxID limits them, unless it is "". A sandbox's requests go with it.
func (k *Desk) List(ctx context.Context, caller access.Person, sandboxID string, decided bool) ([]client.Request, error) {
	owner := caller.ID
	if caller.IsAdmin() {
		owner = ""
	}
	rows, err := k.Store.Requests(ctx, owner, sandboxID, decided)
	requests := make([]client.Request, len(rows))
	for i, row := range rows {
		requests[i] = view(row)
	}
	return requests, err
}

func view(row store.Request) client.Request {
	request := client.Request{
		ID: row.ID, SandboxID: row.SandboxID, Sandbox: row.Sandbox, Owner: row.Owner, RunID: row.RunID,
		Kind: client.RequestKind(row.Kind), Target: row.Target, Why: row.Why, State: client.RequestState(row.State), CreatedAt: row.CreatedAt,
	}
	if request.State != client.RequestPending {
		request.DecidedBy, request.DecidedAt, request.Credential = row.DecidedBy, row.DecidedAt, row.Credential
	}
	return request
}
