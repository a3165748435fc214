package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/fleet/setup"
)

// notFound matches how sh, bash and env say that a program is missing.
var notFound = regexp.MustCompile(`(?m)([\w.+-]+): (?:command )?not found$|env: \W*([\w.+-]+)\W*: No such file`)

// needsRoot matches what sudo, a shell that lacks it, and apt say.
var needsRoot = regexp.MustCompile(`\bsudo: |are you root\?|/var/lib/apt/lists/\S+ .*Permission denied`)

// ownName stands for the sandbox's name in a stored hint, which a fork inherits.
const ownName = "{sandbox}"

// explain turns a step's error, if any, into what its owner should read.
func (m *Manager) explain(r record, step string, err error) *client.SetupFailure {
	if err == nil {
		return nil
	}
	failure := &client.SetupFailure{Step: step, Message: r.mask(err.Error())}
	hints := []string{fault.HintOf(err)}
	if unit, ok := errors.AsType[*setup.Failure](err); ok {
		failure.Output = unit.Output
		hints = append(hints, m.likelyCause(r, unit.Reason+"\n"+unit.Output),
			fmt.Sprintf("Read the whole log with `hangar sb exec %s -- hangar-agent svc logs %s`.", ownName, unit.Unit))
	}
	hints = append(hints, fmt.Sprintf("Once the cause is mended, go on with `hangar sb retry %s`. A change to the repo's file or the environment needs a new sandbox.", ownName))
	failure.Hint = strings.Join(slices.DeleteFunc(hints, func(hint string) bool { return hint == "" }), "\n")
	return failure
}

// likelyCause names what hangar knows and a script's own output can't.
func (m *Manager) likelyCause(r record, output string) string {
	if strings.Contains(strings.ToLower(output), "no space left on device") {
		if r.Plan.Resources.DiskBytes() > 0 {
			return "The disk is full, or the sandbox has reached its environment's resources.disk_gb."
		}
		return fault.DiskFullHint
	}
	switch {
	case !needsRoot.MatchString(output):
	case r.Plan.OnHost:
		return "Nothing on the host environment can become root, so sudo and apt can't work there. Choose an image with --env: it takes packages under tools.apt, root's steps in tools.script, and `sudo: true`."
	case !r.Plan.Sudo:
		return "Nothing in this sandbox can become root, so sudo and apt can't work there. List packages under tools.apt, put root's steps in the environment's tools.script, or have an admin give the environment `sudo: true`."
	case strings.Contains(output, "sudo: command not found") || strings.Contains(output, "sudo: not found"):
		return "The environment's image is used as it is, and has no sudo. With `base` in place of `image`, hangar installs it."
	case strings.Contains(output, "effective uid is not 0"):
		return "The runtime ignores setuid programs. Give gVisor the flag --allow-suid, in Docker's daemon.json."
	}
	if match := notFound.FindStringSubmatch(output); match != nil && r.Plan.OnHost {
		tool := cmp.Or(match[1], match[2])
		if path := m.Images.OutsideUsr(tool); path != "" {
			return fmt.Sprintf("%s is at %s, and the host environment shows only /usr. Install it under /usr, or choose an image with --env.", tool, path)
		}
	}
	return ""
}
