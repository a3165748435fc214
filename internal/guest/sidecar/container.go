//go:build linux

// Package sidecar is the sandbox's end of a service's container. The first process
// there answers [link.Exec] on a link of its own, and so runs the service's program.
package sidecar

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hangar/hangar/internal/guest/loopback"
	"github.com/hangar/hangar/internal/link"
)

// Key serves both ends of the link. It is no secret, and need not be: only the
// sandbox reaches the container, and the repo chose what runs there anyway.
var Key = sync.OnceValue(func() ssh.Signer {
	key, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))) // the type is one it knows
	return key
})

// Address is where a container's first process listens: @NAME if it shares the
// sandbox's loopback, and otherwise IP:PORT.
type Address string

// Set checks and takes text, as a flag's value.
func (a *Address) Set(text string) error {
	if _, err := netip.ParseAddrPort(text); err != nil && (len(text) < 2 || text[0] != '@') {
		return errors.New("an address is @NAME or IP:PORT")
	}
	*a = Address(text)
	return nil
}

// Shared reports whether the container has the sandbox's loopback.
func (a Address) Shared() bool { return strings.HasPrefix(string(a), "@") }

// Network is what package net calls this kind of address.
func (a Address) Network() string {
	if a.Shared() {
		return "unix"
	}
	return "tcp"
}

// IP is where the service's ports are.
func (a Address) IP() netip.Addr {
	if own, err := netip.ParseAddrPort(string(a)); err == nil {
		return own.Addr()
	}
	return loopback.IPv4
}

// Container is one service's.
type Container struct {
	Address Address
	// Unpack is the command there that takes the service's files, as a tar stream.
	Unpack link.Args
}

// Containers are a sandbox's, by the name of their service.
type Containers map[string]Container

// Set adds NAME=ADDRESS, as a flag's value.
func (c Containers) Set(text string) error {
	name, address, _ := strings.Cut(text, "=")
	container := Container{Unpack: link.Args{link.AgentPath, "tar", "-x", link.ServiceFiles}}
	if err := container.Address.Set(address); err != nil {
		return err
	}
	c[name] = container
	return nil
}

// connect tries until ctx ends, since the container may start after the sandbox.
func (c Container) connect(ctx context.Context) (*link.Conn, error) {
	dialer := net.Dialer{Timeout: time.Second}
	var failure error
	for began := time.Now(); ; {
		raw, err := dialer.DialContext(ctx, c.Address.Network(), string(c.Address))
		if err == nil {
			var conn *link.Conn
			if conn, err = link.Connect(ctx, raw, Key(), nil); err == nil {
				return conn, nil
			}
		}
		if failure == nil || ctx.Err() == nil {
			failure = err
		}
		select {
		case <-time.After(min(time.Millisecond+time.Since(began)/16, 250*time.Millisecond)):
		case <-ctx.Done():
			return nil, fmt.Errorf("its container did not answer in %v (%w)", time.Since(began).Round(time.Second), failure)
		}
	}
}
