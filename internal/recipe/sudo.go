package recipe

import (
	"fmt"

	"github.com/hangar/hangar/internal/link"
)

// sudoers keeps the caller's variables, which hold the PATH and the way to the network.
// The user has no password, and so nothing for PAM to check.
var sudoers = fmt.Sprintf(`Defaults:%s !env_reset, !secure_path, always_set_home, !pam_acct_mgmt, !pam_session
%[1]s ALL=(ALL:ALL) NOPASSWD: ALL
`, link.User)

// installSudo comes before a person's own steps, so that a change to those does not run it again.
func installSudo() Step {
	return Step{Name: "sudo", Root: true, Vars: []string{"DEBIAN_FRONTEND=noninteractive"}, Script: lines(
		"if command -v sudo >/dev/null; then :",
		"elif command -v apt-get >/dev/null; then",
		"  apt-get update --error-on=any",
		"  apt-get install --yes --no-install-recommends sudo",
		"  apt-get clean",
		"  rm -rf /var/lib/apt/lists/*",
		"elif command -v apk >/dev/null; then apk add --no-cache sudo",
		"else echo 'The base has no sudo, and neither apt-get nor apk to fetch it. Choose one that has.' >&2; exit 1",
		"fi",
	)}
}

// allowSudo runs nothing, and so also suits an image that is used as it is.
func allowSudo() Step {
	return Step{Name: "sudoers", Files: []File{{Path: "/etc/sudoers.d/hangar", Mode: 0o440, Content: []byte(sudoers)}}}
}
