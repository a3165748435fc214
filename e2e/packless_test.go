package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/hangar/hangar/client"
)

// packsFrom is the setting with which every download of a pack goes to one server.
func packsFrom(server *httptest.Server) string {
	return fmt.Sprintf(`HANGAR_PACK_MIRRORS={"npm": %q, "conda": %[1]q, "nodejs.org": %[1]q, "storage.googleapis.com": %[1]q}`, server.URL)
}

// noPacks keeps every installation from downloading hundreds of megabytes for itself.
var noPacks = sync.OnceValue(func() string { return packsFrom(httptest.NewServer(http.NotFoundHandler())) })

func TestAPackThatCannotBeFetchedIsAWarning(t *testing.T) {
	u := newUser(t)
	box := report[client.Sandbox](u, "sb", "create", u.hostWith("default_harness: codex"), "--wait")
	equal(t, box.Ready, true)
	contains(t, strings.Join(box.Info.Warnings, "\n"), "the pack codex could not be built", "404")
	u.define("coded", "base: host\ndefault_harness: codex")
	contains(t, u.buildImage("coded"), "warning: the pack codex could not be built")
	u.fails(1, args("pack", "build", "codex"), "404", "HANGAR_PACK_MIRRORS", "hangar pack publish codex")
	u.fails(1, args("pack", "publish", "codex"), "cannot download", "404")
	u.fails(2, args("pack", "build", "codex", "codx"), `unknown harness "codx"`)
	for _, pack := range report[[]client.Pack](u, "pack", "list") {
		equal(t, pack.State, client.PackMissing)
	}
}

func TestOnlyThePinnedFileBecomesAPack(t *testing.T) {
	impostor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "something else") }))
	t.Cleanup(impostor.Close)
	u := newUser(t, packsFrom(impostor))
	contains(t, u.run("pack", "render", "antigravity"), "https://storage.googleapis.com/", "sha512:", "/opt/hangar/harness/antigravity/bin/agy")
	u.fails(1, args("pack", "build", "antigravity"), "checksum differs")
	u.fails(2, args("pack", "publish", "antigravity"), "checksum differs")
	u.member("ann").with(packsFrom(impostor)).fails(3, args("pack", "publish", "antigravity"), "is for admins")
	equal(t, u.sh("find .hangar/packs -type f"), "")
}

func TestPluginsReachTheSandboxAsSkillsDo(t *testing.T) {
	u := newUser(t)
	u.write("review/SKILL.md", "the skill")
	u.write("plugins/review/.claude-plugin/plugin.json", `{"name": "review"}`)
	u.define("parent", "base: host\nskills: [review]\nplugins: [{name: review, path: plugins/review}]")
	u.sh("rm -r review plugins")
	u.define("child", "extends: parent\ndefault_harness: claude-code")
	equal(t, u.fresh("child", "cat ~/.claude/skills/review/SKILL.md $CLAUDE_CODE_PLUGIN_DIRS/.claude-plugin/plugin.json"), `the skill{"name": "review"}`)

	u.write("private/key", "not a plugin")
	u.fails(2, args("env", "push", u.write("specs/leak.yaml", "name: leak\nbase: host\nplugins: [{name: p, path: ../private}]")), "the plugin p", "has no .claude-plugin")
}
