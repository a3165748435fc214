package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/store"
)

// record is all that is stored of a sandbox. What has a JSON name is the row's
// document, and every later version must read it.
type record struct {
	ID        string       `json:"-"`
	Name      string       `json:"-"`
	OwnerID   string       `json:"-"`
	Owner     string       `json:"-"`
	State     client.State `json:"-"`
	CreatedAt time.Time    `json:"-"`
	ExpiresAt time.Time    `json:"-"`

	Plan      plan.Plan        `json:"plan"`
	Source    *checkout.Source `json:"source,omitempty"` // nil for no repo
	HasCopies bool             `json:"has_copies,omitempty"`
	TTL       time.Duration    `json:"ttl"`
	Warnings  []string         `json:"warnings,omitempty"`
	Refusals  []client.Refusal `json:"refusals,omitempty"`
	Attempt   attempt          `json:"attempt"`

	Repo string `json:"repo,omitempty"` // its name for builds and policy
	// ByAdmin: its owner was an admin when it was made.
	ByAdmin bool `json:"by_admin,omitempty"`
	// Effort is how far it goes for a build. That ends once it has been usable, as its checkout may then hold work.
	Effort      build.Effort `json:"effort,omitempty"`
	FirstUsable time.Time    `json:"first_usable,omitzero"`
}

// attempt is one life of a sandbox, from a new instance to its end.
type attempt struct {
	ID string `json:"id"` // also the provider's name for the instance
	// Usable: the agent is configured and the checkout is in place. Until then an
	// attempt holds nothing worth keeping.
	Usable bool `json:"usable"`
	// Used: someone has had the chance to change its files.
	Used bool `json:"used"`

	Image string           `json:"image,omitempty"` // its digest
	Build *client.EnvBuild `json:"build,omitempty"`
	// Installed: its build has done install.
	Installed bool `json:"installed,omitempty"`

	Steps    []client.Step         `json:"steps,omitempty"`
	Failures []client.SetupFailure `json:"failures,omitempty"`
}

func decode(row store.Sandbox) (record, error) {
	r := record{
		ID: row.ID, Name: row.Name, OwnerID: row.OwnerID, Owner: row.Owner,
		State: client.State(row.State), CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt,
	}
	if err := json.Unmarshal([]byte(row.Document), &r); err != nil {
		return record{}, fmt.Errorf("reading sandbox %s: %w", row.ID, err)
	}
	return r, nil
}

// add stores a new sandbox, its recipe first so that no row is ever without one.
func (r *record) add(ctx context.Context, s *store.Store) error {
	document, err := json.Marshal(r.Plan.Recipe)
	if err != nil {
		return err
	}
	if err := s.AddSandboxRecipe(ctx, r.ID, string(document)); err != nil {
		return err
	}
	if err := r.put(ctx, s); err != nil {
		return errors.Join(err, s.DeleteSandbox(context.WithoutCancel(ctx), r.ID))
	}
	return nil
}

func (r *record) put(ctx context.Context, s *store.Store) error {
	document, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return s.PutSandbox(ctx, store.Sandbox{
		ID: r.ID, Name: r.Name, OwnerID: r.OwnerID, State: string(r.State),
		CreatedAt: r.CreatedAt, ExpiresAt: r.ExpiresAt, Document: string(document),
	})
}

// alive reports whether the sandbox has, or is about to have, an instance.
func (r *record) alive() bool { return r.State == client.Starting || r.State == client.Running }

func (r *record) dir() string {
	if r.Source == nil {
		return link.Workspace
	}
	return r.Source.Dir
}

// box is a sandbox in this server's memory.
type box struct {
	id, name, ownerID string
	store             *store.Store
	log               *slog.Logger
	// refusalPace keeps a flood of refused hosts out of the log and the database.
	refusalPace *rate.Limiter

	// turn is held to start, stop or remove the sandbox. It guards halt, which
	// ends the goroutine that tends the attempt and waits for it.
	turn sync.Mutex
	halt func()
	// files is held while the checkout's work is read or its baseline is set.
	files *semaphore.Weighted

	mu      sync.Mutex // guards the rest
	record  record
	conn    *link.Conn    // nil while there is no link
	noLink  error         // why the last try at one failed
	users   int           // commands and connections in progress
	again   bool          // set-up is being retried, so what failed runs anew
	changed chan struct{} // closed and replaced at each change
}

func (m *Manager) newBox(r record) *box {
	return &box{
		id: r.ID, name: r.Name, ownerID: r.OwnerID, store: m.Store, log: m.Log.With("sandbox", r.ID, "name", r.Name),
		files: semaphore.NewWeighted(1), refusalPace: rate.NewLimiter(1, maxRefusals),
		halt: func() {}, record: r, changed: make(chan struct{}),
	}
}

// read returns a copy of the record, and a channel that is closed at its next change.
func (b *box) read() (record, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.record
	r.Attempt.Steps = slices.Clone(r.Attempt.Steps) // the one list that is edited in place
	return r, b.changed
}

func (b *box) now() record {
	r, _ := b.read()
	return r
}

// note changes the box in memory and wakes whoever waits. edit runs under b.mu.
func (b *box) note(edit func(*record)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	edit(&b.record)
	close(b.changed)
	b.changed = make(chan struct{})
}

// update is note that also stores the record. A failure to store does not stop
// the sandbox: effects are in the ledger, and the next update writes all again.
func (b *box) update(edit func(*record)) {
	b.note(func(r *record) {
		edit(r)
		if err := r.put(context.Background(), b.store); err != nil {
			b.log.Error("sandbox not stored", "error", err)
		}
	})
}

// await returns the record once it satisfies done.
func (b *box) await(ctx context.Context, done func(record) bool) (record, error) {
	for {
		r, changed := b.read()
		if done(r) {
			return r, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return r, context.Cause(ctx)
		}
	}
}

func settled(r record) bool { return r.State != client.Starting }

// errNotAlive means that a sandbox has no instance to link to.
var errNotAlive = errors.New("the sandbox is not running")
