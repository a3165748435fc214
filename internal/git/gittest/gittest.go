// Package gittest makes real repositories for tests, and serves them on loopback.
package gittest

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// env shuts out the machine's git settings.
var env = []string{
	"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
	"GIT_AUTHOR_NAME=Fixture", "GIT_AUTHOR_EMAIL=fixture@example.test",
	"GIT_COMMITTER_NAME=Fixture", "GIT_COMMITTER_EMAIL=fixture@example.test",
	"GIT_CONFIG_COUNT=2",
	"GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
	"GIT_CONFIG_KEY_1=init.defaultBranch", "GIT_CONFIG_VALUE_1=trunk",
}

// Prelude defines `commit FILE [TEXT]`, which writes a file and commits it.
const Prelude = `commit() { mkdir -p "$(dirname "$1")"; echo "${2:-$1}" > "$1"; git add -- "$1"; git commit -qm "$1"; }
`

// Sh runs a script in dir, after [Prelude], and returns its output. It stops at
// the first failure. A new repository's branch is trunk.
func Sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", Prelude+script)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Init makes the repository parent/name, runs a script in it and returns its path.
func Init(t testing.TB, parent, name, script string) string {
	t.Helper()
	dir := filepath.Join(parent, name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	Sh(t, dir, "git init -q\n"+script)
	return dir
}

// Handler serves the repositories below root by git's smart HTTP protocol.
func Handler(t testing.TB, root string) http.Handler {
	t.Helper()
	return backend(t, root)
}

func backend(t testing.TB, root string, variables ...string) http.Handler {
	t.Helper()
	return &cgi.Handler{
		Path:   filepath.Join(Sh(t, root, "git --exec-path"), "git-http-backend"),
		Env:    slices.Concat([]string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}, env, variables),
		Stderr: t.Output(),
	}
}
