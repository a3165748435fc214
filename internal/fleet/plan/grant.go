package plan

import (
	"maps"
	"slices"

	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

// Grant is the credential that a request for a secret was answered with: the sandbox's owner's, or the team's.
type Grant struct {
	Credential string `json:"credential"`
	Team       bool   `json:"team,omitempty"`
}

// GrantingSecret returns the plan with a variable that was asked for.
func (p Plan) GrantingSecret(variable string, grant Grant) Plan {
	granted := map[string]Grant{}
	maps.Copy(granted, p.Agent.Granted)
	granted[variable] = grant
	p.Agent.Granted = granted
	return p
}

// GrantingHost returns the plan with a host that was asked for. Whoever approved it, it leads only to public addresses.
func (p Plan) GrantingHost(host string) (Plan, error) {
	rule, err := spec.ParseRule(host)
	if err == nil {
		p.Egress, err = p.Egress.With(netpolicy.Member, rule)
	}
	return p, err
}

// SecretVariables lists, in order, the environment's and those that were granted.
func (a Agent) SecretVariables() []string {
	variables := slices.AppendSeq(slices.Collect(maps.Keys(a.Secrets)), maps.Keys(a.Granted))
	slices.Sort(variables)
	return slices.Compact(variables)
}
