// Package pack builds and keeps harness packs, and gets them into sandboxes.
//
// A pack is one layer, put together from downloads whose sums are pinned. Nothing in them is
// run, so that takes no sandbox and no npm, and the same pins give the same digest anywhere.
package pack

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/progress"
	"github.com/hangar/hangar/internal/provider"
)

// Options is what New needs.
type Options struct {
	// Dir holds the packs. It is made on demand.
	Dir string
	// Open begins a download, and gives its size or -1.
	Open            func(ctx context.Context, address string) (io.ReadCloser, int64, error)
	Providers       map[string]provider.Provider
	DefaultProvider string
}

// Packs is safe for concurrent use.
type Packs struct {
	options Options
	recipes []*recipe // in the order of harness.All
}

// Pack is one that has been built.
type Pack struct {
	Name   string
	Digest v1.Hash

	file      string
	size      int64
	published bool
}

// New returns the packs of every harness, for this machine's architecture.
func New(options Options) *Packs {
	p := &Packs{options: options}
	for _, h := range harness.All() {
		p.recipes = append(p.recipes, newRecipe(h.About(), runtime.GOARCH))
	}
	return p
}

func (p *Packs) recipe(name string) (*recipe, error) {
	if _, err := harness.Named(name); err != nil {
		return nil, err
	}
	return p.recipes[slices.Index(harness.Names(), name)], nil
}

// List describes every pack, built or not.
func (p *Packs) List() []client.Pack {
	all := make([]client.Pack, len(p.recipes))
	for i, r := range p.recipes {
		all[i] = p.describe(r)
	}
	return all
}

func (p *Packs) describe(r *recipe) client.Pack {
	described := client.Pack{Name: r.name, Version: r.Version, Platform: "linux/" + r.arch, State: client.PackMissing}
	if built, found := p.find(r); found {
		described.State, described.Digest, described.Bytes = client.PackBuilt, built.Digest.String(), built.size
		if built.published {
			described.State = client.PackPublished
		}
	}
	return described
}

// Get returns a pack, and builds it if need be. Callers who need the same one share the work.
func (p *Packs) Get(ctx context.Context, name string) (Pack, error) {
	r, err := p.recipe(name)
	if err != nil {
		return Pack{}, err
	}
	if built, found := p.use(r); found {
		return built, nil
	}
	progress.Report(ctx, progress.Update{Detail: r.fetching()})
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return Pack{}, err
	}
	defer r.turn.Release(1)
	if built, found := p.use(r); found {
		return built, nil
	}
	built, err := p.build(ctx, r, builtFolder, func(in *inbox) error { return in.download(ctx, p.options.Open) })
	if err != nil && ctx.Err() == nil {
		hint := fmt.Sprintf("An admin can also send it from a machine that can fetch it: `hangar pack publish %s`.", name)
		if own := fault.HintOf(err); own != "" {
			hint = own + "\n" + hint
		}
		err = fault.KindOf(err).Errorf("the pack %s could not be built: %w", name, err).Hint("%s", hint)
	}
	return built, err
}

// Build does all that the first sandbox with a harness would wait for.
func (p *Packs) Build(ctx context.Context, name string) (*client.Pack, error) {
	built, err := p.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return p.finish(ctx, built)
}

// Publish builds a pack from downloads that someone else has made, and keeps it for as long as
// it is the pinned one. next gives each in the order of [Packs.Render], and need not be trusted.
func (p *Packs) Publish(ctx context.Context, name string, next func() (io.Reader, error)) (*client.Pack, error) {
	r, err := p.recipe(name)
	if err != nil {
		return nil, err
	}
	built, err := p.build(ctx, r, publishedFolder, func(in *inbox) error { return in.receive(next) })
	if err != nil {
		return nil, err
	}
	return p.finish(ctx, built)
}

func (p *Packs) finish(ctx context.Context, built Pack) (*client.Pack, error) {
	r, err := p.recipe(built.Name)
	if err != nil {
		return nil, err
	}
	return new(p.describe(r)), p.prepare(ctx, p.options.DefaultProvider, built)
}
