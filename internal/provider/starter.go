package provider

import "context"

// SlowStarter is a provider whose instance may still wait minutes for a machine or an image when Create has returned.
type SlowStarter interface {
	// AwaitStart returns once the instance runs, and reports to ctx what it waits for. Connect also waits, but
	// a caller with little patience for a link asks this first. It gives up by itself, with the reason.
	AwaitStart(ctx context.Context, id string) error
}
