package spec_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// layers parses specs, and names them e0, e1 and so on.
func layers(texts ...string) []*spec.Layer {
	var chain []*spec.Layer
	for i, text := range texts {
		chain = append(chain, must(spec.ParseLayer("f", fmt.Appendf(nil, "name: e%d\n%s", i, text))))
	}
	return chain
}

func TestHowEachKindOfFieldMerges(t *testing.T) {
	for about, c := range map[string]struct{ parent, child, want string }{
		"a scalar is replaced":         {"verify: a\ninstall: b", "verify: c", "verify: c\ninstall: b"},
		"also by nothing":              {"verify: a\nsudo: true\nwarm_pool: 2", "verify: ''\nsudo: false\nwarm_pool: 0", "verify: ''\nsudo: false\nwarm_pool: 0"},
		"a group goes field by field":  {"resources: {cpus: 1, pids: 9}\nrepo: {url: a/b}", "resources: {cpu: 2}\nrepo: {bake: true}", "resources: {cpus: 2, pids: 9}\nrepo: {url: a/b, bake: true}"},
		"a map goes by key":            {"env: {A: 1, B: 2, C: 3}", "env: {B: 4, C: null, D: 5, E: ~}", "env: {A: 1, B: 4, D: 5}"},
		"an empty map adds nothing":    {"secrets: {A: a}", "secrets: {}", "secrets: {A: a}"},
		"a map's entry is replaced":    {"mcp: {a: {url: 'https://a.test', trust: trusted}}", "mcp: {a: {command: b}}", "mcp: {a: {command: b}}"},
		"a file has several spellings": {"files: {~/a: 1, b: 2, /etc/c: 3}", "files: {a: 4, ~/b: null, /etc//c: null}", "files: {a: 4}"},
		"a list is replaced":           {"harnesses: [pi]\nports: [1]\nlockfiles: [a]", "harnesses: [codex]\nports: []", "harnesses: [codex]\nports: []\nlockfiles: [a]"},
		"build inputs add up":          {"tools: {apt: [b, a]}", "tools: {apt: [c, a, c]}", "tools: {apt: [b, a, c]}"},
		"and an empty list adds none":  {"dependencies: {pip: [a]}", "dependencies: {pip: []}", "dependencies: {pip: [a]}"},
		"hosts add up, presets do not": {"egress: {presets: [npm], allow: [a.test]}", "egress: {presets: [go], allow: [A.test, b.test]}", "egress: {presets: [go], allow: [a.test, b.test]}"},
		"mode none drops the hosts":    {"egress: {presets: [npm], allow: [a.test]}", "egress: none", "egress: none"},
		"a model is one value":         {"model: {pi: a, codex: b}", "model: {pi: c}", "model: {pi: c}"},
		"in either form":               {"model: {pi: a}\ncomputer: {resolution: 800x600}", "model: b\ncomputer: false", "model: b\ncomputer: false"},
		"image takes base's place":     {"base: a", "image: b", "image: b"},
		"and one unit the other's":     {"resources: {memory_mb: 64}", "resources: {memory_gb: 1}", "resources: {memory_gb: 1}"},
		"null drops a whole field":     {"verify: a\ntools: {apt: [a], script: b}\nresources: {cpus: 1, pids: 2}", "verify: null\ntools: {apt: null}\nresources: {cpu: ~}", "tools: {script: b}\nresources: {pids: 2}"},
		"a bare key drops nothing":     {"verify: a\nenv: {A: 1}", "verify:\nenv:\n", "verify: a\nenv: {A: 1}"},
		"a skill goes by its name":     {"skills: [x/a/, {path: b, name: c}, {git: 'o/r#d@v1'}, e]", "skills_remove: [a, c, d]", "skills: [e]"},
		"from the merged list":         {"skills: [a]", "skills: [b, c]\nskills_remove: [b]", "skills: [c]"},
	} {
		got, want := must(spec.Merge(layers(c.parent, c.child)...)), layers("", c.want)[1].Environment
		if !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %s", about, must(json.Marshal(got)))
		}
	}
}

