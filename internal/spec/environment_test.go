package spec_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

var update = flag.Bool("update", false, "write the files under schemas/ again")

func environment(text string) (*spec.Environment, error) {
	return spec.ParseEnvironment("f", []byte(text))
}

func limits(r spec.Resources) []any {
	return []any{r.CPULimit(), r.MemoryBytes(), r.PidLimit(), r.DiskBytes()}
}

func TestAnEnvironmentWithFieldsThatNothingActsOnYet(t *testing.T) {
	e := must(spec.ParseEnvironment("f", must(os.ReadFile("testdata/environment-spec.yaml"))))
	equal(t, e.Fields(), []string{"name", "description", "base", "egress", "resources", "env", "verify", "tools", "harnesses", "warm_pool"})
	equal(t, e.AdminFields(), []string{"base", "egress", "warm_pool"})
	equal(t, e.Root(), "node:24")
	equal(t, e.Env, spec.Variables{"CI": "1"})
	equal(t, e.Tools, spec.Tools{Mise: map[string]string{"go": "1.20"}})
	equal(t, e.Egress.PresetNames(), []string{"npm"})
	equal(t, e.Egress.Allow, []spec.Rule{{Host: "api.example.com"}, {Host: "*.example.org"}, {Host: "db.example.com", Port: 5432}})
	equal(t, limits(e.Resources), []any{1.5, int64(512 << 20), int64(100), int64(10 << 30)})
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
		"base: a\nimage: b":                        "3:8 beside base",
		"env: {HOSTS: a,b}":                        "2:17 found nothing",
		`description: "\e[32m"`:                    "2:14 control character",
		"image: host":                              "2:8 base: host",
		"base: host\ntools: {apt: [jq]}":           "3:8 takes no tools",
		"harneses: []":                             "2:1 Did you mean harnesses?",
		"env: {PATH: $PATH:/x}":                    "2:13 not expanded",
		"resources: {cpus: 0}":                     "2:19 from 0.01",
		"resources: {cpus: 1, cpu: 2}":             "2:22 the same field",
		"resources: {memory_gb: 4GB}":              "2:24 no unit",
		"resources: {memory_gb: 1, memory_mb: 64}": "2:38 beside memory_gb",
		"egress: {mode: alowlist}":                 "2:16 Did you mean allowlist?",
		"egress: {presets: [pyip]}":                "2:20 Did you mean pypi?",
		"egress: {allow: [a.test/x]}":              "2:18 egress.allow[0]",
		"egress: {mode: none, allow: [a.test]}":    "2:29 no effect",
		"env: {a: 1, a: 2}":                        "2:13 repeated key",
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

func folder(path string, namesAndTexts ...string) spec.Folder {
	files := fstest.MapFS{}
	for i := 0; i < len(namesAndTexts); i += 2 {
		files[namesAndTexts[i]] = &fstest.MapFile{Data: []byte(namesAndTexts[i+1])}
	}
	return spec.Folder{Path: path, FS: files}
}

func TestShippedSpecsAreValid(t *testing.T) {
	catalog := must(spec.LoadCatalog())
	for _, entry := range catalog.Entries() {
		if entry.Err != nil || !entry.Shipped {
			t.Errorf("%+v", entry)
		}
	}
	equal(t, must(catalog.Lookup("host")).Root(), spec.HostBase)
}

func TestALaterFolderWinsAndABrokenFileSpoilsOnlyItsName(t *testing.T) {
	catalog, err := spec.LoadCatalog(
		folder("/one", "a.yaml", "name: a\nbase: old", "b.yml", "name: b", "c.yaml", "name: c", "README.md", "[", ".#a.yaml", "["),
		spec.Folder{Path: "/gone", FS: os.DirFS(filepath.Join(t.TempDir(), "gone"))},
		folder("/two", "x.json", `{"name": "a", "base": "new"}`, "y.yaml", "name: b\nbse: x", "host.yaml", "[", "d1.yaml", "name: d", "d2.yaml", "name: d"),
	)
	if err == nil || !strings.Contains(err.Error(), "/gone") {
		t.Errorf("the missing folder gave %v", err)
	}
	equal(t, must(catalog.Lookup("a")).Base, "new")
	equal(t, must(catalog.Lookup("c")).Name, "c")
	for name, want := range map[string]string{"b": "/two/y.yaml:2:1", "host": "/two/host.yaml", "d": "/two/d1.yaml is also named d"} {
		_, err := catalog.Lookup(name)
		if _, ok := errors.AsType[spec.Problems](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := catalog.Lookup("z"); fault.KindOf(err) != fault.NotFound || !strings.Contains(err.Error(), "a, b, c, d, host") {
		t.Errorf("got %v", err)
	}
}

func TestSchemasAreCurrent(t *testing.T) {
	for kind, file := range map[spec.Kind]string{spec.KindRepoFile: "repo-file.json", spec.KindEnvironment: "environment.json"} {
		file = filepath.Join("..", "..", "schemas", file)
		want := must(spec.Schema(kind))
		if *update {
			if err := os.WriteFile(file, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(file); string(got) != string(want) {
			t.Errorf("%s is out of date: run go test ./internal/spec -update", file)
		}
	}
}
