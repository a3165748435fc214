package spec_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/hangar/hangar/internal/spec"
)

// document is a spec as plain JSON values. The properties compare the merge with a model
// that works on those, and that knows the rules only from the lists below.
type document = map[string]any

func oneOf(values ...any) *rapid.Generator[any] { return rapid.SampledFrom(values) }

func listOf(values ...any) *rapid.Generator[any] {
	return rapid.SliceOfNDistinct(oneOf(values...), 0, 3, func(v any) string { return string(must(json.Marshal(v))) }).AsAny()
}

func mapOf(values ...any) *rapid.Generator[any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), oneOf(append(values, nil)...), 0, 3).AsAny()
}

var (
	words = listOf("a", "b", "c", "d")

	scalars = map[string]*rapid.Generator[any]{
		"image": oneOf("a", "b"), "install": oneOf("", "a"), "verify": oneOf("", "a"), "sudo": oneOf(true, false), "warm_pool": oneOf(0, 2),
		"model":          oneOf("frontier", document{"pi": "a"}, document{"codex": "b"}),
		"computer":       oneOf(true, false, document{"resolution": "800x600"}),
		"resources.cpus": oneOf(1, 2.5), "resources.pids": oneOf(10, 20), "tools.script": oneOf("", "a"), "dependencies.script": oneOf("a", "b"),
		"repo.branch": oneOf("a", "b"), "repo.bake": oneOf(true, false), "agent_config.instructions": oneOf("", "a"),
	}
	keyed = map[string]*rapid.Generator[any]{
		"mcp": mapOf(document{"command": "a"}, document{"url": "https://a.test"}), "services": mapOf(document{"image": "a"}, document{"image": "b", "port": 1}),
		"secrets": mapOf("x", "y"), "env": mapOf("x", ""), "files": mapOf("x", ""), "agent_config.files": mapOf("x", "y"),
		"tools.mise": mapOf("1", "1.10"), "build_secrets": mapOf("x", "y"),
	}
	replaced = map[string]*rapid.Generator[any]{
		"skills":    listOf(document{"path": "a"}, document{"path": "b"}, document{"path": "c"}),
		"harnesses": listOf("pi", "codex"), "credentials": words, "ports": listOf(document{"port": 1}, document{"port": 2}),
		"terminals": listOf(document{"name": "s", "command": "x"}, document{"name": "t", "command": "x"}),
		"lockfiles": words, "verify_reports": words, "exclusive_resources": words, "egress.presets": listOf("npm", "go"),
		"plugins":        listOf(document{"name": "a", "path": "a"}, document{"name": "b", "path": "b"}),
		"mocks":          listOf(document{"what": "a"}, document{"what": "b"}),
		"test_resources": listOf(document{"provider": "a"}, document{"provider": "a", "settings": document{"k": "v"}}),
	}
	additive = map[string]*rapid.Generator[any]{
		"tools.apt": words, "dependencies.pip": words, "dependencies.npm": words, "egress.allow": listOf("a.test", "b.test:1", "*.c.test"),
	}
)

// A flat document has paths such as tools.apt for keys.
var flatDocuments = rapid.Custom(func(t *rapid.T) document {
	flat := document{"name": rapid.SampledFrom([]string{"e", "f"}).Draw(t, "name")}
	for _, fields := range []map[string]*rapid.Generator[any]{scalars, keyed, replaced, additive} {
		for _, path := range slices.Sorted(maps.Keys(fields)) {
			switch rapid.SampledFrom([]string{"unset", "set", "set", "set", "null"}).Draw(t, path) {
			case "set":
				flat[path] = fields[path].Draw(t, path)
			case "null":
				flat[path] = nil
			}
		}
	}
	return flat
})

var flatChains = rapid.SliceOfN(flatDocuments, 1, 5)

func nested(flat document) []byte {
	whole := document{}
	for path, value := range flat {
		group, name, inGroup := strings.Cut(path, ".")
		if !inGroup {
			whole[path] = value
			continue
		}
		if whole[group] == nil {
			whole[group] = document{}
		}
		whole[group].(document)[name] = value
	}
	return must(json.Marshal(whole))
}

func parsed(flats ...document) []*spec.Layer {
	var chain []*spec.Layer
	for _, flat := range flats {
		chain = append(chain, must(spec.ParseLayer("f", nested(flat))))
	}
	return chain
}

