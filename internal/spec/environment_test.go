package spec_test

import (
	"os"
	"reflect"
	"testing"

	"github.com/hangar/hangar/internal/spec"
)

func environment(text string) (*spec.Environment, error) {
	return spec.ParseEnvironment("f", []byte(text))
}

func limits(r spec.Resources) []any {
	return []any{r.CPULimit(), r.MemoryBytes(), r.PidLimit(), r.DiskBytes()}
}

func TestAnEnvironment(t *testing.T) {
	e := must(spec.ParseEnvironment("f", must(os.ReadFile("testdata/environment-spec.yaml"))))
	equal(t, e.Fields(), []string{"name", "description", "base", "egress", "resources", "env", "verify", "tools", "harnesses"})
	equal(t, e.Root(), "node:24")
	equal(t, e.Env, spec.Variables{"CI": "1"})
	equal(t, e.Tools, spec.Tools{Mise: map[string]string{"go": "1.20"}})
	equal(t, e.Egress.PresetNames(), []string{"npm"})
	equal(t, e.Egress.Allow, []spec.Rule{{Host: "api.example.com"}, {Host: "*.example.org"}, {Host: "db.example.com", Port: 5432}})
	equal(t, limits(e.Resources), []any{1.5, int64(512 << 20), int64(100), int64(10 << 30)})
}

func TestEveryFieldOfAnEnvironment(t *testing.T) {
	e := must(spec.ParseEnvironment("f", must(os.ReadFile("testdata/every-field.yaml"))))
	checkOutcome(t, e, nil)
	e.Image = "a"
	whole := reflect.ValueOf(*e)
	for _, field := range reflect.VisibleFields(whole.Type()) {
		if whole.FieldByIndex(field.Index).IsZero() {
			t.Errorf("the sample does not set %s", field.Name)
		}
	}
	equal(t, []any{e.Model.For("pi"), e.Computer.Enabled()}, []any{"frontier", true})

	e = must(environment("name: e\nmodel: {pi: a}\ncomputer: false"))
	equal(t, []any{e.Model.For("pi"), e.Model.For("codex"), e.Computer.Enabled()}, []any{"a", "", false})
	equal(t, e.Fields(), []string{"name", "model"})
}

func TestDefaultsOfAnEnvironment(t *testing.T) {
	e := must(environment("name: e"))
	equal(t, limits(e.Resources), []any{2.0, int64(4 << 30), int64(4096), int64(0)})
	equal(t, e.Egress.EffectiveMode(), spec.Allowlist)
	equal(t, e.Egress.PresetNames(), []string{"packages", "github"})
	equal(t, must(environment("name: e\negress: {presets: []}")).Egress.PresetNames(), []string{})
	equal(t, must(environment("name: e\negress: none")).Egress.EffectiveMode(), spec.None)
}

func TestAnEnvironmentInJSON(t *testing.T) {
	e := must(environment(`{"name":"e","description":"a\/b \u00e9 \ud83d\ude00","resources":{"cpu":4,"memory_gb":0.5}}`))
	equal(t, e.Description, "a/b é 😀")
	equal(t, limits(e.Resources)[:2], []any{4.0, int64(512 << 20)})
}

