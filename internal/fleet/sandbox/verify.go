package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/setup"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/spec"
)

// PrepareVerify waits for set-up, restarts the terminals so that none serves old
// code, and returns the link and the check to run on it.
func (m *Manager) PrepareVerify(ctx context.Context, caller access.Person, ref string) (*link.Conn, link.Command, error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return nil, link.Command{}, err
	}
	runtime := b.now().Plan.Runtime
	if runtime.Verify.Value == "" {
		return nil, link.Command{}, fault.Blocked.Errorf("the sandbox %s has no verify command", b.name).
			Hint("Add one such as `verify: make test` to %s, and make a new sandbox.", spec.RepoFilePath)
	}
	conn, err := m.attach(ctx, b, settled)
	if err == nil {
		err = unfinishedStep(b.now())
	}
	if err == nil {
		err = restartTerminals(ctx, conn, runtime, setup.Sequence{Again: true, Mask: b.mask})
	}
	if failure, ok := errors.AsType[*setup.Failure](err); ok {
		err = fault.Failed.Errorf("the terminal %w\n%s", failure, failure.Output).
			Hint("Read the whole log with `hangar sb exec %s -- hangar-agent svc logs %s`.", b.name, failure.Unit)
	}
	return conn, link.Command{Script: runtime.Verify.Value}, err
}

// unfinishedStep refuses a check that would run on half of a set-up. Terminals are started again anyway.
func unfinishedStep(r record) error {
	for _, step := range r.Attempt.Steps {
		if step.State == client.StepFailed && !strings.HasPrefix(step.Name, setup.StepOf(link.Terminal, "")) {
			return fault.Failed.Errorf("%s failed in %s, so verify would prove nothing", step.Name, r.Name).Hint("Mend that, and run `hangar sb retry %s` first.", r.Name)
		}
	}
	return nil
}

// restartTerminals restarts those that run, and those that the plan says should.
func restartTerminals(ctx context.Context, conn *link.Conn, runtime spec.Runtime, again setup.Sequence) error {
	units, err := link.Units.Do(ctx, conn, link.None{})
	if err != nil {
		return err
	}
	var all errgroup.Group
	for _, unit := range units {
		planned := slices.ContainsFunc(runtime.Terminals, func(t spec.Terminal) bool { return t.Name == unit.Name && t.Autostarts() })
		running := unit.State == link.Running || unit.State == link.Restarting
		if unit.Kind == link.Terminal && (planned || running) {
			progress.Report(ctx, progress.Update{Detail: "restarting " + unit.Name})
			// A script's own output is not progress of this request.
			quiet := progress.Watch(ctx, func(progress.Update) {})
			all.Go(func() error { return again.RunTerminal(quiet, conn, unit.Name) })
		}
	}
	return all.Wait()
}
