package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/ident"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/store"
)

// Create fetches the repo, plans the sandbox and sets it going. It returns while
// that is still starting. After an error nothing is left.
func (m *Manager) Create(ctx context.Context, caller access.Person, request client.CreateSandbox) (*client.Sandbox, error) {
	if err := checkName(request.Name); err != nil {
		return nil, err
	}
	now := time.Now()
	r := record{
		ID: ident.New(), OwnerID: caller.ID, Owner: caller.Name, State: client.Starting, CreatedAt: now,
		TTL: cmp.Or(time.Duration(request.TTLSeconds)*time.Second, defaultTTL), HasCopies: len(request.Copies) > 0,
	}
	r.ExpiresAt = now.Add(r.TTL)
	err := m.plan(ctx, caller, request, &r)
	if err == nil {
		err = m.Store.KeepReserve() // that room is for removing sandboxes, not for making one
	}
	var b *box
	if err == nil {
		b, err = m.register(ctx, r, request.Name)
	}
	if err != nil {
		if fault.KindOf(err) == fault.Blocked {
			m.People.Audit(ctx, caller, "refused", "sandbox.create", err.Error())
		}
		return nil, errors.Join(err, m.Ledger.Undo(m.ctx, r.ID))
	}
	defer b.turn.Unlock()
	m.People.Audit(ctx, caller, "sandbox.create", b.id, b.name)
	m.startAfresh(b)
	return view(b.now()), nil
}

// plan fills in r's source and plan.
func (m *Manager) plan(ctx context.Context, caller access.Person, request client.CreateSandbox, r *record) (err error) {
	asked := plan.Request{
		Admin: caller.IsAdmin(), Provider: request.Provider, Allow: request.Allow,
		Environment: request.Environment, EnvironmentFile: request.EnvironmentFile,
	}
	// What is wrong whatever the repo says is refused before a long fetch.
	if r.Plan, err = m.Planner.Make(asked, nil); err != nil {
		return err
	}
	if request.Repo == "" && request.Upload == nil {
		if request.Branch != "" || len(request.Copies) > 0 {
			return fault.Invalid.Errorf("a branch or files to copy need a repo").Hint("Name one with --repo.")
		}
		return nil
	}
	err = m.Ledger.Do(ctx, r.ID, CheckoutEffect, r.ID, func() error {
		source, err := m.Checkouts.Resolve(ctx, r.ID, checkout.Request{
			Owner: caller.ID, Trusted: caller.IsAdmin(), URL: request.Repo, Upload: request.Upload,
			Branch: request.Branch, Author: request.Author, Copies: request.Copies,
		})
		r.Source, r.Warnings = &source, slices.Clone(source.Warnings)
		return err
	})
	if err != nil {
		return err
	}
	file, err := m.repoFile(ctx, r.ID)
	if err == nil {
		r.Plan, err = m.Planner.Make(asked, file)
	}
	return err
}

// repoFile returns nil if the checkout has none.
func (m *Manager) repoFile(ctx context.Context, id string) (file *spec.RepoFile, err error) {
	for _, path := range []string{spec.RepoFilePath, spec.RepoFileAltPath} {
		data, err := m.Checkouts.ReadFile(ctx, id, path, spec.MaxFileSize)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, err
		case file != nil:
			return nil, fault.Invalid.Errorf("the repo has both %s and %s", spec.RepoFilePath, path).Hint("Delete one of them.")
		}
		if file, err = spec.ParseRepoFile(path, data); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// register names the sandbox and stores it. It returns the box with its turn held.
// With no name given it takes the repo's or the environment's, with a number if need be.
func (m *Manager) register(ctx context.Context, r record, name string) (*box, error) {
	// Held throughout, so that nobody finds the row before its box.
	m.mu.Lock()
	defer m.mu.Unlock()
	r.Name = cmp.Or(name, m.freeName(r))
	if err := r.put(ctx, m.Store); errors.Is(err, store.ErrTaken) {
		return nil, fault.Conflict.Errorf("you already have a sandbox named %s", r.Name).
			Hint("Choose another --name, or remove that one with `hangar sb rm %s`.", r.Name)
	} else if err != nil {
		return nil, err
	}
	b := m.newBox(r)
	b.turn.Lock()
	m.boxes[b.id] = b
	return b, nil
}
