package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/fleet/queue"
	"github.com/hangar/hangar/internal/metrics"
)

// checkCaps refuses a sandbox that would take its owner past a cap. A person's own count while they
// are paused or stopped, so that waking one is never refused. It is called with m.mu held.
func (m *Manager) checkCaps(ctx context.Context, r record) error {
	terms, err := m.People.Terms(ctx, r.OwnerID)
	if err != nil || r.Plan.Role == plan.ForCheck {
		return err
	}
	caps := queue.LoadOf(terms.Caps.Sandboxes, terms.Caps.CPUs, int64(terms.Caps.MemoryGB*(1<<30))).Plus(m.Intake.Planner.Heavy.Caps)
	own := r.Plan.Load()
	total := own
	// Counting is spared for those whom no cap bounds, as only they can have very many.
	if own.Touches(caps) {
		for _, b := range m.named[r.OwnerID] {
			total = total.Plus(peek(b, (*record).cappedLoad))
		}
	}
	// A cap that was lowered since does not keep out a sandbox which adds nothing to its measure.
	over := slices.DeleteFunc(total.Over(caps), func(measure queue.Measure) bool { return own[measure] == 0 })
	if len(over) == 0 {
		return nil
	}
	measure, words := over[0], capWords[over[0]]
	raise := "raise HANGAR_HEAVY_PERSON_MAX"
	if words.flag != "" {
		raise = fmt.Sprintf("run `hangar person set %s %s N`", r.Owner, words.flag)
	}
	return metrics.Caps.Mark(fault.Blocked.Errorf("%s would have %.6g %s, and their cap is %.6g", r.Owner, float64(total[measure])/words.unit, words.noun, float64(caps[measure])/words.unit).
		Hint("Remove a sandbox with `hangar sb rm`, or ask an admin to %s.", raise))
}

// cappedLoad is what the sandbox takes of its owner's caps.
func (r *record) cappedLoad() queue.Load {
	if r.Plan.Role == plan.ForCheck || r.Shelved {
		return queue.Load{}
	}
	return r.Plan.Load()
}

var capWords = map[queue.Measure]struct {
	noun, flag string
	unit       float64
}{
	queue.Tasks:       {"sandboxes", "--max-sandboxes", 1},
	queue.MilliCPUs:   {"CPUs", "--max-cpus", 1000},
	queue.MemoryBytes: {"GiB of memory", "--max-memory-gb", 1 << 30},
	queue.Standard:    {"sandboxes that are heavy, large or xlarge", "", 1},
	queue.Large:       {"large or xlarge sandboxes", "", 1},
	queue.XLarge:      {"xlarge sandboxes", "", 1},
}

// unshelve counts a sandbox against its owner's caps again. The caller holds b.turn.
func (m *Manager) unshelve(ctx context.Context, b *box) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := b.now(); r.Shelved {
		if err := m.checkCaps(ctx, r); err != nil {
			return err
		}
		b.note(func(r *record) { r.Shelved = false })
	}
	return nil
}

// mayStillUse refuses one more copy of a repo that has left the caller's list.
func (m *Manager) mayStillUse(ctx context.Context, caller access.Person, source *checkout.Source) error {
	switch {
	case source == nil:
		return nil
	case source.Uploaded:
		return m.Intake.Planner.MayUseRepo(ctx, caller, access.Uploads)
	default:
		return m.Intake.Planner.MayUseRepo(ctx, caller, source.Repo)
	}
}

// RemoveOwner removes a person who has no sandboxes. With force it shuts them out
// first, and then removes each of their sandboxes whose work can be saved.
func (m *Manager) RemoveOwner(ctx context.Context, admin access.Person, name string, force bool) (client.RemovedPerson, error) {
	result := client.RemovedPerson{Name: name, Sandboxes: []string{}}
	person, err := m.People.Named(ctx, name)
	if err == nil {
		err = access.MayRemove(admin, person) // before --force is suggested
	}
	if err != nil {
		return result, err
	}
	m.mu.Lock() // so that none is registered in between
	owned := m.ownedBy(person.ID)
	if len(owned) > 0 && !force {
		err = fault.Conflict.Errorf("%s still has sandboxes (%d)", name, len(owned)).
			Hint("--force removes them too. Their work is saved, and an admin can `hangar sb pull ID` it for 7 days.")
	} else {
		err = m.People.Remove(ctx, admin, person)
	}
	m.mu.Unlock()
	if err != nil {
		return result, err
	}
	var left []error
	for _, b := range owned {
		if err := m.Remove(m.ctx, admin, b.id, false); err != nil {
			left = append(left, err)
		} else {
			result.Sandboxes = append(result.Sandboxes, b.id)
		}
	}
	if len(left) > 0 {
		return result, fault.Failed.Errorf("%s is removed, but not all their sandboxes are: %w", name, errors.Join(left...)).
			Hint("Find those with `hangar sb ls`, and remove them with `hangar sb rm`.")
	}
	return result, nil
}
