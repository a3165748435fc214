package provider

import "context"

// Examiner is a provider that may suit one environment and not another.
type Examiner interface {
	// Examine says what would stop or weaken an instance with these needs, beyond what
	// Check says. It is asked only if Check found no blocker, and leaves nothing behind.
	Examine(ctx context.Context, needs Needs) []Finding
}

// Needs is the part of a [Spec] that an environment decides.
type Needs struct {
	Template     string
	OwnNetwork   bool
	RuntimeClass string
	Sudo, Heavy  bool
	Resources    Resources
}
