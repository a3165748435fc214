// Package outfit sets a sandbox up for an agent, from the claim on: its secrets and,
// once a harness is chosen, that one's credential, model, instructions and MCP servers.
package outfit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fleet/keyring"
	"github.com/hangar/hangar/internal/fleet/pack"
	"github.com/hangar/hangar/internal/fleet/plan"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
)

// Outfit is safe for concurrent use.
type Outfit struct {
	Keyring *keyring.Keyring
	// Sandboxes and Packs are needed only by Ready.
	Sandboxes *sandbox.Manager
	Packs     *pack.Packs
	// Resolve returns the id that a policy stands for, or "" to leave the choice to the harness.
	Resolve func(ctx context.Context, key keyring.ModelKey, policy string) string
}

// Outfitter is for the sandboxes' manager.
func (o *Outfit) Outfitter() sandbox.Outfitter {
	return sandbox.Outfitter{Settle: o.settle, Variables: o.variables, Files: o.files}
}

// chosen returns nil until the sandbox has a harness.
func chosen(d sandbox.Dossier) harness.Harness {
	h, _ := harness.Named(d.Plan.Agent.Harness)
	return h
}

// settle pins the harness's model, and opens the way to it if that is not the gateway.
func (o *Outfit) settle(ctx context.Context, d sandbox.Dossier) sandbox.Amendment {
	h := chosen(d)
	if h == nil {
		return nil
	}
	about := h.About()
	key, err := o.Keyring.Model(ctx, d)
	model := d.Plan.Agent.ModelFor(about.Name)
	if err == nil && plan.IsPolicy(model) {
		model = o.Resolve(ctx, key, model)
	}
	var hosts []string
	switch {
	case key.Route != keyring.Direct:
	case key.Kind == client.APIKey:
		hosts = []string{key.API.Provider().Host}
	default:
		hosts = about.Login.Hosts
	}
	return func(p plan.Plan) (plan.Plan, error) {
		if p.Agent.Harness != about.Name || p.Agent.ModelFor(about.Name) != d.Plan.Agent.ModelFor(about.Name) {
			return p, nil // whoever has just chosen again settles it again
		}
		p.Agent = p.Agent.Choosing(about.Name, model)
		if key.Route == keyring.Direct {
			p = p.Warning(fmt.Sprintf("the credential %s is inside this sandbox, where the agent and the repo's code can read it", key.Name))
		}
		return p.ReachingModelAt(hosts)
	}
}

func (o *Outfit) variables(ctx context.Context, d sandbox.Dossier) (variables []string, _ error) {
	secrets, lack := o.Keyring.Secrets(ctx, d)
	for _, variable := range slices.Sorted(maps.Keys(secrets)) {
		variables = append(variables, variable+"="+secrets[variable].Value)
		o.Keyring.Vault.NoteUse(ctx, secrets[variable], "the sandbox "+d.ID)
	}
	if d.Plan.Agent.Credentials != nil {
		_, unlisted := o.Keyring.Credentials(ctx, d)
		lack = errors.Join(lack, unlisted)
	}
	h := chosen(d)
	if h == nil {
		return variables, lack
	}
	setup, key, _ := o.setup(ctx, d, h.About())
	if key.Name != "" {
		o.Keyring.Vault.NoteUse(ctx, key.Opened, "the sandbox "+d.ID)
	}
	own, _, _ := h.Configure(setup) // files tells of these errors
	return append(variables, own...), lack
}

func (o *Outfit) files(ctx context.Context, d sandbox.Dossier) (files []link.File, _ error) {
	own := d.Plan.Agent.Config.HomeFiles()
	for _, path := range slices.Sorted(maps.Keys(own)) {
		files = append(files, link.File{Path: path, Content: []byte(own[path])})
	}
	h := chosen(d)
	if h == nil {
		return files, nil
	}
	about := h.About()
	setup, _, lack := o.setup(ctx, d, about)
	_, configuration, err := h.Configure(setup)
	return slices.Concat(files, configuration, []link.File{
		{Path: about.Instructions, Content: instructions(d, own[about.Instructions])},
		{Path: about.Skills + "/hangar/SKILL.md", Content: skill},
	}), errors.Join(lack, err)
}

// setup does without a credential: a sandbox is of use with none, and Ready says what to do.
func (o *Outfit) setup(ctx context.Context, d sandbox.Dossier, about harness.About) (_ harness.Setup, _ keyring.ModelKey, lack error) {
	setup := harness.Setup{Dir: d.Dir, Plugins: d.Plan.Agent.Plugins, Model: d.Plan.Agent.ModelID(about.Name), Own: d.Plan.Agent.Config.HomeFiles()}
	key, err := o.Keyring.Model(ctx, d)
	if err == nil {
		setup.Access = harness.Access{API: key.API, Kind: key.Kind, URL: link.GatewayURL + link.ModelPath + string(key.API), Secret: o.Keyring.Bearer(d.ID)}
		if key.Route == keyring.Direct {
			setup.Access.URL, setup.Access.Secret = "https://"+key.API.Provider().Host, key.Value
		}
	}
	secrets, _ := o.Keyring.Secrets(ctx, d) // variables tells of these
	values := map[string]string{"HOME": link.Home}
	maps.Copy(values, d.Plan.Runtime.Env)
	for variable, credential := range secrets {
		values[variable] = credential.Value
	}
	setup.MCP, lack = fillServers(d.Plan.Agent.MCP, values)
	return setup, key, lack
}
