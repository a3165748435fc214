package local

import (
	"fmt"
	"path/filepath"
	"strings"
)

// apparmorRemedy is a shell command that lets these two programs, and no
// others, make user namespaces. The server makes one and runsc more within it.
func apparmorRemedy(server, runsc string) string {
	return "Install this profile, which allows them for hangar alone, and restart the server:\n\n" +
		"sudo tee /etc/apparmor.d/hangar >/dev/null <<'EOF'\n" + apparmorProfile(server, runsc) + "EOF\n" +
		"sudo apparmor_parser --replace /etc/apparmor.d/hangar\nhangar down"
}

func apparmorProfile(server, runsc string) string {
	const profile = "profile %s \"%s\" flags=(unconfined) {\n  userns,\n}\n"
	return "abi <abi/4.0>,\n" +
		fmt.Sprintf(profile, "hangar-server", apparmorPath(server)) +
		fmt.Sprintf(profile, "hangar-runsc", apparmorPath(runsc))
}

// apparmorPath returns a pattern that matches one program and nothing else.
func apparmorPath(program string) string {
	if resolved, err := filepath.EvalSymlinks(program); err == nil {
		program = resolved
	}
	var pattern strings.Builder
	for _, b := range []byte(program) {
		if b < ' ' || strings.IndexByte(`"\*?[]{}^@,`, b) >= 0 {
			fmt.Fprintf(&pattern, `\x%02x`, b)
		} else {
			pattern.WriteByte(b)
		}
	}
	return pattern.String()
}
