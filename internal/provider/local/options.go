// Package local runs sandboxes on this machine, under gVisor, with or without root.
//
// It drives runsc through its command line and keeps nothing about a sandbox in
// memory: each has a folder, and a lock in that folder that its processes hold
// for as long as they live. So a server that was killed, or a machine that was
// rebooted, needs no recovery of its own.
package local

import (
	"log/slog"

	"github.com/hangar/hangar/internal/provider"
)

// Options configure a Provider.
type Options struct {
	// Dir holds the sandboxes' folders and the cache of roots. It is made on demand.
	Dir string
	// Installation tells this hangar's sandboxes from any other's.
	Installation string
	// Runsc is the path of hangar-runsc or of an upstream runsc, or a name on the PATH.
	Runsc string
	// Hide lists folders that no sandbox may see, even if they are under /usr.
	Hide []string
	// Log may be nil.
	Log *slog.Logger
}

var _ provider.Provider = (*Provider)(nil)

// Capabilities implements [provider.Provider].
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{HostUsr: true, Services: true}
}
