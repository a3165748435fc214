package sandbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/monitor"
	"github.com/hangar/hangar/internal/store"
)

// box is a sandbox in this server's memory.
type box struct {
	id, name, ownerID string
	store             *store.Store
	log               *slog.Logger
	// refusalPace keeps a flood of refused hosts out of the log and the database.
	refusalPace *rate.Limiter

	// turn is held to start, snapshot, stop or remove the sandbox. It guards halt, which
	// ends the goroutine that tends the attempt and waits for it.
	turn sync.Mutex
	halt func()
	// files is held while the checkout's work is read or its baseline is set.
	files *semaphore.Weighted
	// outfitting keeps an older set of variables or files from arriving after a newer.
	// It guards fittings, which are kept from the giving of variables to that of files.
	outfitting sync.Mutex
	fittings   []Fitting

	mu        monitor.Mutex // guards the rest
	record    record
	rowExpiry time.Time  // ExpiresAt as it was last stored
	conn      *link.Conn // nil while there is no link
	noLink    error      // why the last try at one failed
	users     int        // commands and connections in progress
	again     bool       // set-up is being retried, so what failed runs anew
}

func (m *Manager) newBox(r record) *box {
	r.mask = m.masker(r)
	return &box{
		id: r.ID, name: r.Name, ownerID: r.OwnerID, store: m.Store, log: m.Log.With("sandbox", r.ID, "name", r.Name),
		files: semaphore.NewWeighted(1), refusalPace: rate.NewLimiter(1, maxRefusals),
		halt: func() {}, record: r,
	}
}

// read returns a copy of the record, and a channel that is closed at its next change.
func (b *box) read() (record, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.record
	r.Attempt.Steps = slices.Clone(r.Attempt.Steps) // the one list that is edited in place
	return r, b.mu.Changed()
}

func (b *box) now() record {
	r, _ := b.read()
	return r
}

// peek reads one thing from the record without copying it, for loops over many boxes.
func peek[T any](b *box, read func(*record) T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return read(&b.record)
}

// note changes the box in memory and wakes whoever waits. edit runs under b.mu.
func (b *box) note(edit func(*record)) {
	b.mu.Change(func() { edit(&b.record) })
}

// update is note that also stores the record. A failure to store does not stop
// the sandbox: effects are in the ledger, and the next update writes all again.
func (b *box) update(edit func(*record)) {
	b.note(func(r *record) {
		edit(r)
		b.put()
	})
}

// put is called with b.mu held.
func (b *box) put() {
	if err := b.record.put(context.Background(), b.store); err != nil {
		b.log.Error("sandbox not stored", "error", err)
		return
	}
	b.rowExpiry = b.record.ExpiresAt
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
