// Package instance makes, links to and destroys a provider's instances, through
// the ledger. Sandboxes, image builds and repo builds all get theirs here.
package instance

import (
	"context"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/ledger"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/provider"
	"github.com/hangar/hangar/internal/spec"
)

const handshakePatience = 30 * time.Second

// Effect is the ledger's kind for a provider's instances.
func Effect(provider string) ledger.Kind { return ledger.Kind("instance/" + provider) }

// Gate answers the calls that come out of an instance.
type Gate interface {
	Handle(mux link.Mux, policy func() netpolicy.Policy, refused func(netpolicy.Refusal))
}

// Launcher is safe for concurrent use.
type Launcher struct {
	Ledger    *ledger.Ledger
	Providers map[string]provider.Provider
	Gate      Gate
	Key       ssh.Signer
	Lease     int64 // higher than that of any earlier server process
}

// Order describes an instance.
type Order struct {
	Provider  string
	Root      provider.Root
	Resources spec.Resources
	AsRoot    bool // as in provider.Spec

	RuntimeClass string // as in provider.Spec
	Services     []provider.Service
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
	if err := l.Destroy(ctx, holder, order.Provider); err != nil {
		return err
	}
	limits := order.Resources
	return l.Ledger.Do(ctx, holder, Effect(order.Provider), id, func() error {
		return p.Create(ctx, provider.Spec{
			ID: id, Root: order.Root, AsRoot: order.AsRoot, RuntimeClass: order.RuntimeClass, Key: l.Key.PublicKey(), Services: order.Services,
			Resources: provider.Resources{
				CPUs: limits.CPULimit(), MemoryBytes: limits.MemoryBytes(),
				Processes: int(limits.PidLimit()), DiskBytes: limits.DiskBytes(),
			},
		})
	})
}

// Destroy removes holder's instances on a provider. It can be repeated.
func (l *Launcher) Destroy(ctx context.Context, holder, provider string) error {
	return l.Ledger.Undo(ctx, holder, Effect(provider))
}

// Connect opens a link, on which the instance reaches what policy allows at the time.
// The error wraps provider.ErrGone if the instance has ended.
func (l *Launcher) Connect(ctx context.Context, provider, id string, policy func() netpolicy.Policy, refused func(netpolicy.Refusal)) (*link.Conn, error) {
	p, err := l.provider(provider)
	if err != nil {
		return nil, err
	}
	raw, err := p.Connect(ctx, id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakePatience)
	defer cancel()
	mux := link.Mux{}
	l.Gate.Handle(mux, policy, refused)
	conn, err := link.Connect(ctx, raw, l.Key, mux)
	if err != nil {
		return nil, err
	}
	if _, err := link.Hello.Do(ctx, conn, link.Greeting{Version: link.Version, Lease: l.Lease}); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
