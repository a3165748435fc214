// Package run has agents take turns in sandboxes, and opens their terminal interfaces.
//
// A run's process is a session of the sandbox's agent, which keeps its output. One goroutine
// reads that into the store, working from the stored record, so a run outlives any server.
// To have a turn taken, call [Runs.Start] and then [Runs.Follow].
package run

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/ledger"
	"github.com/hangar/hangar/internal/store"
	"github.com/hangar/hangar/internal/work/outfit"
)

// Parts is what Runs works with.
type Parts struct {
	Log       *slog.Logger
	Store     *store.Store
	Ledger    *ledger.Ledger
	People    *access.Directory
	Sandboxes *sandbox.Manager
	Keyring   *keyring.Keyring
	Outfit    *outfit.Outfit

	Conversations Conversations
	// Spent is what the model gateway has counted for a run.
	Spent func(ctx context.Context, runID string) (client.Usage, error)
}

// Runs is safe for concurrent use. Its methods take the caller, to whom another person's run is
// not found, and a ref, which is a run's id, or a sandbox's id or name for its latest run.
// It is the sandboxes' [sandbox.Occupant].
type Runs struct {
	Parts
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	tending sync.WaitGroup

	mu       sync.Mutex
	live     map[string]*live         // by sandbox
	starting map[string]chan struct{} // by sandbox: closed once its start has gone either way
}

// Open reads which runs the last server left going. Call it before any sandbox has a link, and then Recover.
func Open(ctx context.Context, parts Parts) (*Runs, error) {
	r := &Runs{Parts: parts, live: map[string]*live{}, starting: map[string]chan struct{}{}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	rows, err := r.Store.UnfinishedRuns(ctx)
	if err != nil {
		return nil, fmt.Errorf("taking over runs: %w", err)
	}
	for _, row := range rows {
		stored, err := decode(row)
		if err != nil {
			return nil, err
		}
		r.live[row.SandboxID] = r.newLive(stored)
	}
	return r, nil
}

// Recover reads on from where the last server stopped. The sandboxes must have been recovered.
func (r *Runs) Recover() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.live {
		r.tend(l, nil)
	}
}

// Close lets go of every run and leaves it going.
func (r *Runs) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.tending.Wait()
}

// Current returns the run that is going on in a sandbox and its limit, or "" for none. A limit of 0 is none.
func (r *Runs) Current(sandboxID string) (runID string, maxCostUSD float64) {
	if l := r.liveIn(sandboxID); l != nil {
		return l.id, l.maxCostUSD
	}
	return "", 0
}

// Turn is Current's id, unless that run is an interface, in which hangar can't tell one turn from the next.
func (r *Runs) Turn(sandboxID string) (runID string) {
	if l := r.liveIn(sandboxID); l != nil && !l.now().Interactive {
		return l.id
	}
	return ""
}

func (r *Runs) liveIn(sandboxID string) *live {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.live[sandboxID]
}

// liveOf returns nil for a run that has ended.
func (r *Runs) liveOf(run client.AgentRun) *live {
	if l := r.liveIn(run.SandboxID); l != nil && l.id == run.ID {
		return l
	}
	return nil
}
