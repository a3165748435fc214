package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/intake"
	"github.com/hangar/hangar/internal/fleet/usher"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/store"
)

const (
	// maxFlights bounds the builds that one person has queued or running.
	maxFlights  = 16
	reportEvery = 200 * time.Millisecond
	maxError    = 2000
)

// flight is a build that has not ended.
type flight struct {
	need    need // whose checkout is the build's own, under the build's id
	same    string
	version int
	noCache bool
	output  output
	done    chan struct{}
	ctx     context.Context // its cause, if it ends early, is no fault of the repo's
	cancel  context.CancelCauseFunc
	waiters int // guarded by Builder.mu
}

// sameness is equal for needs that one build would serve. The image may not be made yet.
func (n need) sameness() string { return digest(n.line, n.key, n.Plan.Recipe, n.Plan.Egress) }

// party leaves the services out, since a build runs none. It is told no more than a stranger, since others read its log.
func (n need) party(name string) usher.Party {
	n.Plan.Services = nil
	p := usher.For(n.Ticket, name)
	p.Owner = access.Person{Name: p.Owner.Name}
	return p
}

// flightFor is called with b.mu held.
func (b *Builder) flightFor(n need) *flight {
	same := n.sameness()
	for _, f := range b.flights {
		if f.same == same && f.ctx.Err() == nil {
			return f
		}
	}
	return nil
}

// launch is called with b.mu held.
func (b *Builder) launch(ctx context.Context, n need, cause string, noCache bool) (*flight, error) {
	own := 0
	for _, f := range b.flights {
		if f.need.Owner.ID == n.Owner.ID {
			own++
		}
	}
	if own >= maxFlights {
		return nil, metrics.Caps.Mark(fault.Blocked.Errorf("you have %d builds under way already", own).Hint("Wait for one to end."))
	} else if b.ctx.Err() != nil {
		return nil, context.Cause(b.ctx)
	}
	if err := b.Usher.Check(n.party("its build")); err != nil {
		return nil, err
	} else if err := b.Forge.Images.MayGrow(ctx); err != nil {
		return nil, err
	}
	r := &record{
		Build: store.Build{Line: n.line, ID: ident.New(), State: string(client.BuildQueued)},
		Key:   n.key, Egress: digest(n.Plan.Egress), Config: n.config, Private: n.Source.SignedIn,
		Branch: n.Source.Branch, Commit: n.Source.Commit, Cause: cause, CreatedAt: time.Now().UTC(),
	}
	err := b.Ledger.Do(ctx, r.ID, intake.CheckoutEffect, r.ID, func() error { return b.Checkouts.Fork(ctx, n.ID, r.ID) })
	var row store.Build
	if err == nil {
		row, err = r.row()
	}
	if err == nil {
		r.Version, err = b.Store.AddBuild(b.ctx, row)
	}
	if err != nil {
		return nil, errors.Join(err, b.Ledger.Undo(b.ctx, r.ID))
	}
	b.People.Audit(ctx, n.Owner, "build.start", r.ID, n.Repo)
	f := &flight{need: n, same: n.sameness(), version: r.Version, noCache: noCache, done: make(chan struct{})}
	f.need.ID, b.flights[r.ID] = r.ID, f
	f.ctx, f.cancel = context.WithCancelCause(b.ctx)
	b.Usher.Join(f.need.party("build " + r.ID))
	b.working.Go(func() { b.fly(f, r) })
	b.dropOvertaken()
	return f, nil
}

// dropOvertaken cancels each build that nobody waits for and that a newer one of
// its line would replace, so that a hanging install yields to its mended self.
// It is called with b.mu held.
func (b *Builder) dropOvertaken() {
	for _, old := range b.flights {
		for _, f := range b.flights {
			if old.waiters == 0 && old.need.line == f.need.line && old.version < f.version {
				old.cancel(fmt.Errorf("build %d overtook it", f.version))
			}
		}
	}
}

