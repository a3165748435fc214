package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/monitor"
	"github.com/hangar/hangar/internal/store"
)

// storePause is the time between tries at a write that failed, as on a full disk.
const storePause = 2 * time.Second

// record is all that is stored of a run. Every later version must read it.
type record struct {
	client.AgentRun
	// Attempt is the sandbox's, and Session the id by which its agent knows the process.
	Attempt string `json:"attempt"`
	Session string `json:"session"`
	// Offset is how much of the session's output has been made into events.
	Offset int64 `json:"offset"`
	// EventBytes is the size of the stored events. Muted: there is room for no more.
	EventBytes int64 `json:"event_bytes"`
	Muted      bool  `json:"muted,omitempty"`

	Trusted []string `json:"trusted,omitempty"` // MCP servers
	// Earlier is what the harness has reported for the conversation's earlier turns, and Total with this one.
	Earlier client.Usage `json:"earlier,omitzero"`
	Total   client.Usage `json:"total,omitzero"`
	// Stop is why it has been asked to end, if it has.
	Stop string `json:"stop,omitempty"`
}

func decode(row store.Run) (stored record, err error) {
	if err = json.Unmarshal([]byte(row.Document), &stored); err != nil {
		err = fmt.Errorf("reading run %s: %w", row.ID, err)
	}
	return stored, err
}

// live is a run that is going on, in this server's memory.
type live struct {
	id, sandboxID, attempt string
	maxCostUSD             float64
	store                  *store.Store
	log                    *slog.Logger

	// stopping ends, with the reason as its cause, when the run is asked to.
	stopping context.Context
	halt     context.CancelCauseFunc
	// saving is held while the conversation is saved.
	saving sync.Mutex
	// begun is closed by markBegun, once the sandbox has the session.
	begun     chan struct{}
	markBegun func()
	done      chan struct{} // closed once the outcome is stored and the sandbox is free

	mu     monitor.Mutex // guards the rest, and is held while they are stored
	record record
}

func (r *Runs) newLive(stored record) *live {
	l := &live{
		id: stored.ID, sandboxID: stored.SandboxID, attempt: stored.Attempt, maxCostUSD: stored.MaxCostUSD,
		store: r.Store, log: r.Log.With("run", stored.ID, "sandbox", stored.SandboxID),
		begun: make(chan struct{}), done: make(chan struct{}), record: stored,
	}
	l.markBegun = sync.OnceFunc(func() { close(l.begun) })
	if l.stopping, l.halt = context.WithCancelCause(context.Background()); stored.Stop != "" {
		l.halt(errors.New(stored.Stop))
	}
	return l
}

// read returns the record, and a channel that is closed at its next change.
func (l *live) read() (record, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record, l.mu.Changed()
}

func (l *live) now() record {
	stored, _ := l.read()
	return stored
}

// wait returns once the run has ended.
func (l *live) wait(ctx context.Context) error {
	select {
	case <-l.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// update edits the record and adds the events that edit returns, in one write. After an error nothing has changed.
func (l *live) update(ctx context.Context, edit func(*record) []client.AgentEvent) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.record
	next.UntrustedMCP = slices.Clone(next.UntrustedMCP)
	var rows []store.RunEvent
	for _, event := range edit(&next) {
		next.Events++
		document, err := json.Marshal(client.RunEvent{AgentEvent: event, Seq: next.Events, At: time.Now().UTC()})
		if err != nil {
			return err
		}
		rows = append(rows, store.RunEvent{Seq: next.Events, Document: string(document)})
		next.EventBytes += int64(len(document))
	}
	document, err := json.Marshal(next)
	if err != nil {
		return err
	}
	// A write that was given up on might have happened all the same.
	err = l.store.PutRun(context.WithoutCancel(ctx), store.Run{
		ID: next.ID, SandboxID: next.SandboxID, IdempotencyKey: next.IdempotencyKey, Harness: next.Harness,
		Conversation: next.Conversation, State: string(next.State), StartedAt: next.StartedAt, Document: string(document),
	}, rows)
	if err == nil {
		l.record = next
		l.mu.Notify()
	}
	return err
}

// insist is update that tries again until ctx ends. The sandbox keeps the output meanwhile.
func (l *live) insist(ctx context.Context, edit func(*record) []client.AgentEvent) error {
	for first := true; ; first = false {
		err := l.update(ctx, edit)
		if err == nil {
			return nil
		} else if first {
			l.log.Error("run not stored; trying again", "error", err)
		}
		select {
		case <-time.After(storePause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func notice(format string, args ...any) client.AgentEvent {
	return client.AgentEvent{Kind: client.AgentNotice, Text: fmt.Sprintf(format, args...)}
}
