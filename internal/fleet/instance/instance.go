// Package instance makes, links to and destroys a provider's instances, through
// the ledger. Sandboxes, image builds and repo builds all get theirs here.
package instance

import (
	"context"
	"net/http"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/checkout"
	"github.com/hangar/hangar/internal/ledger"
	"github.com/hangar/hangar/internal/metrics"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/spec"
)

// Effect is the ledger's kind for a provider's instances.
func Effect(provider string) ledger.Kind { return ledger.Kind("instance/" + provider) }

// Launcher is safe for concurrent use.
type Launcher struct {
	Ledger    *ledger.Ledger
	Providers map[string]provider.Provider
	Gate      Gate
	Meter     *metrics.Meter
	// Gateways answers [link.Gateway]. It asks [TenantOf] who is calling.
	Gateways http.Handler
	// GitVariables leads git to its gateway in an instance that is nobody's sandbox. It may be nil.
	GitVariables func(checkout.Access) []string
	Key          ssh.Signer
	Lease        int64 // higher than that of any earlier server process
}

// Order describes an instance.
type Order struct {
	Provider  string
	Root      provider.Root
	Resources spec.Resources
	AsRoot    bool // as in provider.Spec
	Sudo      bool // as in provider.Spec
	Heavy     bool // as in provider.Spec

	RuntimeClass string // as in provider.Spec
	Template     string // as in provider.Spec
	OwnNetwork   bool   // as in provider.Spec
	Services     []provider.Service
}

// Needs is what to ask a [provider.Examiner] about the order.
func (o Order) Needs() provider.Needs {
	return provider.Needs{Template: o.Template, OwnNetwork: o.OwnNetwork, RuntimeClass: o.RuntimeClass, Sudo: o.Sudo, Heavy: o.Heavy, Resources: o.limits()}
}

func (o Order) limits() provider.Resources {
	r := o.Resources
	return provider.Resources{CPUs: r.CPULimit(), MemoryBytes: r.MemoryBytes(), Processes: int(r.PidLimit()), DiskBytes: r.DiskBytes()}
}

func (l *Launcher) provider(name string) (provider.Provider, error) {
	if p, known := l.Providers[name]; known {
		return p, nil
	}
	return nil, fault.Blocked.Errorf("this server has no provider %s", name).Hint("Restart it with the settings that it had.")
}

// Create makes the instance id, in place of any other that holder has there.
func (l *Launcher) Create(ctx context.Context, holder, id string, order Order) error {
	p, err := l.provider(order.Provider)
	if err != nil {
		return err
	}
	if order.RuntimeClass != "" && !p.Capabilities().RuntimeClass {
		return fault.Blocked.Errorf("the provider %s has no choice of runtime, so it can't use %q", order.Provider, order.RuntimeClass).
			Hint("Choose another --provider, or remove runtime_class from the environment.")
	}
	return l.replace(ctx, holder, id, order.Provider, func() error {
		return p.Create(ctx, provider.Spec{
			ID: id, Root: order.Root, AsRoot: order.AsRoot, Sudo: order.Sudo, RuntimeClass: order.RuntimeClass, Key: l.Key.PublicKey(), Services: order.Services,
			Template: order.Template, OwnNetwork: order.OwnNetwork, Heavy: order.Heavy,
			Resources: order.limits(),
		})
	})
}

// AwaitStart is that of a [provider.SlowStarter]. Any other's instance runs when Create has returned.
func (l *Launcher) AwaitStart(ctx context.Context, providerName, id string) error {
	if p, slow := l.Providers[providerName].(provider.SlowStarter); slow {
		return p.AwaitStart(ctx, id)
	}
	return nil
}

func (l *Launcher) replace(ctx context.Context, holder, id, provider string, start func() error) error {
	if err := l.Destroy(ctx, holder, provider); err != nil {
		return err
	}
	return l.Ledger.Do(ctx, holder, Effect(provider), id, start)
}

// Destroy removes holder's instances on a provider. It can be repeated.
func (l *Launcher) Destroy(ctx context.Context, holder, provider string) error {
	return l.Ledger.Undo(ctx, holder, Effect(provider))
}

// Transfer gives the instance id to holder, in place of any other that holder has there.
func (l *Launcher) Transfer(ctx context.Context, holder, id, provider string) error {
	if err := l.Destroy(ctx, holder, provider); err != nil {
		return err
	}
	return l.Ledger.Transfer(ctx, holder, Effect(provider), id)
}
