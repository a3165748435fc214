package sandbox

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/setup"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/spec"
)

// setUp takes a usable attempt through its steps. It fails only when ctx ends.
func (m *Manager) setUp(ctx context.Context, b *box) error {
	r := b.now()
	var scripted atomic.Bool // in this pass: after a pause, what has changed is work
	steps := setup.Sequence{Plan: r.Plan, Contents: r.Attempt.Contents, Mask: b.mask, Step: func(name string, work setup.Work) bool {
		return m.step(ctx, b, name, func(ctx context.Context) error {
			if slices.Contains(spec.Steps, name) {
				scripted.Store(true)
			}
			return b.overLink(ctx, func(conn *link.Conn) error { return work(ctx, conn) })
		}) == nil
	}}
	b.note(func(*record) { steps.Again, b.again = b.again, false })
	if r.HasCopies {
		steps.Copy = func(ctx context.Context, conn *link.Conn) error { return m.Checkouts.PlaceCopies(ctx, b.id, conn) }
	}
	if steps.Again {
		m.noteLack(b, m.configure(ctx, b)) // a missing credential may have been stored since
	}
	steps.Run(func() {
		if scripted.Load() {
			m.markBaseline(ctx, b)
		}
	})
	if err := m.furnish(ctx, b); err != nil && ctx.Err() == nil {
		m.noteLack(b, err)
	}
	return context.Cause(ctx)
}

// step runs work as a named step, with its timing, progress and failure on the
// record. A step that has already ended gives its old outcome, and one that ctx
// cuts short stays running, for whoever takes the attempt over.
func (m *Manager) step(ctx context.Context, b *box, name string, work func(context.Context) error) error {
	r := b.now()
	switch step := r.step(name); {
	case step == nil:
		b.update(func(r *record) { r.addStep(name, client.StepRunning) })
	case step.State == client.StepDone:
		return nil
	case step.State == client.StepFailed:
		return fault.Failed.Errorf("%s failed", name)
	}
	err := work(progress.Watch(ctx, func(u progress.Update) {
		b.note(func(r *record) {
			if step := r.step(name); step != nil && step.State == client.StepRunning {
				step.Detail, step.Done, step.Total = u.Detail, u.Done, u.Total
			}
			if u.Warning {
				r.warn(u.Detail)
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

func (r *record) addStep(name string, state client.StepState) {
	r.Attempt.Steps = append(r.Attempt.Steps, client.Step{Name: name, State: state, StartedAt: time.Now().UTC()})
}

// forgetStep lets a step run anew.
func (r *record) forgetStep(name string) {
	r.Attempt.Steps = slices.DeleteFunc(r.Attempt.Steps, func(s client.Step) bool { return s.Name == name })
	r.Attempt.Failures = slices.DeleteFunc(slices.Clone(r.Attempt.Failures), func(f client.SetupFailure) bool { return f.Step == name })
}

func (r *record) passed(name string) bool {
	step := r.step(name)
	return step != nil && step.State == client.StepDone
}

// lost returns the step of a terminal or a service that passed set-up and has since been given up, or "".
func (r *record) lost(p client.Process) string {
	if name := setup.StepOf(link.UnitKind(p.Kind), p.Name); p.State == string(link.Failed) && r.passed(name) {
		return name
	}
	return ""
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
// has stopped or is paused. It returns at once.
func (m *Manager) Retry(ctx context.Context, caller access.Person, ref string) (*client.Sandbox, error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	if _, err := m.wake(ctx, b); err != nil {
		return nil, err
	}
	processes := b.withProcesses(ctx, b.now()).Processes
	b.update(func(r *record) {
		if r.State != client.Running {
			return
		}
		for _, p := range processes {
			if name := r.lost(p); name != "" {
				r.forgetStep(name)
			}
		}
		for _, step := range slices.Clone(r.Attempt.Steps) {
			if step.State == client.StepFailed {
				r.forgetStep(step.Name)
			}
		}
		r.State, b.again = client.Starting, true
	})
	return view(b.now()), nil
}
