package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/standin/scripted"
)

const sentryToken = "made-up-sentry-7d1f03"

// hostWith returns the file of an environment on host, with more lines.
func (u *user) hostWith(lines string) string {
	return u.write(filepath.Join("..", filepath.Base(u.home)+".yaml"), "name: agents\nbase: host\n"+lines)
}

func TestSecretsArriveAtTheClaimAndAreInNoSnapshot(t *testing.T) {
	u := withEchoes(t, "services: {db: {image: echo}}\nstart: echo $SENTRY > ~/seen")
	environment := u.hostWith("secrets: {SENTRY: sentry}\nwarm_pool: 1")
	u.fails(1, args("up", "--env", environment), "the secret SENTRY is not set", "hangar cred add sentry", "hangar sb retry app")
	u.storeCred("sentry", sentryToken)
	u.run("sb", "retry", "app")
	equal(t, u.inside("app", "echo $SENTRY"), sentryToken)

	u.up("--env", environment, "--name", "first")
	u.warm()
	equal(t, shortcut(u.up("--env", environment, "--name", "second")), "pool services")
	equal(t, u.inside("second", "cat ~/seen"), sentryToken)
	u.warm()
	u.notInDataFolder(sentryToken)
	u.audited("hangar credential.use sentry")
}

func TestARepoCannotChooseAnEnvironmentsSecrets(t *testing.T) {
	u := newUser(t).repo("app", "extends: agents")
	u.storeCred("sentry", sentryToken)
	u.storeCred("key", scripted.AnthropicKey, "--kind", "api_key")
	u.run("env", "push", u.hostWith("secrets: {SENTRY: sentry}\ndefault_harness: claude-code\nmodel_gateway: off"))
	u.fails(1, args("up"), "none of that one's secrets", "--env agents")
	equal(t, u.inside("app", "echo $SENTRY$ANTHROPIC_API_KEY"), "")
}

func TestARepoCannotChooseItsWayToAKey(t *testing.T) {
	u := withPuppet(t, noGateway)
	u.run("env", "push", filepath.Join(u.home, "puppet.yaml"))
	u.commit("", "mkdir .hangar; echo 'extends: puppet' > .hangar/environment.yaml")
	u.up("--name", "unvouched")
	equal(t, u.turn("unvouched", "say x$ANTHROPIC_API_KEY").Answer, "x")

	u.define("keyless", "base: host\ncredentials: []")
	u.run("repo", "set", ".", "--env", "keyless")
	u.up("--name", "limited")
	u.fails(3, args("sb", "agent", "limited", "say hi"), "there is no credential")
}

func TestTheServersDefaultEnvironmentBringsItsSecrets(t *testing.T) {
	u := newUser(t)
	specs := filepath.Dir(u.write("specs/host.yaml", "name: host\nbase: host\nsecrets: {SENTRY: sentry}"))
	u = u.with("HANGAR_ENV_DIRS="+specs).repo("app", "")
	u.storeCred("sentry", sentryToken)
	u.up()
	equal(t, u.inside("app", "echo $SENTRY"), sentryToken)
}

func TestAMemberNeedsAGrantForASecret(t *testing.T) {
	admin := newUser(t, "HANGAR_MEMBER_HOST=true")
	admin.storeCred("sentry", sentryToken, "--team")
	admin.run("env", "push", admin.hostWith("secrets: {SENTRY: sentry}"))
	ann := admin.member("ann")
	ann.fails(1, args("sb", "create", "agents", "--wait", "--name", "box"), "hangar cred grant sentry ann")
	equal(t, ann.inside("box", "echo $SENTRY"), "")
	admin.run("cred", "grant", "sentry", "ann")
	ann.run("sb", "retry", "box")
	equal(t, ann.inside("box", "echo $SENTRY"), sentryToken)
}

func TestAnMCPServersHostIsReachedWithNoOtherEgress(t *testing.T) {
	u := newUser(t)
	// A server at a loopback address is the sandbox's own, and opens no way to the machine's.
	outside := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(outside.Close)
	u.run("sb", "create", "--wait", "--name", "box", u.hostWith(fmt.Sprintf(
		"egress: {mode: none}\nmcp: {far: {url: 'https://mcp.test:8443/v1'}, near: {url: %q}}", outside.URL)))
	contains(t, u.run("sb", "egress", "box", "mcp.test:8443"), "allowed by mcp.test:8443 (mcp)")
	for _, other := range []string{"mcp.test:443", "other.test:8443", strings.TrimPrefix(outside.URL, "http://")} {
		equal(t, u.try("sb", "egress", "box", other).status, 3)
	}
}

func TestTheDefaultHarnessIsSetUpAtTheClaim(t *testing.T) {
	model := scripted.Start()
	t.Cleanup(model.Close)
	u := newUser(t, model.Setting()).repo("app", `
terminals: [{name: web, command: sleep 600}, {name: broken, command: "echo no such table; exit 1", ready: "false", restart: never}]
verify: make check`)
	u.storeCred("claude", scripted.AnthropicKey, "--kind", "api_key", "--harness", "claude-code")
	u.storeCred("codex", scripted.OpenAIKey, "--kind", "api_key", "--harness", "codex")
	u.storeCred("sentry", sentryToken)
	u.fails(1, args("up", "--env", u.hostWith(`
default_harness: claude-code
model: claude-pinned
secrets: {SENTRY: sentry}
agent_config:
  instructions: Keep commits small.
  files: {~/.claude/settings.json: '{"theme": "dark"}', .claude/CLAUDE.md: From a file., notes/a: hello}
mcp:
  sentry: {url: "https://mcp.test/", headers: {Authorization: "Bearer ${SENTRY}"}}
  lacking: {command: serve, args: ["${UNSET}"]}`)), "the MCP server lacking was left out: ${UNSET} has no value")

	told := u.inside("app", "cat ~/.claude/CLAUDE.md")
	contains(t, told, "no such table", "`web`: sleep 600", "    make check", "Keep commits small.\n\nFrom a file.")
	equal(t, strings.Contains(told, "`broken`"), false)
	contains(t, u.inside("app", "cd; cat notes/a .claude/settings.json .claude.json .claude/skills/hangar/SKILL.md; echo $ANTHROPIC_MODEL"),
		"hello", `"theme": "dark"`, "skipDangerousModePermissionPrompt", "Bearer "+sentryToken, "hangar-env", "hangar-agent svc", "claude-pinned")
	equal(t, u.inside("app", "test ! -e ~/.codex; env | grep -c made-up"), "1") // the secret, and neither key
}

func TestASubscriptionsLoginGoesInWithAWarningAndItsHosts(t *testing.T) {
	u := newUser(t)
	u.storeCred("login", `{"tokens": "made-up"}`, "--kind", "auth_file", "--harness", "codex")
	box := report[client.Sandbox](u, "sb", "create", "--wait", "--name", "box", u.hostWith("default_harness: codex"))
	contains(t, strings.Join(box.Info.Warnings, "\n"), "the credential login is inside this sandbox")
	equal(t, u.inside("box", "cat ~/.codex/auth.json"), `{"tokens": "made-up"}`)
	contains(t, u.run("sb", "egress", "box", "chatgpt.com"), "(harness)")

	u.run("cred", "rm", "login")
	u.run("sb", "retry", "box")
	equal(t, u.inside("box", "ls ~/.codex/auth.json 2>/dev/null || echo gone"), "gone")
	equal(t, u.try("sb", "egress", "box", "chatgpt.com").status, 3)
}
