package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/hangar/hangar/internal/netpolicy"
)

const (
	connectTimeout = 30 * time.Second
	// headStart is how long one of a host's addresses has before the next is tried too.
	headStart = 300 * time.Millisecond
)

// route is a connection that a policy has allowed.
type route struct {
	host      string // from spec.ParseHost
	port      uint16
	reach     netpolicy.Reach
	direct    bool // never through the proxy
	inspected bool // its HTTP requests are read, so they can be put in a proxy's form
}

// upstream is a connection to a host outside.
type upstream struct {
	net.Conn
	// from is what to read: the connection, after anything that was read ahead.
	from io.Reader
	// proxy is set if this is no tunnel but a proxy that expects HTTP requests.
	proxy *url.URL
}

func (u *upstream) Read(p []byte) (int, error) { return u.from.Read(p) }

func (u *upstream) CloseWrite() error {
	if conn, ok := u.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

// connect's errors are fit for a sandbox: they hold no address of the server's network.
func (g *Gate) connect(ctx context.Context, r route) (*upstream, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	proxy, forwards, err := g.proxyFor(r)
	if err != nil {
		return nil, err
	}
	if proxy != nil {
		if address, err := netip.ParseAddr(r.host); err == nil {
			if err := g.admit(address, r); err != nil {
				return nil, err
			}
		}
		return g.throughProxy(ctx, proxy, forwards, r)
	}
	addresses, err := g.resolve(ctx, r)
	if err != nil {
		return nil, err
	}
	conn, err := g.dialFirst(ctx, addresses, r.port)
	if err != nil {
		return nil, plain(err)
	}
	return &upstream{Conn: conn, from: conn}, nil
}

// resolve returns those of the host's addresses that the route may reach.
func (g *Gate) resolve(ctx context.Context, r route) ([]netip.Addr, error) {
	address, err := netip.ParseAddr(r.host)
	found := []netip.Addr{address}
	if err != nil {
		if found, err = g.options.Resolver.LookupNetIP(ctx, "ip", r.host); err != nil {
			return nil, plain(err)
		}
	}
	var admitted []netip.Addr
	reason := errNoSuchHost
	for _, address := range found {
		address = address.Unmap()
		if err := g.admit(address, r); err != nil {
			reason = err
			continue
		}
		admitted = append(admitted, address)
	}
	if admitted == nil {
		return nil, reason
	}
	return admitted, nil
}

func (g *Gate) admit(address netip.Addr, r route) error {
	switch needed := netpolicy.ReachOf(address); {
	case needed == netpolicy.Local && r.reach < netpolicy.Local:
		return forbidden(fmt.Sprintf("it leads to %s, which takes an admin's rule that has the address and port", needed))
	case needed > r.reach:
		return forbidden(fmt.Sprintf("it leads to %s, which takes an admin's rule that has the exact host", needed))
	case slices.ContainsFunc(g.options.Listeners(), func(own netip.AddrPort) bool { return answers(own, address, r.port) }):
		return forbidden("it leads to hangar itself")
	}
	return nil
}

// answers says whether dialling address and port could reach the listener.
func answers(listener netip.AddrPort, address netip.Addr, port uint16) bool {
	bound := listener.Addr().Unmap().WithZone("")
	address = address.WithZone("")
	switch {
	case listener.Port() != port:
		return false
	case address == bound || address.IsUnspecified():
		return true
	case bound.IsValid() && !bound.IsUnspecified():
		return false
	}
	own, err := net.InterfaceAddrs()
	return err != nil || address.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr() == address
	})
}

// dialFirst returns the first address to answer, as [net.Dialer] would for a
// name. It cannot be given the name, since DNS might answer differently twice.
func (g *Gate) dialFirst(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connected, failed := make(chan net.Conn), make(chan error, len(addresses))
	dial := func(address netip.Addr) {
		conn, err := g.options.Dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address, port).String())
		if err != nil {
			failed <- err
			return
		}
		select {
		case connected <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
	var first error
	for started, failures := 0, 0; failures < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go dial(addresses[started])
			started++
			next = time.After(headStart)
		}
		select {
		case conn := <-connected:
			return conn, nil
		case err := <-failed:
			if failures++; first == nil {
				first = err
			}
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, first
}

var errNoSuchHost = errors.New("no such host")

// plain keeps a network error's cause and drops the addresses in its text.
func plain(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return errNoSuchHost
		}
		return errors.New("the server's DNS did not answer")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fmt.Errorf("no answer within %s", connectTimeout)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
