package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/store"
)

// longestChain bounds the work of resolving one name.
const longestChain = 32

// view is the catalog as one call sees it.
type view struct {
	store    *store.Store
	files    map[string]*link     // the shipped specs, and over them the folders'
	unlisted []client.Environment // the folders that could not be listed
	// pending stands in for saved specs, to show what a change would lead to.
	pending map[string]*link
}

func (c *Catalog) view() *view {
	v := &view{store: c.Store, files: maps.Clone(shipped()), pending: map[string]*link{}}
	for _, dir := range c.Dirs {
		links, err := c.parsed.readDir(dir)
		if err != nil {
			v.unlisted = append(v.unlisted, client.Environment{Name: dir, Source: client.SourceFolder, File: dir, Error: withHint(err)})
		}
		maps.Copy(v.files, links)
	}
	return v
}

// find returns the spec that a name stands for, or nil. An admin's saved spec wins over
// a file. A member's never does, not even over one that was put there later.
func (v *view) find(ctx context.Context, name string) (*link, error) {
	saved, err := v.saved(ctx, name)
	if file := v.files[name]; file != nil && (saved == nil || saved.member != "") {
		return file, err
	}
	return saved, err
}

// saved returns the saved spec of that name, or nil.
func (v *view) saved(ctx context.Context, name string) (*link, error) {
	if pending := v.pending[name]; pending != nil {
		return pending, nil
	}
	row, err := v.store.Environment(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return savedLink(row, func() (skillFiles, error) { return storedSkills(ctx, v.store, row) }), nil
}

func (v *view) names(ctx context.Context) ([]string, error) {
	names, err := v.store.EnvironmentNames(ctx)
	names = slices.AppendSeq(names, maps.Keys(v.files))
	slices.Sort(names)
	return slices.Compact(names), err
}

// get is find for a name that must be there.
func (v *view) get(ctx context.Context, name string) (*link, error) {
	link, err := v.find(ctx, name)
	if link == nil && err == nil {
		err = fault.NotFound.Errorf("no environment is named %.80q; %s", name, v.known(ctx)).
			Hint("Use one of those, or name a spec's file, as in ./my-env.yaml.")
	}
	return link, err
}

// known ends a message about a name that is not there.
func (v *view) known(ctx context.Context) string {
	names, _ := v.names(ctx) // the files' names are still of use
	const most = 50
	if len(names) > most {
		names = append(names[:most], "and more, which `hangar env list` shows")
	}
	text := "the known ones are: " + strings.Join(names, ", ")
	for _, dir := range v.unlisted {
		text += "; the folder " + dir.File + " could not be read"
	}
	return text
}

func (v *view) chainOf(ctx context.Context, name string) (chain, error) {
	link, err := v.get(ctx, name)
	if err != nil {
		return nil, err
	}
	return v.chainTo(ctx, link)
}

// chainTo follows extends from last.
func (v *view) chainTo(ctx context.Context, last *link) (chain, error) {
	if last.broken != nil {
		return nil, last.broken
	}
	found, names := chain{last}, []string{last.name}
	for child := last; child.layer.Extends != ""; child = found[0] {
		name := child.layer.Extends
		names = append(names, name)
		// A file that a caller sent has no place in the catalog, so nothing leads back to it.
		if slices.ContainsFunc(found, func(l *link) bool { return l.name == name && l.source != "" }) {
			return nil, fault.Invalid.Errorf("extends makes a cycle: %s", strings.Join(names, " -> ")).
				Hint("Take extends out of one of them, or give the child a name of its own.")
		}
		if len(found) == longestChain {
			return nil, fault.Invalid.Errorf("the environment %s is the end of a chain of more than %d specs", last.name, longestChain).
				Hint("Extend one that is nearer the start.")
		}
		switch parent, err := v.find(ctx, name); {
		case err != nil:
			return nil, err
		case parent == nil:
			return nil, fault.Invalid.Errorf("the environment %s extends %s, which does not exist; %s", child.name, name, v.known(ctx)).
				Hint("Extend one of those, or first save the parent with `hangar env push FILE`.")
		case parent.broken != nil:
			return nil, fault.Invalid.Errorf("the environment %s extends %s, which is broken:\n%w", child.name, name, parent.broken)
		default:
			found = slices.Insert(found, 0, parent)
		}
	}
	return found, nil
}

func (v *view) resolve(ctx context.Context, last *link) (*Resolved, error) {
	chain, err := v.chainTo(ctx, last)
	if err != nil {
		return nil, err
	}
	return chain.resolve()
}

func (v *view) show(ctx context.Context, name string) (*spec.Environment, error) {
	chain, err := v.chainOf(ctx, name)
	if err != nil {
		return nil, err
	}
	return spec.Merge(chain.layers()...)
}

// children maps each name to those of the specs that extend it, in order.
func (v *view) children(ctx context.Context) (map[string][]string, error) {
	names, err := v.names(ctx)
	if err != nil {
		return nil, err
	}
	children := map[string][]string{}
	for _, name := range names {
		link, err := v.find(ctx, name)
		if err != nil {
			return nil, err
		}
		if link != nil && link.layer != nil {
			children[link.layer.Extends] = append(children[link.layer.Extends], name)
		}
	}
	return children, nil
}
