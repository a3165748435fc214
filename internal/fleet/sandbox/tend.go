package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/ident"
)

// startAfresh begins a new attempt. The caller holds b.turn.
func (m *Manager) startAfresh(b *box) {
	b.halt()
	b.update(func(r *record) {
		r.State, r.ExpiresAt = client.Starting, time.Now().Add(r.TTL)
		r.Attempt = attempt{ID: ident.New(), Failures: slices.Clone(r.Plan.Unmet)}
	})
	m.tend(b)
}

// tend looks after the current attempt until it ends or is halted. The caller holds b.turn.
func (m *Manager) tend(b *box) {
	ctx, cancel := context.WithCancel(m.ctx)
	done := make(chan struct{})
	started := m.spawn(func() {
		defer close(done)
		err := m.live(ctx, b)
		if ctx.Err() == nil && b.withoutBuild(err) {
			err = m.live(ctx, b)
		}
		if ctx.Err() == nil {
			m.endAttempt(b, err)
		}
	})
	if !started {
		close(done)
	}
	b.halt = func() {
		cancel()
		<-done
	}
}

// live returns why the attempt ended.
func (m *Manager) live(ctx context.Context, b *box) error {
	r := b.now()
	both, ctx := errgroup.WithContext(ctx)
	keepLink := func() { both.Go(func() error { return m.keepLink(ctx, b) }) }
	both.Go(func() error {
		if r.Attempt.Usable {
			keepLink()
		} else if err := m.boot(ctx, b, keepLink); err != nil {
			return err
		}
		// A retry puts the sandbox back to Starting.
		for {
			if _, err := b.await(ctx, func(r record) bool { return r.State == client.Starting }); err != nil {
				return err
			}
			if err := m.setUp(ctx, b); err != nil {
				return err
			}
		}
	})
	return both.Wait()
}

// endAttempt clears up after an attempt that nobody asked to end.
func (m *Manager) endAttempt(b *box, cause error) {
	b.log.Warn("sandbox ended", "cause", cause)
	if err := m.Instances.Destroy(m.ctx, b.id, b.now().Plan.Provider); err != nil {
		b.log.Error("instance not removed", "error", err)
	}
	b.update(func(r *record) {
		if !r.alive() {
			return // a removal overtook it
		}
		for _, step := range r.Attempt.Steps {
			if step.State == client.StepRunning {
				r.endStep(step.Name, m.explain(*r, step.Name, cause))
			}
		}
		r.State = client.Failed
		if r.Attempt.Usable {
			r.State, r.ExpiresAt = client.Stopped, time.Now().Add(keepWork)
			r.warn(fmt.Sprintf("stopped at %s: %v; only work saved before then is kept", time.Now().UTC().Format(time.RFC3339), cause))
		}
	})
}

const maxWarnings = 20

func (r *record) warn(text string) {
	if slices.Contains(r.Warnings, text) {
		return
	}
	r.Warnings = append(r.Warnings[max(0, len(r.Warnings)-maxWarnings+1):], text)
}
