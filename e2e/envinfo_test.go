package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hangar/hangar/internal/link"
)

// hidden has capitals, which a host's name would lose.
const hidden = "Hidden-7F3a9c41D2e8-Value"

// withToken returns the arguments that give a sandbox the secret TOKEN.
func (u *user) withToken() []string {
	u.storeCred("token", hidden)
	return args("--env", u.in(u.home).write("secretive.yaml", "name: secretive\nbase: host\nsecrets: {TOKEN: token}\n"))
}

// env is the arguments that run `hangar-agent env` in a sandbox.
func env(sandbox string, rest ...string) []string {
	return append(args("sb", "exec", sandbox, "--", "hangar-agent", "env"), rest...)
}

func (u *user) statusFile(sandbox string) (status link.EnvStatus) {
	u.t.Helper()
	u.must(json.Unmarshal([]byte(u.inside(sandbox, "cat ~/"+link.EnvStatusFile)), &status))
	return status
}

func lacksHidden(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(strings.ToLower(text), strings.ToLower(hidden[:10])) {
		t.Errorf("the secret, or its start, is in:\n%s", text)
	}
}

func TestASandboxKnowsNamesAndHealthButNoValue(t *testing.T) {
	u := newUser(t).repo("app", "verify: make check\nterminals:\n  - {name: idle, command: sleep 1000}")
	u.up(u.withToken()...)
	status := u.statusFile("app")
	equal(t, fmt.Sprint(status.Environment, " ", status.Branch, " ", status.Verify, status.Secrets, status.Processes), "secretive main make check[TOKEN] [{idle terminal 0 true }]")

	u.run("sb", "allow", "app", "db.test:5432=127.0.0.1:1")
	equal(t, fmt.Sprint(u.statusFile("app").Egress.Rules["admin"]), "[db.test:5432]")
	equal(t, u.run(env("app", "doctor", "--host", "DB.test:5432")...), "db.test:5432: allowed by db.test:5432 (admin)")
	refused := u.fails(3, env("app", "doctor", "--host", "unlisted.test"))
	contains(t, refused.stdout, "no rule allows it", "hangar-agent env request egress unlisted.test --why")
	u.fails(2, env("app", "doctor", "--host", ""), "not one host")

	u.inside("app", "hangar-agent svc stop idle; getent hosts unlisted.test || true")
	doctor := u.run(env("app", "doctor")...)
	contains(t, doctor, "TOKEN", "make check", "not ready", "api.github.com", "unlisted.test: no rule allows it")
	lacksHidden(t, doctor+u.inside("app", "cat ~/"+link.EnvStatusFile))
}

func TestTheMCPServerOutlivesHangarsOwn(t *testing.T) {
	u := newUser(t)
	u.run(append(args("sb", "create", "--wait"), u.withToken()[1])...)
	connect := func(version string) *mcp.ClientSession {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
			&mcp.CommandTransport{Command: u.hangar(env("secretive", "mcp")...)}, &mcp.ClientSessionOptions{ProtocolVersion: version})
		u.must(err)
		t.Cleanup(func() { _ = session.Close() })
		return session
	}
	for _, version := range []string{"", "2025-06-18"} {
		session := connect(version)
		call := func(tool string, arguments map[string]any, wantError bool) string {
			t.Helper()
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
			u.must(err)
			equal(t, result.IsError, wantError)
			text := result.Content[0].(*mcp.TextContent).Text
			lacksHidden(t, text)
			return text
		}
		equal(t, session.InitializeResult().ServerInfo.Name, "hangar-env")
		tools, err := session.ListTools(t.Context(), nil)
		u.must(err)
		equal(t, len(tools.Tools), 4)
		contains(t, call("status", map[string]any{"tool_versions": true}, false), `"secrets":["TOKEN"]`, `"git":"2.`)
		contains(t, call("check_host", map[string]any{"host": "github.com"}, false), `"allowed":true`)
		contains(t, call("request", map[string]any{"kind": "egress", "target": "a.test", "why": "with " + hidden}, false), `"why":"with ***"`)
		contains(t, call("request", map[string]any{"kind": "egress", "target": "b.test", "why": "x", "state": "approved"}, true), "state")
		contains(t, call("request", map[string]any{"kind": "egress", "target": "*.test", "why": "x"}, true), "one host")
		equal(t, strings.Count(call("list_requests", nil, false), `"pending"`), 1)
	}

	// The relay is one of the sandbox's own processes, as a harness's is.
	u.inside("secretive", `mkfifo /tmp/in; hangar-agent svc add relay -- 'hangar-agent env mcp <> /tmp/in'`)
	ask := func(id int) {
		u.inside("secretive", fmt.Sprintf(`echo '{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"list_requests"}}' > /tmp/in`, id))
		u.eventually("it answers", func() bool {
			return strings.Contains(u.inside("secretive", "hangar-agent svc logs relay"), fmt.Sprintf(`"id":%d,"result"`, id))
		})
	}
	ask(1)
	u.kill()
	ask(2)
	equal(t, strings.Contains(u.inside("secretive", "hangar-agent svc logs relay"), "[hangar]"), false)
}

func TestWhatHangarKeepsOfASandboxsTextIsMasked(t *testing.T) {
	u := newUser(t).repo("app", `start: |
  echo "whole $TOKEN"
  printf "split ${TOKEN:0:12}"; sleep 0.3; echo "${TOKEN:12}"
  printf '%388s%s\n' cut "${TOKEN:0:3}"$'\e[1m'"${TOKEN:3}"
  getent hosts "$TOKEN.test" || true
  printf "last ${TOKEN:0:3}"
  test -e /tmp/mended
terminals:
  - name: web
    command: echo "web $TOKEN"; sleep 1000
    ready: printf '%s%185s' "$TOKEN" x; test ! -e /tmp/broken`)
	failed := u.fails(1, append(args("up"), u.withToken()...), "whole ***", "split ***", "cut***", "last Hid", "***.test")
	lacksHidden(t, failed.String()+u.run("sb", "get", "app", "--json")+u.run(env("app", "doctor")...))
	equal(t, u.inside("app", `echo "$TOKEN"`), hidden)

	u.inside("app", "touch /tmp/mended")
	u.run("sb", "retry", "app")
	u.inside("app", "touch /tmp/broken; hangar-agent svc restart web")
	u.eventually("the check has failed", func() bool { return strings.Contains(u.inside("app", "hangar-agent svc status"), `"***  `) })
	contains(t, u.inside("app", "hangar-agent svc logs web"), "web ***")
	lacksHidden(t, u.inside("app", "cat ~/.hangar/svc/logs/* ~/"+link.EnvStatusFile))
	equal(t, u.sh(fmt.Sprintf("grep -lia %s %s/server.log %[2]s/hangar.db* || true", hidden[:10], u.data)), "")
}