func TestMistakesInAnEnvironment(t *testing.T) {
	for input, want := range map[string]string{
		"base: a\nimage: b":                           "3:8 beside base",
		"env: {HOSTS: a,b}":                           "2:17 found nothing",
		`description: "\e[32m"`:                       "2:14 control character",
		"image: host":                                 "2:8 base: host",
		"base: host\ntools: {apt: [jq]}":              "3:8 takes no tools",
		"harneses: []":                                "2:1 Did you mean harnesses?",
		"env: {PATH: $PATH:/x}":                       "2:13 not expanded",
		"resources: {cpus: 0}":                        "2:19 from 0.01",
		"resources: {cpus: 1, cpu: 2}":                "2:22 the same field",
		"resources: {memory_gb: 4GB}":                 "2:24 no unit",
		"resources: {memory_gb: 1, memory_mb: 64}":    "2:38 beside memory_gb",
		"egress: {mode: alowlist}":                    "2:16 Did you mean allowlist?",
		"egress: {presets: [pyip]}":                   "2:20 Did you mean pypi?",
		"egress: {allow: [a.test/x]}":                 "2:18 egress.allow[0]",
		"egress: {mode: none, allow: [a.test]}":       "2:29 no effect",
		"env: {a: 1, a: 2}":                           "2:13 repeated key",
		"base: host\nsudo: true":                      "3:7 takes no sudo",
		"harnesses: [codx]":                           "2:13 Did you mean codex?",
		"harnesses: [pi]\ndefault_harness: codex":     "3:18 not among harnesses",
		"model: {claude: frontier}":                   "2:9 unknown harness",
		"model: [frontier]":                           "2:8 found a list",
		"computer: {resolution: big}":                 "2:24 1280x800",
		"dependencies: {pip: [--index-url=x]}":        "2:22 not a package",
		"tools: {apt: [a;b]}":                         "2:15 not a package",
		"files: {../x: a}":                            "2:9 not a plain path",
		"files: {~root/x: a}":                         "2:9 not a plain path",
		"files: {/etc/: a}":                           "2:9 is a folder",
		"files: {a: x, ~/a: y}":                       "2:20 clashes",
		"agent_config: {files: {/etc/a: x}}":          "2:32 not in the user's home",
		"skills: [{name: a}]":                         "2:10 needs path or git",
		"skills: [{path: a, git: o/r}]":               "2:25 beside path",
		"skills: [x/a, y/a]":                          "2:15 also named",
		"skills: [..]":                                "2:10 cannot be a skill's name",
		"skills: [{path: a, files: []}]":              "2:20 unknown field",
		"skills: [{git: 'o/r#../x'}]":                 "2:16 not inside the repo",
		"skills: [{git: 'o/r#x@--help'}]":             "2:16 not a branch",
		"repo: {url: 'https://me:pw@a.test/r'}":       "2:13 holds a password",
		"repo: {url: --upload-pack=x}":                "2:13 not a repo's address",
		"build_secrets: {npm-token: a}":               "2:17 not a variable's name",
		"secrets: {PATH: a}":                          "2:11 cannot name a secret",
		"mcp: {a: {trust: trusted}}":                  "2:10 needs url or command",
		"mcp: {a: {url: 'https://a.test', args: []}}": "2:40 beside url",
		"mcp: {a: {url: a.test}}":                     "2:16 not a URL",
		"plugins: [{name: a, path: a, ref: b}]":       "2:35 beside path",
		"execution: dokcer":                           "2:12 Did you mean docker?",
	} {
		_, err := environment("name: e\n" + input)
		oneProblem(t, input, err, want)
	}
	_, err := environment("")
	oneProblem(t, "", err, "1:1 name is missing")
}

func TestCheckTellsTheKindsApart(t *testing.T) {
	for _, c := range []struct {
		file, text string
		kind       spec.Kind
		valid      bool
	}{
		{"environment.yaml", "name: e", spec.KindRepoFile, false},
		{"a/environment.yml", "install: x", spec.KindRepoFile, true},
		{"/a/.hangar/draft.yaml", "name: e", spec.KindRepoFile, false},
		{"/a/.hangar/../e.yaml", "name: e", spec.KindEnvironment, true},
		{"e.json", `{"name": "e", "bse": "x"}`, spec.KindEnvironment, false},
		{"draft.yaml", "install: x", spec.KindRepoFile, true},
		{"draft.yaml", "[", spec.KindRepoFile, false},
	} {
		checked, err := spec.Check(c.file, []byte(c.text))
		if checked.Kind != c.kind || (err == nil) != c.valid || (len(checked.Fields) == 1) != c.valid {
			t.Errorf("%s: got %+v, %v", c.file, checked, err)
		}
	}
}
