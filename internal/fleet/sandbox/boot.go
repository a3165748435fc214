package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/fleet/stage"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/recipe"
)

// The shortcuts, as started_from names them.
const (
	fromPool     = "pool"
	fromSnapshot = "snapshot"
)

// boot makes the attempt usable, by the shortest way that there is. It returns
// the blueprint if the next sandbox is likely to have the same.
func (m *Manager) boot(ctx context.Context, b *box, keepLink linker) (*stage.Blueprint, error) {
	r := b.now()
	if err := m.prepareResources(ctx, b); err != nil {
		return nil, err
	}
	blueprint, err := m.gather(ctx, b)
	if err == nil && r.Source != nil && r.Attempt.Build == nil && !r.Plan.Pristine && !r.Plan.Imageless {
		err = m.chooseBuild(ctx, b, &blueprint)
	}
	if err != nil {
		return nil, err
	}
	var in *stage.Instance
	err = m.step(ctx, b, "sandbox", func(ctx context.Context) (err error) {
		if blueprint, err = m.Stages.Complete(ctx, blueprint); err != nil {
			return err
		}
		if !r.Attempt.Cold {
			in = m.shortcut(ctx, b, blueprint)
		}
		if in == nil {
			in = &stage.Instance{Stamp: blueprint.Build.Stamp}
			return m.createInstance(ctx, b, blueprint, keepLink)
		}
		keepLink(in.Link)
		return m.configure(ctx, b)
	})
	if err == nil && r.Source != nil {
		err = m.step(ctx, b, "checkout", func(ctx context.Context) error { return m.placeCheckout(ctx, b, in.Stamp) })
	}
	if err != nil {
		return nil, err
	}
	if !r.FirstUsable.IsZero() {
		m.restoreOccupant(ctx, b)
	}
	b.update(func(r *record) {
		for _, name := range blueprint.StepsBefore(in.Stage) {
			r.addStep(name, client.StepDone)
		}
		r.becomeUsable()
	})
	if !r.FirstUsable.IsZero() || r.Attempt.Cold || r.Plan.Role == plan.ForCheck {
		return nil, nil
	}
	return &blueprint, nil
}

func (r *record) becomeUsable() {
	r.Attempt.Usable, r.Effort, r.FirstUsable = true, build.TakeWhatThereIs, cmp.Or(r.FirstUsable, time.Now().UTC())
}

// gather gets the images of the sandbox and its services and its packs, and puts them on the record.
func (m *Manager) gather(ctx context.Context, b *box) (stage.Blueprint, error) {
	r := b.now()
	blueprint := stage.Blueprint{
		Ticket:   r.ticket(),
		Personal: r.HasCopies || len(r.Plan.TestResources) > 0 || len(r.Plan.Agent.SecretVariables()) > 0,
	}
	if r.Plan.Imageless {
		return blueprint, nil
	}
	err := m.step(ctx, b, "image", func(ctx context.Context) (err error) {
		if blueprint.Plan.Recipe, err = m.recipeOf(ctx, r.ID); err != nil {
			return err
		}
		if blueprint.Image, err = m.Forge.Image(ctx, blueprint.Plan.ImageOrder(nil)); err != nil {
			return err
		}
		leftOut := blueprint.AddServices(ctx, m.Images)
		var warnings []string
		blueprint.Packs, warnings = m.Packs.ForStart(ctx, r.Plan.Provider, r.Plan.Agent.Harness, r.Plan.Agent.Allowed(harness.Names()))
		b.note(func(r *record) {
			r.warn(warnings...)
			contents := blueprint.Contents()
			r.Attempt.Images, r.Attempt.ImageEnv, r.Attempt.Services = blueprint.Images(), contents.ImageEnv, contents.Services
			r.Attempt.Failures = append(r.Attempt.Failures, leftOut...)
		})
		return nil
	})
	return blueprint, err
}

func (m *Manager) recipeOf(ctx context.Context, id string) (found recipe.Recipe, _ error) {
	document, err := m.Store.SandboxRecipe(ctx, id)
	if err != nil {
		return found, err
	}
	err = json.Unmarshal([]byte(document), &found)
	return found, err
}

// chooseBuild puts its choice in the blueprint and on the record.
func (m *Manager) chooseBuild(ctx context.Context, b *box, blueprint *stage.Blueprint) (err error) {
	choose := func(ctx context.Context) (err error) {
		blueprint.Build, err = m.Builds.Choose(ctx, blueprint.Ticket, blueprint.Image.Identity, b.now().Effort)
		return err
	}
	if blueprint.Plan.Runtime.Install.Value == "" {
		err = choose(ctx) // nothing to wait for, and so nothing to show
	} else {
		err = m.step(ctx, b, "build", choose)
	}
	b.note(func(r *record) {
		r.Attempt.Contents = blueprint.Contents()
		r.warn(blueprint.Build.Warnings...)
	})
	return err
}

// shortcut gives the attempt an instance from a pool or a snapshot, or returns nil.
func (m *Manager) shortcut(ctx context.Context, b *box, blueprint stage.Blueprint) *stage.Instance {
	var warnings []string
	in, way := m.Warmer.Claim(ctx, b.id, blueprint), fromPool
	if in != nil || blueprint.Plan.WarmPool > 0 {
		m.Meter.Claimed(in != nil)
	}
	if in == nil {
		in, warnings = m.Stages.Restore(ctx, b.id, blueprint, b)
		way = fromSnapshot
	}
	b.note(func(r *record) {
		if r.warn(warnings...); in != nil {
			r.Attempt.Instance, r.Attempt.Stage, r.Attempt.Shortcut = in.ID, in.Stage, way
		}
	})
	return in
}

// createInstance gives the attempt one that starts from nothing.
func (m *Manager) createInstance(ctx context.Context, b *box, blueprint stage.Blueprint, keepLink linker) error {
	id := ident.New()
	if err := m.Instances.Create(ctx, b.id, id, blueprint.Order()); err != nil {
		return err
	}
	b.note(func(r *record) { r.Attempt.Instance = id })
	if err := m.Instances.AwaitStart(ctx, blueprint.Plan.Provider, id); err != nil {
		return err
	}
	keepLink(nil)
	return m.configure(ctx, b)
}

func (a attempt) fromBuild() bool { return a.Build != nil && a.Build.ID != "" }
