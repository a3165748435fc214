//go:build linux

package guest

import (
	"context"
	"net"
	"time"
)

// KeepLinked dials a unix socket, and again whenever the link drops, until ctx ends.
func (a *Agent) KeepLinked(ctx context.Context, socket string) {
	const soonest, latest = 2 * time.Millisecond, 250 * time.Millisecond
	var dialer net.Dialer
	for delay := soonest; ctx.Err() == nil; delay = min(delay*3/2, latest) {
		if raw, err := dialer.DialContext(ctx, "unix", socket); err == nil && a.Serve(ctx, raw) == nil {
			delay = soonest
		}
		time.Sleep(delay)
	}
}
