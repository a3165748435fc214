// Package netpolicy says what a sandbox may reach. It is pure: the egress gate
// does the resolving and the dialling.
package netpolicy

import (
	"fmt"
	"slices"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// maxRules bounds a policy, which is searched for every connection.
const maxRules = 4096

// Origin says who wrote a rule, which decides how far it can reach.
type Origin string

// The origins.
const (
	Preset  Origin = "preset"
	Admin   Origin = "admin"
	Member  Origin = "member"  // anyone else: a member, a repo, an agent's request
	MCP     Origin = "mcp"     // the host of one of the environment's MCP servers
	Harness Origin = "harness" // what a harness calls when it holds its own credential
)

// Rule is a rule and where it came from.
type Rule struct {
	Rule   spec.Rule `json:"rule"`
	Origin Origin    `json:"origin"`
	Preset string    `json:"preset,omitempty"`
}

// String gives the rule and its origin: "pypi.org (preset packages)".
func (r Rule) String() string {
	if r.Origin == Preset {
		return fmt.Sprintf("%s (preset %s)", r.Rule, r.Preset)
	}
	return fmt.Sprintf("%s (%s)", r.Rule, r.Origin)
}

// namesAddress says whether the rule's writer chose the address, not DNS.
func namesAddress(rule spec.Rule) bool {
	_, isAddress := rule.Address()
	return isAddress || rule.Target.IsValid()
}

// Reach is the furthest address that the rule may lead to.
func (r Rule) Reach() Reach {
	switch {
	case r.Origin == Admin && namesAddress(r.Rule):
		return Local
	case r.Origin == Preset, r.Origin == MCP, r.Origin == Admin && !r.Rule.Wildcard():
		return Private
	default:
		return Public
	}
}

// Policy is what one sandbox may reach. It is plain data that is never changed
// in place, and its zero value allows nothing.
type Policy struct {
	Mode  spec.Mode `json:"mode"`
	Rules []Rule    `json:"rules,omitempty"`
}

// NewPolicy spells out an environment's egress, whose allow list has that origin.
func NewPolicy(egress spec.Egress, origin Origin) (Policy, error) {
	policy := Policy{Mode: egress.EffectiveMode()}
	if policy.Mode != spec.None {
		for _, name := range egress.PresetNames() {
			for _, rule := range spec.PresetRules(name) {
				policy.Rules = append(policy.Rules, Rule{Rule: rule, Origin: Preset, Preset: name})
			}
		}
	}
	return policy.With(origin, egress.Allow...)
}

// With returns the policy with more rules, less those that it has. It refuses a
// rule that could never take effect.
func (p Policy) With(origin Origin, rules ...spec.Rule) (Policy, error) {
	p.Rules = slices.Clone(p.Rules)
	for _, rule := range rules {
		address, isAddress := rule.Address()
		added := Rule{Rule: rule, Origin: origin}
		switch {
		case p.Mode == spec.None:
			return Policy{}, fault.Blocked.Errorf("cannot allow %s: the environment's egress mode is none", rule).
				Hint("Use an environment whose egress.mode is allowlist.")
		case origin != Admin && (rule.Target.IsValid() || isAddress && ReachOf(address) != Public):
			return Policy{}, fault.Blocked.Errorf("only an admin may write the rule %s", rule).Hint("Ask an admin to add it, or name a public host.")
		case slices.Contains(p.Rules, added):
		case len(p.Rules) >= maxRules:
			return Policy{}, fault.Invalid.Errorf("a sandbox can have at most %d egress rules", maxRules).Hint("Join some as *.domain.")
		default:
			p.Rules = append(p.Rules, added)
		}
	}
	return p, nil
}

// Needing returns the policy with these as its only rules of an origin. They hold in the mode none too.
func (p Policy) Needing(origin Origin, rules []spec.Rule) Policy {
	p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(r Rule) bool { return r.Origin == origin })
	for _, rule := range rules {
		// A loopback address there is the sandbox's own, and never the server's.
		if address, isAddress := rule.Address(); !isAddress || ReachOf(address) < Local {
			p.Rules = append(p.Rules, Rule{Rule: rule, Origin: origin})
		}
	}
	return p
}

// Decision is what a policy says of a host and a port. An allowed connection
// can still be refused for the address that its name resolves to.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Rule    *Rule  `json:"rule,omitempty"` // nil when the mode decided, or no rule matches
	Reason  string `json:"reason"`         // "allowed by pypi.org (preset packages)"
}

// Reach is the furthest address that an allowed connection may lead to.
func (d Decision) Reach() Reach {
	if d.Rule == nil {
		return Public
	}
	return d.Rule.Reach()
}

// Decide says whether host may be reached on port. Of several rules that match,
// the one that reaches furthest decides, and of those the last added.
func (p Policy) Decide(host string, port uint16) Decision {
	host, err := spec.ParseHost(host)
	switch {
	case err != nil:
		return Decision{Reason: "it is not a host name or an address"}
	case port == 0:
		return Decision{Reason: "0 is not a port"}
	}
	var best *Rule
	for _, rule := range p.Rules {
		if rule.Rule.Matches(host, port) && (best == nil || rule.Reach() >= best.Reach()) {
			best = &rule
		}
	}
	if best != nil {
		return Decision{Allowed: true, Rule: best, Reason: "allowed by " + best.String()}
	}
	if p.Mode != spec.Allowlist && p.Mode != spec.Open {
		return Decision{Reason: "the egress mode is none"}
	}
	if p.Mode == spec.Open {
		if address, ok := (spec.Rule{Host: host}).Address(); ok && ReachOf(address) != Public {
			return Decision{Reason: "the egress mode open covers public addresses only"}
		}
		return Decision{Allowed: true, Reason: "allowed by the egress mode open"}
	}
	if ports := p.Ports(host); len(ports) > 0 {
		return Decision{Reason: fmt.Sprintf("no rule allows this port, only %v", ports)}
	}
	return Decision{Reason: "no rule allows it"}
}

// Ports lists, in order, the ports on which a sandbox's relay should listen for
// host. The mode open allows every port, and lists the usual ones and those
// that any rule names.
func (p Policy) Ports(host string) []uint16 {
	host, err := spec.ParseHost(host)
	if err != nil {
		return nil
	}
	var ports []uint16
	if p.Mode == spec.Open {
		ports = []uint16{22, 80, 443}
	}
	for _, rule := range p.Rules {
		if p.Mode == spec.Open || rule.Rule.MatchesHost(host) {
			ports = append(ports, rule.Rule.Ports()...)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Warnings tells of rules that admit more than they seem to.
func (p Policy) Warnings() []string {
	var warnings []string
	for _, rule := range p.Rules {
		if p.Mode == spec.Allowlist && rule.Rule.SharedStorage() {
			warnings = append(warnings, fmt.Sprintf("%s is shared storage: the sandbox can reach anyone's bucket there", rule))
		}
	}
	return warnings
}
