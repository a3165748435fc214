package recipe

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

const everything = `
base: debian:13
tools: {apt: [jq], mise: {go: "1.23"}, script: id}
dependencies: {pip: [ruff], npm: [pnpm], script: id}
skills: [{git: "https://example.com/org/skills#review@main"}]
files: {.config/a: b}
repo: {url: https://example.com/me/app.git, branch: main, setup: uv sync, bake: true}
`

func recipeOf(t *testing.T, fields string, repoTools spec.Tools) (Recipe, error) {
	t.Helper()
	env, err := spec.ParseEnvironment("test.yaml", []byte("name: test\n"+fields))
	if err != nil {
		t.Fatal(err)
	}
	return For(env, repoTools)
}

func mustRecipe(t *testing.T, fields string, repoTools spec.Tools) Recipe {
	t.Helper()
	r, err := recipeOf(t, fields, repoTools)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARepoOnlyAddsSteps(t *testing.T) {
	alone, r := mustRecipe(t, everything, spec.Tools{}), mustRecipe(t, everything, spec.Tools{Apt: []string{"make"}})
	var names []string
	for _, step := range r.Steps {
		names = append(names, step.Name)
	}
	const want = "tools.apt, tools.mise, tools.script, a folder for dependencies, uv for dependencies, dependencies.pip, " +
		"npm for dependencies, dependencies.npm, dependencies.script, skills and files, the repo's tools.apt"
	if got := strings.Join(names, ", "); got != want || !reflect.DeepEqual(r.Steps[:len(alone.Steps)], alone.Steps) {
		t.Errorf("got %s", got)
	}

	var back Recipe
	data, _ := json.Marshal(r)
	if err := json.Unmarshal(data, &back); err != nil || !reflect.DeepEqual(back, r) {
		t.Errorf("came back from JSON as %+v, %v", back, err)
	}
	for _, words := range []string{"FROM debian:13\n", "git clone --recurse-submodules --branch main -- https://example.com/me/app.git /workspace/app", "uv sync", "FETCH_HEAD:review"} {
		if !strings.Contains(r.Dockerfile(), words) {
			t.Errorf("no %q in:\n%s", words, r.Dockerfile())
		}
	}
}

func TestAVariableChangesOnlyTheStepsThatSeeIt(t *testing.T) {
	plain := mustRecipe(t, everything, spec.Tools{})
	for variable, want := range map[string]string{
		"DEBUG":               "[tools.script dependencies.script]",
		"npm_config_registry": "[tools.script dependencies.npm dependencies.script]",
		"UV_DEFAULT_INDEX":    "[tools.script dependencies.pip dependencies.script]",
	} {
		var changed []string
		for i, step := range mustRecipe(t, everything+"env: {"+variable+": x}", spec.Tools{}).Steps {
			if !reflect.DeepEqual(step, plain.Steps[i]) {
				changed = append(changed, step.Name)
			}
		}
		if fmt.Sprint(changed) != want {
			t.Errorf("%s changed %v", variable, changed)
		}
	}
}

func TestOnTheHostRootRunsNothingOfTheSpecs(t *testing.T) {
	steps := mustRecipe(t, "base: host\nenv: {MISE_X: y}\ndependencies: {pip: [ruff], npm: [pnpm], script: id}", spec.Tools{}).Steps
	if steps[0].Vars != nil || slices.ContainsFunc(steps[1:], func(step Step) bool { return step.Root }) {
		t.Errorf("got %+v", steps)
	}
}

func TestWhatCannotBeBuiltIsRefused(t *testing.T) {
	tools := spec.Tools{Apt: []string{"make"}}
	for fields, want := range map[string]string{
		"description: nothing":                    "names no base",
		"image: debian:13":                        "as it is",
		"base: host":                              "takes no tools",
		"base: debian:13\nfiles: {/etc/hosts: x}": "would be lost",
	} {
		if _, err := recipeOf(t, fields, tools); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", fields, err)
		}
	}
	long := spec.Tools{Script: spec.Some(strings.Repeat("#", maxScript+1))}
	if _, err := For(&spec.Environment{Base: "debian:13", Tools: long}, spec.Tools{}); fault.KindOf(err) != fault.Invalid {
		t.Errorf("a long script: %v", err)
	}
	if r, err := For(&spec.Environment{Image: "debian:13", Tools: tools}, spec.Tools{}); err != nil || r.Steps != nil {
		t.Errorf("an image with inherited tools: %+v, %v", r, err)
	}
}

// FuzzAFileArrivesAsItIs reads a RUN line as Docker does, and runs it.
func FuzzAFileArrivesAsItIs(f *testing.F) {
	for _, content := range []string{
		"", "plain\n", "# a\n  # b\n\n\t#c \\\n'$(id)' \"`id`\" %s \\n\r\n\u2028\x01\x7f", "\x00\xff\xfe",
		strings.Repeat(`\`, 3*maxLine), strings.Repeat("é'#", filePiece),
	} {
		f.Add([]byte(content))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file := File{Path: filepath.Join(t.TempDir(), "it's a $name", "-f"), Mode: 0o644, Content: content}
		var d dockerfile
		d.run([]string{"/bin/sh", "-e", "-c", runEach, "sh"}, gather(file.commands())...)
		var joined strings.Builder
		for line := range strings.Lines(d.text.String()) {
			if len(line) > 65535 || strings.HasSuffix(line, "\\\\\n") || strings.HasPrefix(strings.TrimSpace(line), "#") {
				t.Fatalf("Docker would not read the line %.100q", line)
			}
			joined.WriteString(strings.TrimSuffix(line, "\\\n"))
		}
		var args []string
		if err := json.Unmarshal([]byte(strings.TrimPrefix(joined.String(), "RUN ")), &args); err != nil {
			t.Fatal(err)
		}
		out, err := exec.Command(args[0], args[1:]...).CombinedOutput()
		if got, _ := os.ReadFile(file.Path); err != nil || !slices.Equal(got, content) {
			t.Errorf("got %.100q: %v %s", got, err, out)
		}
	})
}
