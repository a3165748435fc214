package site

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

type clientKey struct{}

// Client returns the address that the request in ctx came from. It is empty for one from the server's own user.
func Client(ctx context.Context) string {
	address, _ := ctx.Value(clientKey{}).(string)
	return address
}

// Network is [Client], but an IPv6 address stands for its /64, since one machine can have all of that. Limits go by it.
func Network(ctx context.Context) string {
	if address, err := netip.ParseAddr(Client(ctx)); err == nil {
		return networkOf(address)
	}
	return ""
}

func networkOf(address netip.Addr) string {
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// client is the nearest hop that is no trusted proxy. Those before it could say anything.
func (s *Site) client(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	client, trusted := peer.Addr().Unmap(), overSocket(r)
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		before, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !trusted && !within(s.TrustedProxies, client) {
			break
		}
		client, trusted = before.Unmap().WithZone(""), false
	}
	if !client.IsValid() {
		return ""
	}
	return client.String()
}

// OnBehalf is a transport to the server's own socket, by which a door calls the API for its [Client].
type OnBehalf struct{ Socket http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t OnBehalf) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Forwarded-For", Client(r.Context()))
	return t.Socket.RoundTrip(r)
}
