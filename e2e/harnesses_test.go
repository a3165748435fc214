//go:build e2e

package e2e

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/creack/pty"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/standin/scripted"
)

//go:embed testdata/mcp.sh
var mcpServer string

//go:embed testdata/mcp.js
var mcpOverHTTP string

// withRealHarness returns a user in a repo that names an MCP server of its own for every
// harness. The sandbox "app" has no egress, and an environment with more lines.
func withRealHarness(t *testing.T, name, key, lines string) (*user, *scripted.Model) {
	u, model := withModel(t)
	u.withPacks(name).storeCred("key", key, "--kind", "api_key", "--harness", name)
	u.storeCred("sentry", sentryToken)
	u.write("tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies the shelves\n---\nTidy up.\n")
	script, _ := json.Marshal(mcpServer)
	u.define("real", fmt.Sprintf(`base: host
default_harness: %s
egress: {mode: none}
model_gateway: record
skills: [tidy]
agent_config: {instructions: Sign each note with a heron., files: {mcp.sh: %s}}
secrets: {SENTRY: sentry}
mcp:
  ruler: {command: bash, args: ["${HOME}/mcp.sh", ruler], env: {TOKEN: "${SENTRY}"}}
  web: {url: "http://localhost:7000/mcp", headers: {Authorization: "Bearer ${SENTRY}"}}
%s`, name, script, lines))

	u = u.repo("app", "terminals: [{name: web, command: node mcp.js, port: 7000}]\nverify: test -s note")
	u.write("mcp.js", mcpOverHTTP)
	const own = `{"mcpServers": {"repo": {"command": "bash", "args": ["/home/agent/mcp.sh", "repo"]}}}`
	u.write(".mcp.json", own)
	u.write(".pi/mcp.json", own)
	u.write(".codex/config.toml", "[mcp_servers.repo]\ncommand = 'bash'\nargs = ['/home/agent/mcp.sh', 'repo']\n[mcp_servers.far]\nurl = 'https://mcp.test/'\n")
	u.commit("", "")
	u.up("--env", "real")
	return u, model
}

// secretless finds the scripted model's keys in no process or file of a sandbox. /usr and packs are read-only.
const secretless = `{ cat /proc/[0-9]*/{environ,cmdline}; find ~ /workspace /tmp /etc -type f -exec cat {} +; } 2>/dev/null |
	grep -ac -e 'sk-ant-made-u[p]' -e 'sk-proj-made-u[p]' || true`

func TestE2ERealHarnessesWorkWithNoEgressAndNoKey(t *testing.T) {
	for _, c := range []struct{ title, name, key string }{
		{"claude-code", "claude-code", scripted.AnthropicKey},
		{"codex", "codex", scripted.OpenAIKey},
		{"pi on Anthropic", "pi", scripted.AnthropicKey},
		{"pi on OpenAI", "pi", scripted.OpenAIKey},
	} {
		t.Run(c.title, func(t *testing.T) {
			u, model := withRealHarness(t, c.name, c.key, "")
			first := u.turn("app", "Write a note. RUN<<echo one > note; echo $SENTRY>> CALL<<mcp__ruler__measure>> CALL<<mcp__web__measure>> SAY<<The note is written.>>")
			equal(t, first.Failure+first.Answer, "The note is written.")
			contains(t, first.texts, "echo one > note", "***", fmt.Sprintf("the token has %d bytes", len(sentryToken)), fmt.Sprintf("has %d bytes", len("Bearer "+sentryToken)))
			equal(t, fmt.Sprint(first.UntrustedMCP), "[web]")
			contains(t, model.Requests()[len(model.Requests())-1].Body,
				"Sign each note with a heron.", "test -s note", "node mcp.js", "Tidies the shelves", "Use in a hangar sandbox", "the token has")
			equal(t, u.inside("app", "cd; echo started-*"), "started-ruler started-web")
			equal(t, model.Saw("hangar-env") || model.Saw("hangar_env"), true)

			// The conversation outlives the sandbox's processes. The key is looked for while a harness runs.
			u.reboot()
			second := u.turn("app", "Add to it. RUN<<echo two >> note; echo keys=$("+secretless+")>> SAY<<It is longer.>>")
			equal(t, fmt.Sprint(second.Failure, second.Resumed, " ", second.Conversation), "true "+first.Conversation)
			contains(t, second.texts, "keys=0")
			contains(t, model.Requests()[len(model.Requests())-1].Body, "Write a note.", "The note is written.")
			u.run("sb", "pull", "app")
			equal(t, u.sh("git show hangar/app:note"), "one\ntwo")

			total := first.Usage.Plus(second.Usage)
			if total.CostUSD <= 0 || first.Model == "" {
				t.Errorf("the model %q cost %v", first.Model, total.CostUSD)
			}
			total.CostUSD = 0
			equal(t, total, model.Usage())
			contains(t, u.run("tape", "show", first.ID), "Write a note.", "echo one > note", "the token has", "The note is written.")
			u.run("tape", "verify", first.ID)

			// Its interface shows the conversation, with no question in the way.
			attach := u.with("TERM=xterm-256color").hangar("sb", "attach", "app")
			terminal, err := pty.StartWithSize(attach, &pty.Winsize{Rows: 50, Cols: 120})
			u.must(err)
			u.await(terminal, "longer.")
			u.run("sb", "cancel", "app")
			_, _ = io.Copy(io.Discard, terminal) // until it hangs up
			_, _ = attach.Wait(), terminal.Close()

			failed := u.turn("app", "FAIL<<400>>")
			equal(t, failed.State, client.RunFailed)
			contains(t, failed.Failure, "the script says to fail")

			u.run("sb", "pause", "app")
			u.notInDataFolder(c.key)
		})
	}
}

func TestE2EARepoHasItsMCPServersOnlyIfTheEnvironmentAllows(t *testing.T) {
	for name, key := range map[string]string{"claude-code": scripted.AnthropicKey, "codex": scripted.OpenAIKey, "pi": scripted.AnthropicKey} {
		t.Run(name, func(t *testing.T) {
			u, _ := withRealHarness(t, name, key, "repo_mcp: true")
			equal(t, u.turn("app", "RUN<<until test -e ~/started-repo; do sleep 0.1; done>>").Failure, "")
			contains(t, u.inside("app", "cd; echo started-*"), "started-repo")
		})
	}
}
