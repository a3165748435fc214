//go:build linux

package env

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/link"
)

// runAlone runs a command in a sandbox whose relay has no link, and so drops each connection.
func runAlone(t *testing.T, input string, args ...string) (status int, output string) {
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer gateway.Close()
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for name, content := range map[string]string{
		"status.json": `{"sandbox": "shop", "secrets": ["TOKEN"], "processes": [{"name": "web", "ready": true}]}`,
		"node":        "#!/bin/sh\necho private words v22.1.0",
		"ruby":        "#!/bin/sh\necho 3.1.0; exit 1",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	status = Command{
		Gateway: gateway.URL, StatusFile: filepath.Join(dir, "status.json"), Stdin: strings.NewReader(input), Stdout: &out, Stderr: &out,
		Units: func() ([]link.UnitStatus, error) {
			return []link.UnitStatus{{Name: "web", Kind: link.Terminal, Reason: "has crashed"}}, nil
		},
	}.Run(t.Context(), args)
	return status, strings.Join(strings.Fields(out.String()), " ")
}

func TestWithNoServer(t *testing.T) {
	mcpInput := "\n{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\nnonsense\n" +
		strings.Repeat("x", 3*link.MaxMCPMessage) + "\n" + `{"jsonrpc":"2.0","id":"last","method":"ping"}`
	for _, c := range []struct {
		args   string
		status int
		words  []string
	}{
		{"doctor", 0, []string{"does not answer", "Sandbox shop", "Secrets TOKEN", "web terminal not ready: has crashed", "node 22.1.0 ruby unknown"}},
		{"doctor --json", 0, []string{`"server_away": true`}},
		{"doctor --host a.test", 1, []string{"does not answer", "Try again later"}},
		{"request secret KEY --why tests", 1, []string{"does not answer"}},
		{"request secret KEY --why two words", 2, []string{"in quotes"}},
		{"request secret KEY --why x --state approved", 2, []string{"-state"}},
		{"approve 1", 2, []string{"no command"}},
		{"request --help", 0, []string{"Usage"}},
		{"mcp", 0, []string{"-32700", "over 256 KiB", `Try again later."},"id":"last"`}},
	} {
		status, output := runAlone(t, mcpInput, strings.Fields(c.args)...)
		for _, words := range c.words {
			if status != c.status || !strings.Contains(output, words) {
				t.Errorf("%s: want status %d and %q, got %d and %s", c.args, c.status, words, status, output)
			}
		}
		if answers := strings.Count(output, "jsonrpc"); c.args == "mcp" && answers != 3 {
			t.Errorf("%d answers, want 3: %s", answers, output)
		}
	}
}
