package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/access"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// MigrateMerge lists the environments that resolve differently if lists are appended and,
// unless dryRun is set, rewrites saved ones to keep that result. Each keeps its owner.
// It can be repeated, and the caller must be an admin.
func (c *Catalog) MigrateMerge(ctx context.Context, caller access.Person, dryRun bool) ([]client.MergeMigration, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	view := c.view()
	chains, err := view.chains(ctx)
	if err != nil {
		return nil, err
	}
	// Parents go first, since rewriting one is often enough for its children.
	slices.SortStableFunc(chains, func(a, b chain) int { return len(a) - len(b) })
	migrations := []client.MergeMigration{}
	for _, original := range chains {
		layers, last := original.layers(), original[len(original)-1]
		_, differences, err := spec.KeepAppended(layers, layers[:len(layers)-1])
		if err != nil || len(differences) == 0 { // with an error, there is no result to keep
			continue
		}
		migration := client.MergeMigration{Name: last.name, Source: last.source, Kept: true}
		for _, d := range differences {
			now, errNow := json.Marshal(d.Now)
			appended, errAppended := json.Marshal(d.Appended)
			if err := errors.Join(errNow, errAppended); err != nil {
				return nil, err
			}
			migration.Differences = append(migration.Differences, client.MergeDifference{Field: d.Field, Now: now, Appended: appended})
		}
		if err := view.keepAppended(ctx, original); fault.KindOf(err) == fault.Invalid {
			migration.Kept, migration.Reason = false, withHint(err)
		} else if err != nil {
			return nil, err
		}
		migrations = append(migrations, migration)
	}
	for _, migration := range migrations {
		if rewritten := view.pending[migration.Name]; rewritten != nil && !dryRun {
			if err := c.put(ctx, rewritten); err != nil {
				return nil, err
			}
			c.People.Audit(ctx, caller, "env.migrate-merge", rewritten.name, "")
		}
	}
	slices.SortFunc(migrations, func(a, b client.MergeMigration) int { return cmp.Compare(a.Name, b.Name) })
	return migrations, nil
}

// chains returns that of each name, less those with a broken or missing spec.
func (v *view) chains(ctx context.Context) ([]chain, error) {
	names, err := v.names(ctx)
	var chains []chain
	for _, name := range names {
		if chain, err := v.chainOf(ctx, name); err == nil {
			chains = append(chains, chain)
		} else if fault.KindOf(err) != fault.Invalid {
			return nil, err
		}
	}
	return chains, err
}

// keepAppended leaves the last spec of original pending, rewritten, unless its parents' being
// rewritten is enough.
func (v *view) keepAppended(ctx context.Context, original chain) error {
	last := original[len(original)-1]
	current, err := v.chainTo(ctx, last)
	if err != nil {
		return err
	}
	layer, differences, err := spec.KeepAppended(original.layers(), current[:len(current)-1].layers())
	if err != nil || len(differences) == 0 {
		return err
	}
	if last.source != client.SourceSaved {
		return fault.Invalid.Errorf("hangar does not rewrite files").Hint("Write the appended lists out in %s.", cmp.Or(last.file, "a spec that extends it"))
	}
	row := last.row
	row.Spec = ""
	rewritten, err := toSave(row, layer, original)
	if err == nil {
		_, err = v.resolve(ctx, rewritten)
	}
	if err == nil {
		v.pending[last.name] = rewritten
	}
	return err
}
