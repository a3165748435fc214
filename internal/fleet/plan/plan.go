// Package plan decides what a sandbox will be. It is pure: a request, an
// environment and a repo's file go in, and a Plan or a refusal comes out.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/spec"
)

// Plan is all that is needed to make a sandbox, again and again. It is stored
// with the sandbox, so a later change to a spec leaves that sandbox alone.
type Plan struct {
	Environment string           `json:"environment"`
	Provider    string           `json:"provider"`
	Root        string           `json:"root"` // an image, oci:PATH or host; always an admin's word
	Resources   spec.Resources   `json:"resources"`
	Egress      netpolicy.Policy `json:"egress"`
	Runtime     spec.Runtime     `json:"runtime"`
	// Unmet is what was asked for and will not be done. It keeps the sandbox from being ready.
	Unmet []client.SetupFailure `json:"unmet,omitempty"`
}

// Request is what a caller asked for. Empty fields take defaults.
type Request struct {
	Admin           bool
	Environment     string
	EnvironmentFile *client.SpecFile
	Provider        string
	Allow           []string
}

// Planner holds what a server offers.
type Planner struct {
	Environments       func() *spec.Catalog
	Providers          map[string]provider.Capabilities
	DefaultEnvironment string
	DefaultProvider    string
}

// Make plans a sandbox. file is nil for no repo, or a repo that has none.
func (p *Planner) Make(request Request, file *spec.RepoFile) (Plan, error) {
	environment, err := p.environment(request)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{
		Environment: environment.Name,
		Root:        environment.Root(),
		Resources:   environment.Resources,
		Runtime:     environment.Runtime,
		Unmet:       unmet("the environment "+environment.Name, environment.Fields()),
	}
	if file != nil {
		plan.Runtime = file.Over(plan.Runtime)
		plan.Unmet = append(plan.Unmet, unmet(spec.RepoFilePath, file.Fields())...)
	}
	if err := authorize(request, environment); err != nil {
		return Plan{}, err
	}
	if plan.Root == "" {
		return Plan{}, fault.Invalid.Errorf("the environment %s names no base or image", environment.Name).
			Hint("Add `base: host`, or an image such as `base: debian:13`.")
	}
	if plan.Provider, err = p.provider(request, plan); err != nil {
		return Plan{}, err
	}
	if plan.Egress, err = netpolicy.NewPolicy(environment.Egress, netpolicy.Admin); err != nil {
		return Plan{}, err
	}
	return plan.Allowing(request.Allow)
}

// Allowing returns the plan with more egress rules, which an admin wrote.
func (p Plan) Allowing(texts []string) (Plan, error) {
	rules := make([]spec.Rule, len(texts))
	var err error
	for i, text := range texts {
		if rules[i], err = spec.ParseRule(text); err != nil {
			return Plan{}, err
		}
	}
	p.Egress, err = p.Egress.With(netpolicy.Admin, rules...)
	return p, err
}

func (p *Planner) environment(request Request) (*spec.Environment, error) {
	switch file := request.EnvironmentFile; {
	case file != nil && request.Environment != "":
		return nil, fault.Invalid.Errorf("the request has both an environment's name and its file").Hint("Send one of them.")
	case file != nil:
		return spec.ParseEnvironment(file.Name, file.Content)
	case request.Environment != "":
		return p.Environments().Lookup(request.Environment)
	}
	return p.Environments().Lookup(p.DefaultEnvironment)
}

func (p *Planner) provider(request Request, plan Plan) (string, error) {
	name := cmp.Or(request.Provider, p.DefaultProvider)
	can, known := p.Providers[name]
	if !known {
		return "", fault.Invalid.Errorf("this server has no provider %q", name).
			Hint("It has: %s.", strings.Join(slices.Sorted(maps.Keys(p.Providers)), ", "))
	}
	if plan.Root == spec.HostBase && !can.HostUsr {
		return "", fault.Blocked.Errorf("the provider %s can't show the host's own programs", name).
			Hint("Choose an environment that has an image, with --env.")
	}
	return name, nil
}

// honoured is the fields that a plan acts on, or that ask for nothing.
var honoured = []string{
	"name", "description", "base", "image", "egress", "resources",
	"env", "install", "start", "terminals", "ports", "verify",
	"mocks",    // for the reader only
	"snapshot", // start always runs afresh, which either value allows
}

func unmet(source string, fields []string) []client.SetupFailure {
	var failures []client.SetupFailure
	for _, field := range fields {
		if !slices.Contains(honoured, field) {
			failures = append(failures, client.SetupFailure{
				Step:    field,
				Message: fmt.Sprintf("%s sets `%s`, which this version of hangar does not act on", source, field),
				Hint:    fmt.Sprintf("Remove `%s`, and make a new sandbox.", field),
			})
		}
	}
	return failures
}
