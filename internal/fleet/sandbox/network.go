package sandbox

import (
	"context"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/netpolicy"
)

// maxRefusals is how many refused destinations a sandbox remembers; the oldest go first.
const maxRefusals = 50

// Refused implements [instance.Keeper].
func (b *box) Refused(refusal netpolicy.Refusal) {
	entry := client.Refusal(refusal)
	if slices.Contains(b.now().Refusals, entry) {
		return
	}
	change := b.note
	if b.refusalPace.Allow() {
		change = b.update
		b.log.Warn("egress refused", "host", entry.Host, "port", entry.Port, "reason", entry.Reason)
	}
	change(func(r *record) {
		if !slices.Contains(r.Refusals, entry) {
			r.Refusals = append(r.Refusals[max(0, len(r.Refusals)-maxRefusals+1):], entry)
		}
	})
}

// Network returns what a sandbox may reach and what it was refused.
func (m *Manager) Network(ctx context.Context, caller access.Person, ref string) (netpolicy.Policy, []client.Refusal, error) {
	b, err := m.find(ctx, caller, ref)
	if err != nil {
		return netpolicy.Policy{}, nil, err
	}
	r := b.now()
	return r.Plan.Egress, list(r.Refusals), nil
}

// Allow adds an admin's rules to a sandbox's policy. They hold for its next connection.
func (m *Manager) Allow(ctx context.Context, admin access.Person, ref string, rules []string) error {
	b, err := m.find(ctx, admin, ref)
	if err != nil {
		return err
	}
	b.update(func(r *record) {
		wider, failure := r.Plan.Allowing(rules)
		if err = failure; err != nil {
			return
		}
		// A refusal that the new rules answer would only mislead.
		answered := func(refusal client.Refusal) bool {
			return !slices.Equal(wider.Egress.Ports(refusal.Host), r.Plan.Egress.Ports(refusal.Host))
		}
		r.Refusals = slices.DeleteFunc(slices.Clone(r.Refusals), answered)
		r.Plan = wider
	})
	if err == nil {
		m.People.Audit(ctx, admin, "sandbox.allow", b.id, strings.Join(rules, " "))
	}
	return err
}
