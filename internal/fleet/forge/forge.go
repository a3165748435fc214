// Package forge makes the image of a recipe. Each step gives one layer, kept
// under a key of the step and all below it, so only what has changed runs again.
package forge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/fleet/instance"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/recipe"
	"github.com/hangar/hangar/internal/spec"
)

// Options is what New needs.
type Options struct {
	Images    *image.Store
	Instances *instance.Launcher
	Checkouts *checkout.Checkouts
	// Timeout bounds the steps that run together in one sandbox.
	Timeout time.Duration
	// Concurrency is the number of such sandboxes at a time.
	Concurrency int
}

// Forge is safe for concurrent use.
type Forge struct {
	Options
	slots chan struct{}

	mu      sync.Mutex
	running map[string]*run // by the step's key
}

// New returns a forge. It has no work of its own: a build ends with its last caller.
func New(options Options) *Forge {
	return &Forge{Options: options, slots: make(chan struct{}, max(1, options.Concurrency)), running: map[string]*run{}}
}

// Order asks for an image.
type Order struct {
	// Recipe's base must be an admin's word, as a spec's always is, unless it says otherwise.
	Recipe                 recipe.Recipe
	Provider, RuntimeClass string
	Resources              spec.Resources
	// Egress is what steps may reach besides the default presets. A person's own
	// script runs again when it changes.
	Egress netpolicy.Policy
	// Trusted: no member wrote any of the recipe, so a skill may come from any address.
	Trusted bool
	// Account has the tokens for skills.
	Account checkout.Account
	// Refetch asks for git skills' commits now, and Rerun for every step to run again.
	Refetch, Rerun bool
	// Log, if not nil, gets the output of the steps that run, as plain lines.
	Log io.Writer
}

// Image returns the order's image, with hangar's layer, and builds what is not
// cached. Callers who need the same step share one run of it.
func (f *Forge) Image(ctx context.Context, order Order) (image.Image, error) {
	caller := &caller{forge: f, order: order, began: time.Now()}
	defer caller.leave()
	stack, err := f.Images.Base(ctx, order.Recipe.Base, !order.Recipe.BaseFromRepo)
	if err != nil {
		return image.Image{}, err
	}
	for i, step := range order.Recipe.Steps {
		layer, err := caller.layer(ctx, stack, i)
		if err != nil {
			return image.Image{}, err
		}
		stack = stack.WithEnv(step.Path, step.Env).With(layer)
	}
	return f.Images.Finish(ctx, stack)
}

// BusySince returns when the oldest build under way began, or else now. It may need any layer used since.
func (f *Forge) BusySince() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	oldest := time.Now()
	for _, r := range f.running {
		if r.job.began.Before(oldest) {
			oldest = r.job.began
		}
	}
	return oldest
}

// caller is one call of Image.
type caller struct {
	forge  *Forge
	order  Order
	began  time.Time
	joined []*job
}

// layer returns what step i adds to stack.
func (c *caller) layer(ctx context.Context, stack image.Stack, i int) (image.Layer, error) {
	step := c.order.Recipe.Steps[i]
	skills, err := c.skills(ctx, step.Skills)
	if err != nil {
		return image.Layer{}, err
	}
	source, err := c.source(ctx, step)
	if err != nil {
		return image.Layer{}, err
	}
	key := keyOf(stack, step, c.order.Egress, skills)
	if step.Copy != nil {
		key += " " + source.ID() // its tag may move
	}
	for {
		r, layer := c.join(key, func(j *job) error {
			switch full := c.forge.Images.MayGrow(j.ctx); {
			case full != nil:
				return full
			case step.Copy != nil:
				return j.copyFiles(stack, source, i)
			case step.Script == "":
				return j.writeFiles(stack, i, skills)
			}
			return j.runScripts(stack, i)
		})
		if r == nil {
			c.order.log("%s: cached", c.order.heading(i))
			return layer, nil
		}
		if err := r.journal.follow(ctx, c.order.Log); err != nil {
			return image.Layer{}, err
		}
		if c.accepts(r) {
			return r.layer, r.err
		}
	}
}

// cached returns key's layer, unless the order wants one newer than began.
func (f *Forge) cached(key string, order Order, began time.Time) (image.Layer, bool) {
	layer, found := f.Images.FindLayer(key)
	return layer, found && (!order.Rerun || layer.Made.After(began))
}

// keyOf covers all that decides a step's layer.
func keyOf(below image.Stack, step recipe.Step, egress netpolicy.Policy, skills []image.Layer) string {
	sum := sha256.New()
	files := step.Files
	step.Name, step.Files = "", nil // hashing contents is far quicker than encoding them
	var reach []netpolicy.Rule      // beyond what every step has
	for _, rule := range egress.Rules {
		if step.Custom && rule.Origin != netpolicy.Preset {
			reach = append(reach, rule)
		}
	}
	_ = json.NewEncoder(sum).Encode([]any{below.ID(), step, reach, step.Custom && egress.Mode == spec.Open}) // plain data
	for _, file := range files {
		fmt.Fprintf(sum, "%q %o %d\n", file.Path, file.Mode, len(file.Content))
		sum.Write(file.Content)
	}
	for _, skill := range skills {
		fmt.Fprintln(sum, skill.DiffID)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// means is what can make a step fail for one order and not for another.
func (o Order) means() string {
	return fmt.Sprint(o.Provider, "\n", o.RuntimeClass, "\n", o.Resources, o.Egress)
}

func (o Order) heading(i int) string {
	return fmt.Sprintf("step %d of %d, %s", i+1, len(o.Recipe.Steps), o.Recipe.Steps[i].Name)
}

func (o Order) log(format string, args ...any) {
	if o.Log != nil {
		fmt.Fprintf(o.Log, format+"\n", args...)
	}
}
