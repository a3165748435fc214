package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fleet/build"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/intake"
	"github.com/hangar/hangar/internal/fleet/setup"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/plain"
	"github.com/hangar/hangar/internal/recipe"
)

// boot makes the attempt usable. It calls keepLink once the instance exists.
func (m *Manager) boot(ctx context.Context, b *box, keepLink func()) error {
	r := b.now()
	var base image.Image
	err := m.step(ctx, b, "image", func(ctx context.Context) error {
		document, err := m.Store.SandboxRecipe(ctx, r.ID)
		if err == nil {
			r.Plan.Recipe = recipe.Recipe{}
			err = json.Unmarshal([]byte(document), &r.Plan.Recipe)
		}
		if err == nil {
			base, err = m.Forge.Image(ctx, r.Plan.ImageOrder(nil))
			b.note(func(r *record) { r.Attempt.Image = base.Digest })
		}
		return err
	})
	if err != nil {
		return err
	}
	from, err := m.chooseBuild(ctx, b, r, base)
	if err != nil {
		return err
	}
	base.Root.Build = from.Layer
	err = m.step(ctx, b, "sandbox", func(ctx context.Context) error {
		if err := m.Instances.Create(ctx, r.ID, r.Attempt.ID, r.Plan.InstanceOrder(base.Root)); err != nil {
			return err
		}
		keepLink()
		who := setup.Identity{ID: r.ID, Name: r.Name, Dir: r.dir(), ImageEnv: base.Env, Build: b.now().Attempt.Build}
		return b.overLink(ctx, func(conn *link.Conn) error {
			_, err := link.Configure.Do(ctx, conn, setup.Config(who, r.Plan, m.StepTimeout))
			return err
		})
	})
	if err == nil && r.Source != nil {
		err = m.step(ctx, b, "checkout", func(ctx context.Context) error { return m.placeCheckout(ctx, b, from.Stamp) })
	}
	if err == nil {
		b.update(func(r *record) {
			r.Attempt.Usable, r.Effort, r.FirstUsable = true, build.TakeWhatThereIs, cmp.Or(r.FirstUsable, time.Now().UTC())
		})
	}
	return err
}

// chooseBuild puts its choice on the record. An attempt that begins with one there goes without a build.
func (m *Manager) chooseBuild(ctx context.Context, b *box, r record, base image.Image) (choice build.Choice, err error) {
	if r.Source == nil || r.Attempt.Build != nil {
		return choice, nil
	}
	owner := access.Person{ID: r.OwnerID, Name: r.Owner, Role: access.Member}
	if r.ByAdmin {
		owner.Role = access.Admin
	}
	choose := func(ctx context.Context) (err error) {
		choice, err = m.Builds.Choose(ctx, intake.Ticket{ID: r.ID, Owner: owner, Repo: r.Repo, Source: r.Source, Plan: r.Plan, AsOf: r.FirstUsable}, base.Identity, r.Effort)
		return err
	}
	if r.Plan.Runtime.Install.Value == "" {
		err = choose(ctx) // nothing to wait for, and so nothing to show
	} else {
		err = m.step(ctx, b, "build", choose)
	}
	b.note(func(r *record) {
		r.Attempt.Build, r.Attempt.Installed = choice.Info, choice.Installed
		for _, warning := range choice.Warnings {
			r.warn(warning)
		}
	})
	return choice, err
}

// withoutBuild begins another attempt, from the image, after one that could not
// start from its build. It reports whether that was the case.
func (b *box) withoutBuild(cause error) (again bool) {
	b.update(func(r *record) {
		if again = r.alive() && !r.Attempt.Usable && r.Attempt.fromBuild(); again {
			reason := fmt.Sprintf("build %d would not start (%s), so install runs in this sandbox", r.Attempt.Build.Version, plain.Line(cause.Error()))
			r.Attempt = attempt{ID: ident.New(), Failures: slices.Clone(r.Plan.Unmet), Build: &client.EnvBuild{Fallback: true, Reason: reason}}
		}
	})
	return again
}

func (a attempt) fromBuild() bool { return a.Build != nil && a.Build.ID != "" }
