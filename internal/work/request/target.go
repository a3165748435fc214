package request

import (
	"context"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/sandbox"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
	"github.com/hangar/hangar/internal/store"
)

var errValue = fault.Invalid.Errorf("a request carries a name, never a value").
	Hint("Give only the variable's name or the host. The sandbox's owner supplies any value.")

// checkVariable refuses a name that the sandbox may not ask for, or need not.
func (k *Desk) checkVariable(ctx context.Context, d sandbox.Dossier, name string) error {
	if strings.Contains(name, "=") {
		return errValue
	}
	if err := spec.CheckRequestedSecret(name); err != nil {
		return err
	}
	secrets, _ := k.Keyring.Secrets(ctx, d) // one whose credential has gone may be asked for again
	if _, has := secrets[name]; has {
		return fault.Conflict.Errorf("this sandbox already has the secret %s", name).Hint("It is a variable of every new command.")
	}
	return nil
}

// checkHost returns the one spelling of a host that the sandbox may ask for, and needs to.
func checkHost(d sandbox.Dossier, text string) (string, error) {
	policy := d.Plan.Egress
	if policy.Mode == spec.None {
		return "", fault.Blocked.Errorf("this sandbox's egress mode is none, which no request can change").Hint(goOn)
	}
	rule, err := spec.ParseRule(text)
	address, isAddress := rule.Address()
	closed := func(port uint16) bool {
		// In the mode open, a program that ignores the proxy still needs a rule for an unusual port.
		return !policy.Decide(rule.Host, port).Allowed || !slices.Contains(policy.Ports(rule.Host), port)
	}
	switch {
	case err != nil:
		return "", fault.Invalid.Errorf("%w", err).Hint("Write HOST, for ports 80 and 443, or HOST:PORT.")
	case rule.Wildcard() || rule.Target.IsValid():
		return "", fault.Invalid.Errorf("a request names one host, with no * or =").Hint("Ask for each host that you need.")
	case isAddress && netpolicy.ReachOf(address) != netpolicy.Public || strings.HasSuffix("."+rule.Host, ".localhost"):
		return "", fault.Blocked.Errorf("%s is not public, and a request leads only to what is", rule.Host).
			Hint("Only an admin can allow it, with `hangar sb allow`.")
	case !slices.ContainsFunc(rule.Ports(), closed):
		return "", fault.Conflict.Errorf("%s is allowed already", rule).Hint("If it can't be reached, `hangar-agent env doctor --host %s` may say why.", rule)
	}
	return rule.String(), nil
}

// subject is what a denial covers: a variable in any case of letters, or a host on any port.
func subject(row store.Request) string {
	if row.Kind == string(client.RequestSecret) {
		return strings.ToUpper(row.Target)
	}
	rule, _ := spec.ParseRule(row.Target) // checkHost wrote it
	return rule.Host
}
