package run

import (
	"cmp"
	"context"
	"errors"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
)

// Cancel ends a run and all that it started, and returns it once that is done. One that has ended stays as it is.
func (r *Runs) Cancel(ctx context.Context, caller access.Person, ref string) (*client.AgentRun, error) {
	run, err := r.Get(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	if l := r.liveOf(*run); l != nil {
		r.People.Audit(ctx, caller, "run.cancel", run.ID, "")
		if err := l.stop(ctx, caller.Name+" cancelled it"); err != nil {
			return nil, err
		}
	}
	return r.Get(ctx, caller, run.ID)
}

// Vacate implements [sandbox.Occupant].
func (r *Runs) Vacate(ctx context.Context, sandboxID string, why error) {
	if l := r.liveIn(sandboxID); l != nil {
		_ = l.stop(ctx, why.Error()) // the run also ends with its sandbox
	}
}

// stop asks the run to end, and waits. The first reason holds.
func (l *live) stop(ctx context.Context, why string) error {
	err := l.update(ctx, func(stored *record) []client.AgentEvent {
		why = cmp.Or(stored.Stop, why)
		stored.Stop = why
		return nil
	})
	if err != nil {
		l.log.Error("a cancellation was not stored", "error", err)
	}
	l.halt(errors.New(why))
	return l.wait(ctx)
}

// Join returns the terminal of an interactive run, as a stream like that of [link.Exec].
// It lasts until ctx ends, and the sandbox is in use until then.
func (r *Runs) Join(ctx context.Context, caller access.Person, ref string, size link.Window) (stream *link.Stream, _ error) {
	run, err := r.Get(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	if !run.Interactive {
		return nil, fault.Invalid.Errorf("the run %s has no terminal", run.ID).Hint("See what it does with `hangar sb follow %s`.", run.ID)
	}
	over := fault.Conflict.Errorf("the run %s has ended", run.ID).Hint("Open the interface again with `hangar sb attach %s`.", run.Sandbox)
	l := r.liveOf(*run)
	if l == nil {
		return nil, over
	}
	select {
	case <-l.begun:
	case <-l.done:
		return nil, over
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	err = r.Sandboxes.During(ctx, l.sandboxID, l.attempt, func(conn *link.Conn) (err error) {
		_, stream, err = link.JoinSession.Open(ctx, conn, link.Joining{ID: l.now().Session, Window: size})
		return err
	})
	if err != nil {
		return nil, fault.Conflict.Errorf("joining the run %s: %w", run.ID, err).Hint("%s", fault.HintOf(over))
	}
	r.Sandboxes.Use(ctx, l.sandboxID)
	r.People.Audit(ctx, caller, "run.attach", run.ID, "")
	return stream, nil
}
