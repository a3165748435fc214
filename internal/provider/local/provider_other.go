//go:build !linux

package local

import (
	"context"
	"net"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/provider"
)

var needsLinux = provider.Finding{
	Blocker: true,
	Message: "the local provider needs Linux",
	Remedy:  "Set HANGAR_URL to a hangar server that runs on Linux.",
}

// Provider can run nothing on this system, and says so.
type Provider struct{}

// New returns a provider that is always blocked.
func New(Options) (*Provider, error) { return &Provider{}, nil }

// Check reports the one blocker.
func (*Provider) Check(context.Context) []provider.Finding { return []provider.Finding{needsLinux} }

// Create fails with the blocker.
func (*Provider) Create(context.Context, provider.Spec) error {
	return fault.Blocked.Errorf("%s", needsLinux.Message).Hint("%s", needsLinux.Remedy)
}

// Connect finds no sandbox.
func (*Provider) Connect(context.Context, string) (net.Conn, error) { return nil, provider.ErrGone }

// List is empty.
func (*Provider) List(context.Context) ([]provider.Instance, error) { return nil, nil }

// Destroy has nothing to remove.
func (*Provider) Destroy(context.Context, string) error { return nil }
