package harness_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/hangar/hangar/client"
	"github.com/hangar/hangar/internal/harness"
	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// configured returns a harness's variables, and its files by path.
func configured(t *testing.T, name string, setup harness.Setup) ([]string, map[string]link.File) {
	t.Helper()
	variables, files, err := must(harness.Named(name)).Configure(setup)
	if err != nil {
		t.Fatal(err)
	}
	byPath := map[string]link.File{}
	for _, file := range files {
		byPath[file.Path] = file
	}
	return variables, byPath
}

// at returns a member of a JSON or TOML file.
func at(file link.File, keys ...string) (value any) {
	decode := json.Unmarshal
	if strings.HasSuffix(file.Path, ".toml") {
		decode = toml.Unmarshal
	}
	must(0, decode(file.Content, &value))
	for _, key := range keys {
		members, _ := value.(map[string]any)
		value = members[key]
	}
	return value
}

func TestASpecMayNameEveryHarness(t *testing.T) {
	if _, err := spec.ParseEnvironment("e.yaml", []byte("name: e\nharnesses: ["+strings.Join(harness.Names(), ", ")+"]")); err != nil {
		t.Error(err)
	}
}

func TestMCPServersReachEachFormatAsText(t *testing.T) {
	const hostile = "a\"b\\c\n[x]\ny = 1 é"
	setup := harness.Setup{Dir: "/workspace/a b", MCP: map[string]spec.MCPServer{
		"far.away": {URL: "https://mcp.test/", Headers: map[string]string{"X-Key": hostile}},
		"near":     {Command: "serve", Args: []string{hostile}, Env: spec.Variables{"A": hostile}},
	}}
	for _, format := range []struct{ harness, path, servers, url, headers string }{
		{"claude-code", ".claude.json", "mcpServers", "url", "headers"},
		{"codex", ".codex/config.toml", "mcp_servers", "url", "http_headers"},
		{"pi", ".pi/agent/mcp.json", "mcpServers", "url", "headers"},
		{"antigravity", ".gemini/config/mcp_config.json", "mcpServers", "serverUrl", "headers"},
	} {
		_, files := configured(t, format.harness, setup)
		file := files[format.path]
		equal(t, file.Mode, uint32(0o600))
		equal(t, at(file, format.servers, "far.away", format.url), "https://mcp.test/")
		equal(t, at(file, format.servers, "far.away", format.headers, "X-Key"), hostile)
		equal(t, at(file, format.servers, "near", "args"), []any{hostile})
		equal(t, at(file, format.servers, "near", "env", "A"), hostile)
	}
}

func TestACredentialGoesWhereItsHarnessLooks(t *testing.T) {
	for _, c := range []struct {
		harness        string
		kind           client.CredentialKind
		variable, path string
	}{
		{"claude-code", client.APIKey, "ANTHROPIC_API_KEY", ""},
		{"claude-code", client.OAuthToken, "CLAUDE_CODE_OAUTH_TOKEN", ""},
		{"claude-code", client.AuthFile, "", ".claude/.credentials.json"},
		{"codex", client.APIKey, "HANGAR_MODEL_KEY", ""},
		{"codex", client.AuthFile, "", ".codex/auth.json"},
		{"pi", client.APIKey, "HANGAR_MODEL_KEY", ""},
		{"pi", client.AuthFile, "", ".pi/agent/auth.json"},
		{"antigravity", client.APIKey, "GEMINI_API_KEY", ""},
	} {
		variables, files := configured(t, c.harness, harness.Setup{Access: harness.Access{Kind: c.kind, URL: "https://api.test", Secret: "made-up"}})
		if !slices.Contains(variables, c.variable+"=made-up") && (string(files[c.path].Content) != "made-up" || files[c.path].Mode != 0o600) {
			t.Errorf("%+v: got %q and %v", c, variables, files)
		}
	}
}

func TestCodexKeepsTheEnvironmentsOwnSettings(t *testing.T) {
	const path = ".codex/config.toml"
	setup := harness.Setup{
		Own:    map[string]string{path: "\ufeffmodel_provider = 'theirs'\r\nweb_search = 'live'\r\n[features]\r\nplugins = true\r\n"},
		Access: harness.Access{Kind: client.APIKey, URL: link.GatewayURL, Secret: "bearer"},
	}
	_, files := configured(t, "codex", setup)
	file := files[path]
	equal(t, []any{at(file, "web_search"), at(file, "features", "plugins"), at(file, "features", "daemon_auto_start"), at(file, "model_provider")},
		[]any{"live", true, false, "hangar"})

	setup.Own[path] = "not = = toml"
	if _, _, err := must(harness.Named("codex")).Configure(setup); err == nil || !strings.Contains(err.Error(), "not TOML") {
		t.Errorf("got %v", err)
	}
}

func TestAntigravityIsSetUpAndResumed(t *testing.T) {
	_, files := configured(t, "antigravity", harness.Setup{Dir: "/workspace/app"})
	settings := files[".gemini/antigravity-cli/settings.json"]
	equal(t, []any{at(settings, "modelProvider"), at(settings, "trustedWorkspaces")}, []any{"gemini", []any{"/workspace/app"}})
	equal(t, files[".gemini/config/skills"].Target, "/home/agent/.claude/skills")
	command, _ := must(harness.Named("antigravity")).Turn(harness.Turn{Prompt: "--help", Model: "m", Conversation: "c1"})
	equal(t, strings.Join(command.Args, " "), "/opt/hangar/harness/antigravity/bin/agy --dangerously-skip-permissions --model m --conversation c1"+
		" --output-format stream-json --print-timeout 1000h -p --help")
}
