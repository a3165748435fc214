package sandbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/setup"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/progress"
)

// setUp takes a usable attempt to Running, ready or not. It fails only when ctx ends.
func (m *Manager) setUp(ctx context.Context, b *box) error {
	r := b.now()
	var again bool
	b.note(func(*record) { again, b.again = b.again, false })
	inside := func(step string, work func(context.Context, *link.Conn) error) bool {
		return m.step(ctx, b, step, func(ctx context.Context) error {
			return b.overLink(ctx, func(conn *link.Conn) error { return work(ctx, conn) })
		}) == nil
	}
	script := func(name, text string) bool {
		return text == "" || inside(name, func(ctx context.Context, conn *link.Conn) error {
			return setup.RunStep(ctx, conn, name, again)
		})
	}
	copies := func() bool {
		return !r.HasCopies || inside("copy", func(ctx context.Context, conn *link.Conn) error {
			return m.Checkouts.PlaceCopies(ctx, b.id, conn)
		})
	}

	installed := func() bool { return r.Attempt.Installed || script(setup.Install, r.Plan.Runtime.Install.Value) }

	var terminals sync.WaitGroup
	if script(setup.Setup, r.Plan.Setup) && installed() && copies() && script(setup.Start, r.Plan.Runtime.Start.Value) {
		for _, t := range r.Plan.Runtime.Terminals {
			if t.Autostarts() {
				terminals.Go(func() {
					inside(terminalStep(t.Name), func(ctx context.Context, conn *link.Conn) error {
						return setup.RunTerminal(ctx, conn, t.Name, again)
					})
				})
			}
		}
	}
	m.markBaseline(ctx, b)
	terminals.Wait()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	b.update(func(r *record) {
		if r.State == client.Starting {
			r.State, r.ExpiresAt = client.Running, time.Now().Add(r.TTL)
		}
	})
	return nil
}

// step runs work as a named step, with its timing, progress and failure on the
// record. A step that has already ended gives its old outcome, and one that ctx
// cuts short stays running, for whoever takes the attempt over.
func (m *Manager) step(ctx context.Context, b *box, name string, work func(context.Context) error) error {
	var state client.StepState
	b.update(func(r *record) {
		if r.step(name) == nil {
			r.Attempt.Steps = append(r.Attempt.Steps, client.Step{Name: name, State: client.StepRunning, StartedAt: time.Now().UTC()})
		}
		state = r.step(name).State
	})
	switch state {
	case client.StepDone:
		return nil
	case client.StepFailed:
		return fault.Failed.Errorf("%s failed", name)
	}
	err := work(progress.Watch(ctx, func(u progress.Update) {
		b.note(func(r *record) {
			if step := r.step(name); step != nil && step.State == client.StepRunning {
				step.Detail, step.Done, step.Total = u.Detail, u.Done, u.Total
			}
		})
	}))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure := m.explain(b.now(), name, err)
	b.update(func(r *record) { r.endStep(name, failure) })
	return err
}

func (r *record) step(name string) *client.Step {
	if i := slices.IndexFunc(r.Attempt.Steps, func(s client.Step) bool { return s.Name == name }); i >= 0 {
		return &r.Attempt.Steps[i]
	}
	return nil
}

func terminalStep(name string) string { return "terminal:" + name }

// lostTerminal reports whether a terminal that passed set-up has since been given up.
func (r *record) lostTerminal(name string, state link.UnitState) bool {
	step := r.step(terminalStep(name))
	return state == link.Failed && step != nil && step.State == client.StepDone
}

func (r *record) endStep(name string, failure *client.SetupFailure) {
	step := r.step(name)
	*step = client.Step{Name: name, State: client.StepDone, StartedAt: step.StartedAt, Seconds: time.Since(step.StartedAt).Seconds()}
	if failure != nil {
		step.State = client.StepFailed
		r.Attempt.Failures = append(r.Attempt.Failures, *failure)
	}
}

// Retry runs set-up again from the step that failed, or starts a sandbox that
// has stopped. It returns at once.
func (m *Manager) Retry(ctx context.Context, caller access.Person, ref string) (*client.Sandbox, error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	m.wake(b)
	processes := b.withProcesses(ctx, b.now()).Processes
	b.update(func(r *record) {
		if r.State != client.Running {
			return
		}
		for _, p := range processes {
			if r.lostTerminal(p.Name, link.UnitState(p.State)) {
				r.step(terminalStep(p.Name)).State = client.StepFailed
			}
		}
		r.Attempt.Failures = slices.DeleteFunc(slices.Clone(r.Attempt.Failures), func(f client.SetupFailure) bool {
			step := r.step(f.Step)
			return step != nil && step.State == client.StepFailed
		})
		r.Attempt.Steps = slices.DeleteFunc(r.Attempt.Steps, func(s client.Step) bool { return s.State == client.StepFailed })
		r.State, b.again = client.Starting, true
	})
	return view(b.now()), nil
}