// model merges documents, and adds up the lists for which adds is true.
func model(flats []document, adds func(path string) bool) *spec.Environment {
	merged := document{}
	for _, flat := range flats {
		for path, value := range flat {
			switch {
			case value == nil:
				delete(merged, path)
			case keyed[path] != nil:
				entries := document{}
				inherited, _ := merged[path].(document)
				maps.Copy(entries, inherited)
				maps.Copy(entries, value.(document))
				maps.DeleteFunc(entries, func(_ string, v any) bool { return v == nil })
				merged[path] = entries
			case adds(path):
				inherited, _ := merged[path].([]any)
				list := append([]any{}, inherited...)
				for _, entry := range value.([]any) {
					if !slices.ContainsFunc(list, func(e any) bool { return reflect.DeepEqual(e, entry) }) {
						list = append(list, entry)
					}
				}
				merged[path] = list
			default:
				merged[path] = value
			}
		}
	}
	return &parsed(merged)[0].Environment
}

func same(t *rapid.T, got, want *spec.Environment) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %s\nwant %s", must(json.Marshal(got)), must(json.Marshal(want)))
	}
}

func TestTheMergeAgreesWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flats := flatChains.Draw(t, "chain")
		same(t, must(spec.Merge(parsed(flats...)...)), model(flats, func(path string) bool { return additive[path] != nil }))
	})
}

func TestAnEmptyOrRepeatedChildChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chain := parsed(flatChains.Draw(t, "chain")...)
		last, want := chain[len(chain)-1], must(spec.Merge(chain...))
		same(t, must(spec.Merge(append(chain, last)...)), want)
		same(t, must(spec.Merge(append(chain, parsed(document{"name": last.Name})...)...)), want)
	})
}

func TestWhatShowPrintsCanStandInForTheParents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chain := parsed(flatChains.Draw(t, "chain")...)
		cut := rapid.IntRange(1, len(chain)).Draw(t, "cut")
		shown := spec.Layer{Environment: *must(spec.Merge(chain[:cut]...))}
		parent := must(spec.ParseLayer("f", must(shown.YAML())))
		same(t, must(spec.Merge(append([]*spec.Layer{parent}, chain[cut:]...)...)), must(spec.Merge(chain...)))
	})
}

func TestASpecThatIsWrittenOutMergesTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chain := parsed(flatChains.Draw(t, "chain")...)
		var again []*spec.Layer
		for _, layer := range chain {
			again = append(again, must(spec.ParseLayer("f", must(layer.YAML()))))
		}
		same(t, must(spec.Merge(again...)), must(spec.Merge(chain...)))
	})
}

func TestAnyTextSurvivesBeingWrittenOut(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", " ", "\n", "\t", "\r", "#", ": ", "- ", "'", `"`, `\`, "null", "~", "1.10", "<<", "---", "!", "*", "&", "|", "\u0085", "\u2028", "\ufeff", "é"})
	texts := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(p []string) string { return strings.Join(p, "") })).
		Filter(func(text string) bool { return !strings.ContainsRune(text, 0) })
	rapid.Check(t, func(t *rapid.T) {
		layer := spec.Layer{Environment: spec.Environment{Name: "e", Files: map[string]string{}}}
		for i, text := range rapid.SliceOfN(texts, 10, 10).Draw(t, "texts") {
			layer.Files[string(rune('a'+i))] = text
		}
		written := must(layer.YAML())
		same(t, &must(spec.ParseLayer("f", written)).Environment, &layer.Environment)
		if strings.ContainsFunc(string(written), func(r rune) bool { return r != '\n' && unicode.IsControl(r) }) {
			t.Fatalf("not fit to print: %q", written)
		}
	})
}

func TestRemovingSkillsLeavesTheRestInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z]{1,3}`), 1, 8, rapid.ID).Draw(t, "skills")
		removed := rapid.SliceOf(rapid.SampledFrom(names)).Draw(t, "removed")
		kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(removed, name) })
		chain := parsed(document{"name": "e", "skills": names}, document{"name": "e", "skills_remove": removed}, document{"name": "e"})
		same(t, must(spec.Merge(chain...)), &parsed(document{"name": "e", "skills": kept})[0].Environment)
	})
}

func TestRewrittenSpecsKeepWhatAppendingGaveAndNeedNoSecondRewrite(t *testing.T) {
	appends := func(path string) bool {
		return additive[path] != nil || replaced[path] != nil && !slices.Contains([]string{"harnesses", "credentials", "terminals", "ports"}, path)
	}
	rapid.Check(t, func(t *rapid.T) {
		flats := flatChains.Draw(t, "chain")
		chain := parsed(flats...)
		var rewritten []*spec.Layer
		for i, layer := range chain {
			// A parent may be a file, which is never rewritten.
			if i == len(chain)-1 || rapid.Bool().Draw(t, "saved") {
				layer, _, _ = spec.KeepAppended(chain[:i+1], rewritten)
			}
			rewritten = append(rewritten, layer)
		}
		same(t, must(spec.Merge(rewritten...)), model(flats, appends))
		if _, differences, err := spec.KeepAppended(rewritten, rewritten[:len(rewritten)-1]); err != nil || differences != nil {
			t.Fatalf("the second time: %v, %v", differences, err)
		}
	})
}
