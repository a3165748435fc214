package plan

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/recipe"
	"github.com/hangar/hangar/internal/spec"
)

// The policies that stand for a model.
const (
	Balanced = "balanced"
	Frontier = "frontier"
)

// IsPolicy says whether model still has to be resolved to an id.
func IsPolicy(model string) bool { return model == Balanced || model == Frontier }

// Agent is what a plan says of the agents that work in the sandbox. It names credentials, and holds no value.
type Agent struct {
	// Harness is the one that the sandbox is set up for, or "" until one is chosen.
	Harness string `json:"harness,omitempty"`
	// Default is the one that is chosen when none is named, or "".
	Default string `json:"default,omitempty"`
	// Harnesses limits the choice, unless it is nil.
	Harnesses []string   `json:"harnesses,omitzero"`
	Model     spec.Model `json:"model,omitzero"`
	// Pinned has, by harness, the model that has been asked for or resolved since. It is an id once the plan has been settled.
	Pinned map[string]string `json:"pinned,omitempty"`

	Config  spec.AgentConfig          `json:"config,omitzero"`
	MCP     map[string]spec.MCPServer `json:"mcp,omitempty"`
	RepoMCP bool                      `json:"repo_mcp,omitempty"`
	// Plugins are folders in the sandbox.
	Plugins []string `json:"plugins,omitempty"`

	// Credentials is nil if the environment names none, and the owner's own are used.
	Credentials []string `json:"credentials,omitzero"`
	// Secrets names the credential of each variable.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Granted has the variables that the sandbox asked for and got.
	Granted        map[string]Grant `json:"granted,omitempty"`
	CredentialMode string           `json:"credential_mode,omitempty"`
	ModelGateway   string           `json:"model_gateway,omitempty"`
}

func agentOf(e *spec.Environment) Agent {
	return Agent{
		Harness: e.DefaultHarness, Default: e.DefaultHarness, Harnesses: e.Harnesses, Model: e.Model, Config: e.AgentConfig, MCP: e.MCP, RepoMCP: e.RepoMCP.Value, Plugins: pluginFolders(e),
		Credentials: e.Credentials, Secrets: e.Secrets, CredentialMode: e.CredentialMode, ModelGateway: e.ModelGateway,
	}
}

func pluginFolders(e *spec.Environment) (folders []string) {
	for _, plugin := range e.Plugins {
		if e.Image == "" { // one that is used as it is gets none
			folders = append(folders, recipe.PluginFolder(plugin.Name))
		}
	}
	return folders
}

// Allowed returns the harnesses that may run, of all that there are.
func (a Agent) Allowed(all []string) []string {
	if a.Harnesses == nil {
		return all
	}
	return a.Harnesses
}

// ModelFor returns a harness's model: an id or a policy.
func (a Agent) ModelFor(harness string) string {
	return cmp.Or(a.Pinned[harness], a.Model.For(harness), Balanced)
}

// ModelID returns a harness's model, or "" while that is a policy.
func (a Agent) ModelID(harness string) string {
	if model := a.ModelFor(harness); !IsPolicy(model) {
		return model
	}
	return ""
}

// Choosing returns the agent with that harness and, unless it is "", that model for it.
func (a Agent) Choosing(harness, model string) Agent {
	if a.Harness = harness; model != "" {
		pinned := map[string]string{}
		maps.Copy(pinned, a.Pinned)
		pinned[harness] = model
		a.Pinned = pinned
	}
	return a
}

// reachMCP lets the sandbox reach those of its MCP servers that are outside it.
func (p *Plan) reachMCP() {
	var rules []spec.Rule
	for _, name := range slices.Sorted(maps.Keys(p.Agent.MCP)) {
		address, err := url.Parse(p.Agent.MCP[name].URL)
		if err != nil {
			continue
		}
		host := address.Hostname()
		_, isService := p.Runtime.Services[host]
		if rule, err := spec.ParseRule(address.Host); err == nil && !isService && !strings.HasSuffix("."+host, ".localhost") {
			rules = append(rules, rule)
		}
	}
	p.Egress = p.Egress.Needing(netpolicy.MCP, rules)
}

// ReachingModelAt returns the plan with a way to these hosts, in place of those of an earlier call.
func (p Plan) ReachingModelAt(hosts []string) (_ Plan, err error) {
	rules := make([]spec.Rule, len(hosts))
	for i, host := range hosts {
		if rules[i], err = spec.ParseRule(host); err != nil {
			return Plan{}, err
		}
	}
	p.Egress = p.Egress.Needing(netpolicy.Harness, rules)
	return p, nil
}

// Warning returns the plan with a warning for the sandbox's owner.
func (p Plan) Warning(text string) Plan {
	if !slices.Contains(p.Warnings, text) {
		p.Warnings = append(slices.Clip(p.Warnings), text)
	}
	return p
}
