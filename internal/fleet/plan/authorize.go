package plan

import (
	"strings"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// authorize is the one place that decides what a caller may have. A repo's file
// needs no check: its parser refuses every field that grants something.
func authorize(request Request, environment *spec.Environment) error {
	var asked string
	switch {
	case request.Admin:
		return nil
	case request.EnvironmentFile != nil && len(environment.AdminFields()) > 0:
		asked = "set " + strings.Join(environment.AdminFields(), ", ") + " in an environment"
	case len(request.Allow) > 0:
		asked = "add egress rules"
	case request.Provider != "":
		asked = "choose the provider"
	case environment.Root() == spec.HostBase:
		asked = "use the server's own programs as a base"
	default:
		return nil
	}
	return fault.Blocked.Errorf("only an admin may %s", asked).
		Hint("Use one of the server's environments as it is, or ask an admin for another.")
}
