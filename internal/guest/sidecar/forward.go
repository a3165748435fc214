//go:build linux

package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/link"
)

const (
	maxForwarded = 4096 // connections to one listener
	dialTimeout  = 30 * time.Second
)

// forward makes ports at ip answer on loopback, until the listeners are closed.
// It goes on past a port that it cannot have, and names those in its error.
func forward(ip netip.Addr, ports []uint16) (listeners []net.Listener, failure error) {
	for _, port := range slices.Compact(slices.Sorted(slices.Values(ports))) {
		for _, from := range []netip.Addr{loopback.IPv4, netip.IPv6Loopback()} {
			listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, port)))
			if err != nil {
				if from.Is4() { // a sandbox may well have no IPv6
					failure = errors.Join(failure, fmt.Errorf("port %d answers at the service's name, but not at localhost: %w", port, err))
				}
				break
			}
			listeners = append(listeners, listener)
			go loopback.Serve(listener, maxForwarded, func(conn net.Conn) { pass(conn.(*net.TCPConn), ip, port) })
		}
	}
	return listeners, failure
}

func pass(client *net.TCPConn, ip netip.Addr, port uint16) {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	server, err := loopback.DialAt(ctx, ip, port)
	if err != nil {
		_ = client.SetLinger(0) // a reset, so that it does not pass for an empty answer
		return
	}
	link.Splice(context.Background(), client, server)
}
