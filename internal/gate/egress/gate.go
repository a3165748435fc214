// Package egress decides what a sandbox may reach, and connects it. A sandbox
// has no network of its own, so all that leaves it is a call on its link.
//
// A connection passes three checks: its host and port against the policy, the
// address that is then dialled against the trust that the rule has, and the name
// in its TLS hello or HTTP requests against the rule.
package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/netpolicy"
	"github.com/hangar/hangar/internal/spec"
)

// linger is how long a host has to take what a sandbox sent before it hung up.
const linger = time.Minute

// Resolver is the part of [net.Resolver] that a gate uses.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer is the part of [net.Dialer] that a gate uses.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Options are a gate's view of the network. The zero value is the real one.
type Options struct {
	Resolver Resolver
	// Dialer is given checked addresses only, and the proxy's host.
	Dialer Dialer
	// Proxy is as in [http.Transport], but nil means [http.ProxyFromEnvironment].
	Proxy func(*http.Request) (*url.URL, error)
	// Listeners returns hangar's own listeners, which no rule opens.
	Listeners func() []netip.AddrPort
}

// Gate makes the connections of every sandbox, and the server's own for others.
type Gate struct{ options Options }

// New returns a gate.
func New(options Options) *Gate {
	if options.Resolver == nil {
		options.Resolver = net.DefaultResolver
	}
	if options.Dialer == nil {
		options.Dialer = &net.Dialer{}
	}
	if options.Proxy == nil {
		options.Proxy = http.ProxyFromEnvironment
	}
	if options.Listeners == nil {
		options.Listeners = func() []netip.AddrPort { return nil }
	}
	return &Gate{options}
}

// forbidden is why an address may not be dialled, as opposed to a failure to dial it.
type forbidden string

func (f forbidden) Error() string { return string(f) }

// Handle answers one sandbox's [link.Lookup] and [link.Egress] calls. policy is
// asked anew for each. refused is called before the sandbox hears of a refusal,
// from many goroutines and as often as the sandbox likes, so it must bound what it keeps.
func (g *Gate) Handle(mux link.Mux, policy func() netpolicy.Policy, refused func(netpolicy.Refusal)) {
	refuse := func(refusal netpolicy.Refusal) error {
		refused(refusal)
		return fmt.Errorf("hangar refused %s", refusal)
	}
	unlisted := func(p netpolicy.Policy, refusal netpolicy.Refusal) error {
		err := refuse(refusal)
		if p.Mode != spec.Allowlist || refusal.Host == netpolicy.InvalidHost {
			return err
		}
		return fmt.Errorf("%w. To ask the sandbox's owner for it, run: hangar-agent env request egress %s --why TEXT", err, refusal.Destination())
	}

	link.Lookup.Handle(mux, func(_ context.Context, asked link.Host) ([]uint16, error) {
		p := policy()
		if ports := p.Ports(asked.Host); len(ports) > 0 {
			return ports, nil
		}
		return nil, unlisted(p, netpolicy.NewRefusal(asked.Host, 0, p.Decide(asked.Host, 443).Reason))
	})

	link.Egress.HandleStream(mux, func(ctx context.Context, to link.Destination, accept func(link.None) *link.Stream) error {
		p := policy()
		decision := p.Decide(to.Host, to.Port)
		if !decision.Allowed {
			return unlisted(p, netpolicy.NewRefusal(to.Host, to.Port, decision.Reason))
		}
		host, err := spec.ParseHost(to.Host)
		if err != nil {
			return err
		}
		route := route{host: host, port: to.Port, reach: decision.Reach(), inspected: decision.Rule != nil}
		if decision.Rule != nil && decision.Rule.Rule.Target.IsValid() {
			target := decision.Rule.Rule.Target
			route.host, route.port, route.direct = target.Addr().String(), target.Port(), true
		}
		conn, err := g.connect(ctx, route)
		if reason, ok := errors.AsType[forbidden](err); ok {
			return refuse(netpolicy.NewRefusal(host, to.Port, string(reason)))
		} else if err != nil {
			return fmt.Errorf("hangar allows %s but could not connect to it: %w", netpolicy.HostPort(host, to.Port), err)
		}

		var outside link.Duplex = conn
		if route.inspected {
			outside = inspect(conn, decision.Rule.Rule, host, to.Port, refuse)
		}
		// ctx ends when the sandbox hangs up, which may be before its last bytes have passed.
		defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(linger)) })()
		link.Splice(context.WithoutCancel(ctx), accept(link.None{}), outside)
		return nil
	})
}

// DialPublic dials a public address only, for what the server fetches at the
// word of a member or a repo. It goes through the server's proxy by itself, so a
// transport that uses it sets none. A refusal has the kind [fault.Blocked].
func (g *Gate) DialPublic(ctx context.Context, network, address string) (net.Conn, error) {
	name, portText, err := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || network != "tcp" {
		return nil, fault.Invalid.Errorf("cannot dial %q over %q: only a TCP host and port will do", address, network)
	}
	host, err := spec.ParseHost(name)
	if err != nil {
		return nil, err
	}
	conn, err := g.connect(ctx, route{host: host, port: uint16(port), reach: netpolicy.Public})
	if err != nil {
		return nil, fetchError(host, err)
	}
	return conn, nil
}

// ResolvePublic returns host's public addresses, for a program that dials by
// itself and that the caller holds to those. No address and no error means that
// the name goes to the server's HTTPS proxy, and must not be dialled directly.
// A refusal has the kind [fault.Blocked].
func (g *Gate) ResolvePublic(ctx context.Context, name string) ([]netip.Addr, error) {
	host, err := spec.ParseHost(name)
	if err != nil {
		return nil, err
	}
	r := route{host: host, port: 443, reach: netpolicy.Public}
	if _, err := netip.ParseAddr(host); err != nil {
		if proxy, _, err := g.proxyFor(r); proxy != nil || err != nil {
			return nil, err
		}
	}
	addresses, err := g.resolve(ctx, r)
	if err != nil {
		return nil, fetchError(host, err)
	}
	return addresses, nil
}

func fetchError(host string, err error) error {
	if _, ok := errors.AsType[forbidden](err); ok {
		return fault.Blocked.Errorf("refused to fetch from %s: %w", host, err).Hint("Use a public host, or ask an admin.")
	}
	return fmt.Errorf("connect to %s: %w", host, err)
}
