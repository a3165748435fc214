package sandbox

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/progress"
)

// Attach returns the link to a sandbox, which counts as in use until ctx ends.
// One that has stopped is started and set up first. One that is still starting
// is handed over as soon as its checkout is there, so that a stuck install can
// be looked into.
func (m *Manager) Attach(ctx context.Context, caller access.Person, ref string) (*link.Conn, error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	return m.attach(ctx, b, usable)
}

func usable(r record) bool { return r.Attempt.Usable || settled(r) }

func (m *Manager) attach(ctx context.Context, b *box, enough func(record) bool) (*link.Conn, error) {
	if r := b.now(); r.Effort == build.WaitForOne && r.step("build") != nil && r.step("build").State == client.StepRunning {
		progress.Report(ctx, progress.Update{Detail: b.name + " waits for a build, which `hangar env builds REPO` lists and `hangar env build-cancel ID` ends"})
	}
	woken := false
	for {
		if !woken && m.wake(b) {
			progress.Report(ctx, progress.Update{Detail: b.name + " had stopped; starting it again"})
			woken, enough = true, settled
		}
		r, err := b.await(ctx, enough)
		if err != nil {
			return nil, err
		}
		if !r.alive() {
			return nil, unavailable(r)
		}
		conn, err := b.link(ctx)
		if errors.Is(err, errNotAlive) {
			continue // it ended a moment ago
		}
		if err == nil {
			b.use(ctx)
		}
		return conn, err
	}
}

// wake starts a sandbox that has stopped or failed, and reports whether it did.
func (m *Manager) wake(b *box) bool {
	asleep := func() bool {
		state := b.now().State
		return state == client.Stopped || state == client.Failed
	}
	// Asked twice, so that commands don't queue behind a removal that is saving work.
	if !asleep() {
		return false
	}
	b.turn.Lock()
	defer b.turn.Unlock()
	if asleep() {
		m.startAfresh(b)
	}
	return true
}

func unavailable(r record) error {
	if r.State == client.Removing || r.State == client.Removed {
		return gone(r)
	}
	err := fault.Failed.Errorf("the sandbox %s is %s", r.Name, r.State)
	if failures := r.Attempt.Failures; len(failures) > 0 {
		err = fault.Failed.Errorf("the sandbox %s could not start: %s", r.Name, failures[len(failures)-1].Message)
	}
	return err.Hint("`hangar sb get %s` says more.", r.Name)
}

// use keeps the sandbox from expiring until ctx ends, and for its TTL after that.
func (b *box) use(ctx context.Context) {
	// A baseline that is being taken must not see this user's changes.
	if !b.now().Attempt.Used && b.files.Acquire(ctx, 1) == nil {
		defer b.files.Release(1)
	}
	count := func(users int) {
		b.update(func(r *record) {
			b.users += users
			if r.alive() {
				r.Attempt.Used, r.ExpiresAt = true, time.Now().Add(r.TTL)
			}
		})
	}
	count(+1)
	context.AfterFunc(ctx, func() { count(-1) })
}

// Extend restarts the sandbox's idle time, and changes its length unless ttl is 0.
func (m *Manager) Extend(ctx context.Context, caller access.Person, ref string, ttl time.Duration) (*client.Sandbox, error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	b.update(func(r *record) {
		r.TTL = cmp.Or(ttl, r.TTL)
		if until := time.Now().Add(r.TTL); r.alive() || until.After(r.ExpiresAt) {
			r.ExpiresAt = until
		}
	})
	return view(b.now()), nil
}
