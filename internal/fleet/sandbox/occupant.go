package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/progress"
)

// Occupant works in sandboxes for longer than a request lasts, and has state there besides the checkout.
// Each method takes a sandbox's id.
type Occupant interface {
	// Save is called when the work of all sandboxes is saved.
	Save(ctx context.Context, id string)
	// Vacate comes before a sandbox is paused or removed, and returns once its work there has ended or ctx has.
	Vacate(ctx context.Context, id string, why error)
	// Inherit gives a fork what has been saved of its parent's.
	Inherit(ctx context.Context, id, parentID string) error
	// Restore gives what was saved to a new attempt, before anyone can use that.
	Restore(ctx context.Context, id string, conn *link.Conn) error
}

// ended says why a sandbox in this state no longer has the processes that it had.
func ended(state client.State) error {
	switch state {
	case client.Paused:
		return errors.New("the sandbox was paused")
	case client.Removing, client.Removed:
		return errors.New("the sandbox was removed")
	}
	return errors.New("the sandbox stopped, as at a reboot")
}

// Enter is Attach that waits for the end of set-up, and also returns the sandbox's id.
func (m *Manager) Enter(ctx context.Context, caller access.Person, ref string) (id string, _ *link.Conn, _ error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return "", nil, err
	}
	if !settled(b.now()) {
		progress.Report(ctx, progress.Update{Detail: "waiting for the set-up of " + b.name})
	}
	conn, err := m.attach(ctx, b, settled)
	return b.id, conn, err
}

// Use makes a sandbox count as in use until ctx ends. It wakes none.
func (m *Manager) Use(ctx context.Context, id string) {
	if b, err := m.byID(id); err == nil {
		b.use(ctx)
	}
}

// During runs work, which must be repeatable, on one link after another for as long as they drop.
// It waits for a link without limit, wakes nothing, and says what happened if that attempt is over or paused.
func (m *Manager) During(ctx context.Context, id, attempt string, work func(*link.Conn) error) error {
	b, err := m.byID(id)
	if err != nil {
		return ended(client.Removed)
	}
	over := func(r record) bool { return !r.alive() || r.Attempt.ID != attempt }
	for {
		var conn *link.Conn
		r, err := b.await(ctx, func(r record) bool {
			conn = b.linked()
			return conn != nil || over(r)
		})
		if err != nil {
			return err
		} else if over(r) {
			return ended(r.State)
		}
		if err := work(conn); !errors.Is(err, link.ErrDropped) {
			return err
		}
		select {
		case <-conn.Done():
		case <-time.After(relinkPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// restoreOccupant only warns of a failure: the sandbox is of use without.
func (m *Manager) restoreOccupant(ctx context.Context, b *box) {
	err := b.readCheckout(ctx, func(ctx context.Context, conn *link.Conn) error { return m.Occupant.Restore(ctx, b.id, conn) })
	if err != nil && ctx.Err() == nil {
		b.update(func(r *record) { r.warn(fmt.Sprintf("its agent's conversations were not put back: %v", err)) })
	}
}