// fly takes a build from the queue to its end.
func (b *Builder) fly(f *flight, r *record) {
	defer close(f.done)
	defer f.cancel(nil)
	defer b.Usher.Leave(r.ID)
	err := b.takeSlot(f)
	if err == nil {
		began := time.Now()
		r.State = string(client.BuildRunning)
		if err = b.put(b.ctx, r); err == nil {
			err = b.run(f.ctx, f, r)
		}
		r.Seconds = time.Since(began).Seconds()
		<-b.slots
	}

	ctx := context.WithoutCancel(b.ctx)
	r.State = string(client.BuildSucceeded)
	if err != nil {
		r.State, r.Error, r.Hint, r.Layer = string(client.BuildFailed), plain.Cut(plain.Line(err.Error()), maxError), fault.HintOf(err), nil
		if f.ctx.Err() != nil {
			r.abandon(context.Cause(f.ctx).Error())
		} else if r.Hint == fault.DiskFullHint {
			r.abandon(r.Error)
		}
		_ = os.RemoveAll(b.path(r.ID)) // pruning takes what is left
	}
	var text string
	text, r.OutputBytes = f.output.read()
	if err := errors.Join(b.Ledger.Undo(ctx, r.ID), os.MkdirAll(b.path(r.ID), 0o700), os.WriteFile(b.path(r.ID, outputFile), []byte(text), 0o600)); err != nil {
		b.Log.Error("tidying up after a build", "build", r.ID, "error", err)
	}
	outcome := r.State
	if err != nil && f.ctx.Err() != nil {
		outcome = "cancelled"
	}
	b.Meter.Built(outcome, r.Seconds)
	b.Log.Info("build ended", "build", r.ID, "repo", r.Repo, "version", r.Version, "state", r.State, "error", r.Error)
	if err := b.land(ctx, r); err != nil {
		b.Log.Error("build not stored", "build", r.ID, "error", err)
	}
}

// takeSlot waits for the build's turn first, so that no slot is held by one that can't begin.
func (b *Builder) takeSlot(f *flight) error {
	var noted string
	err := b.Usher.Await(f.ctx, f.need.ID, func(waits client.Waits) {
		if text := waits.String(); text != noted {
			noted = text
			f.output.note("waiting for %s", text)
		}
	})
	if err != nil {
		f.cancel(err)
		return err
	}
	select {
	case b.slots <- struct{}{}:
		return nil
	case <-f.ctx.Done():
		return context.Cause(f.ctx)
	}
}

// land stores an ended build, makes it active if it should be, and trims its line.
func (b *Builder) land(ctx context.Context, r *record) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.flights, r.ID)
	row, err := r.row()
	if err != nil {
		return err
	}
	h, err := b.history(ctx, r.Line)
	if err != nil {
		return errors.Join(err, b.Store.UpdateBuild(ctx, row))
	}
	write, active := b.Store.UpdateBuild, h.active()
	if r.state() == client.BuildSucceeded && (active == nil || !active.Pinned && active.Version < r.Version) {
		write, active = b.Store.PublishBuild, r
	}
	if err := write(ctx, row); err != nil {
		return err
	}
	for _, old := range h[min(b.Keep, len(h)):] {
		if b.flights[old.ID] == nil && old.ID != r.ID && (active == nil || old.ID != active.ID) {
			err = errors.Join(err, b.delete(ctx, old))
		}
	}
	return err
}

// await reports the build's last line as progress until it ends.
func (b *Builder) await(ctx context.Context, f *flight) error {
	count := func(waiters int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		f.waiters += waiters
		b.dropOvertaken()
	}
	count(+1)
	defer count(-1)
	for ticks := time.Tick(reportEvery); ; {
		progress.Report(ctx, progress.Update{Detail: fmt.Sprintf("build %d: %s", f.version, f.output.lastLine())})
		select {
		case <-f.done:
			return nil
		case <-ticks:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