func TestSkillsRemoveIsNotInherited(t *testing.T) {
	equal(t, must(spec.Merge(layers("skills: [a, b]", "skills_remove: [a]", "")...)).Skills, []spec.Skill{{Path: "b"}})
	equal(t, must(spec.Merge(layers("skills: [a, b]", "skills_remove: [a]", "skills: [a]")...)).Skills, []spec.Skill{{Path: "a"}})
}

func TestMistakesThatTakeTwoSpecs(t *testing.T) {
	for want, chain := range map[string][]string{
		"e1 removes the skill c, but its skills are: a, b": {"skills: [a, b]", "skills_remove: [c]"},
		"e2 removes the skill a, but has no skills":        {"skills: [a]", "skills_remove: [a]", "skills_remove: [a]"},
		"takes no tools":            {"base: host", "tools: {apt: [jq]}"},
		"takes no sudo":             {"sudo: true", "base: host"},
		"inherits egress.mode none": {"egress: none", "egress: {allow: [a.test]}"},
		"has 9 services":            {"services:\n" + numbered(8, "  s%d: {image: a}\n"), "services: {more: {image: a}}"},
		"both named db":             {"services: {db: {image: a}}", "terminals: [{name: db, command: a}]"},
		`"a/b" under the file`:      {"files: {~/a: x}", "files: {a/b: x}"},
	} {
		_, err := spec.Merge(layers(chain...)...)
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) || fault.HintOf(err) == "" {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAMergedSpecSharesNothingWithItsChain(t *testing.T) {
	text := must(os.ReadFile("testdata/every-field.yaml"))
	layer := must(spec.ParseLayer("f", text))
	merged := must(spec.Merge(layer))
	merged.Env["CI"], merged.Tools.Apt[0], merged.MCP["local"].Env["DEBUG"], merged.MCP["local"].Args[0] = "x", "x", "x", "x"
	equal(t, layer, must(spec.ParseLayer("f", text)))
}

func TestARepoAddsToTheTools(t *testing.T) {
	own := spec.Tools{Apt: []string{"a"}, Mise: map[string]string{"go": "1", "uv": "1"}, Script: spec.Some("x")}
	equal(t, own.With(spec.Tools{Apt: []string{"b", "a"}, Mise: map[string]string{"go": "2"}}),
		spec.Tools{Apt: []string{"a", "b"}, Mise: map[string]string{"go": "2", "uv": "1"}, Script: spec.Some("x")})
	equal(t, own.Mise["go"], "1")
}

func TestAnAdminsFieldCountsEvenAsNullOrEmpty(t *testing.T) {
	layer := layers("sudo: false\nsecrets: {}\negress: null\nmcp:\ncredentials: []\nenv: {A: 1}")[0]
	equal(t, layer.AdminFields(), []string{"egress", "credentials", "secrets", "mcp", "sudo"})
}

func TestKeepingWhatAppendingGave(t *testing.T) {
	chain := layers(
		"skills: [a, old/b]\nlockfiles: [x]\nharnesses: [pi]\ntools: {apt: [a]}",
		"skills: [new/b, c]\nskills_remove: [a]\nlockfiles: []\nharnesses: [codex]\ntools: {apt: [b]}\nenv: {A: null}")
	rewritten, differences, err := spec.KeepAppended(chain, chain[:1])
	equal(t, err, nil)
	equal(t, len(differences), 2)
	equal(t, differences[0], spec.Difference{Field: "lockfiles", Now: []string{}, Appended: []string{"x"}})
	equal(t, rewritten, layers("", "skills: [a, new/b, c]\nskills_remove: [a]\nlockfiles: [x]\nharnesses: [codex]\ntools: {apt: [b]}\nenv: {A: null}")[1])
}
