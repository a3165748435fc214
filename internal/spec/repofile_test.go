package spec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func repoFile(text string) (*spec.RepoFile, error) { return spec.ParseRepoFile("f", []byte(text)) }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// oneProblem wants exactly one problem, at line:column and with those words.
func oneProblem(t *testing.T, input string, err error, want string) {
	t.Helper()
	problems, _ := errors.AsType[spec.Problems](err)
	position, words, _ := strings.Cut(want, " ")
	if len(problems) != 1 || fmt.Sprintf("%d:%d", problems[0].Line, problems[0].Column) != position ||
		!strings.Contains(err.Error(), words) || problems[0].Suggestion == "" || fault.KindOf(err) != fault.Invalid {
		t.Errorf("%.200q\ngot  %v\nwant %s", input, err, want)
	}
}

func TestEveryFieldOfARepoFile(t *testing.T) {
	file := must(spec.ParseRepoFile("f", must(os.ReadFile("testdata/repo-file.yaml"))))
	equal(t, file, &spec.RepoFile{
		Extends: "node",
		Tools:   spec.Tools{Apt: []string{"libpq-dev"}, Mise: map[string]string{"go": "1.20"}},
		Runtime: spec.Runtime{
			Install: spec.Some("npm ci\nnpm run build\n"),
			Start:   spec.Some("npm run migrate"),
			Terminals: []spec.Terminal{
				{Name: "web", Command: "npm run dev", Cwd: "apps/web", Port: 5173, Env: spec.Variables{"GREETING": "grüß dich"}},
				{Name: "worker", Command: "npm run worker", Ready: "test -f /tmp/up", Autostart: spec.Some(false), Restart: "on-failure"},
			},
			Services: map[string]spec.Service{
				"db": {
					Image: "postgres:17", Port: 5432, Ready: "pg_isready -h db", Env: spec.Variables{"POSTGRES_DB": "shop"},
					Command: []string{"docker-entrypoint.sh", "postgres"}, Args: []string{"-c", "fsync=off"},
					Volumes: []string{"/data"}, Files: map[string]string{"/seed.sql": "db/seed.sql"}, CPUs: 0.5, MemoryGB: 1,
				},
				"stack": {Compose: "compose.yaml"},
			},
			Ports:         []spec.Port{{Port: 3000}, {Port: 8080}, {Port: 5173, Name: "Shop front"}},
			Env:           spec.Variables{"DEBUG": "true", "V": "1.10", "ZIP": "0123", "DAY": "2026-01-02", "EMPTY": ""},
			Verify:        spec.Some("npm test"),
			VerifyReports: []string{"reports/*.xml"},
			Lockfiles:     []string{"**/deps.lock"},
			Mocks:         []spec.Mock{{What: "payments", How: "a local stub", Why: "no test account"}},
			Snapshot:      spec.Some(false),
		},
		BuildSecrets: []string{"NPM_TOKEN"},
		Heavy:        spec.Some(true),
		Profile:      "large",
	})
	equal(t, file.DeclaredPorts(), []uint16{3000, 8080, 5173, 5432})
	web, worker := file.Terminals[0], file.Terminals[1]
	equal(t, []any{web.Autostarts(), web.RestartPolicy(), worker.Autostarts(), worker.RestartPolicy()}, []any{true, "always", false, "on-failure"})
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	text := string(must(os.ReadFile("testdata/repo-file.yaml")))
	want := must(repoFile(text))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":           string(wide),
		"document markers": "---\n" + text + "---\n",
		"JSON with tabs":   string(must(json.MarshalIndent(want, "", "\t"))),
	} {
		t.Run(name, func(t *testing.T) { equal(t, must(repoFile(saved)), want) })
	}
}

func TestAFileThatSaysNothingIsFine(t *testing.T) {
	for _, text := range []string{"", "\n", "\ufeff", "# later\n", "---\n", "{}", "terminals:\n  # - name: web\ninstall:\n"} {
		equal(t, must(repoFile(text)), &spec.RepoFile{})
	}
}

func TestASetFieldReplacesTheEnvironmentsEvenWhenEmpty(t *testing.T) {
	base := must(environment("name: e\ninstall: a\nstart: b\nverify: c\nports: [1]\nenv: {A: 1}\nterminals: [{name: w, command: x}]"))
	file := must(repoFile("install: ''\nterminals: []\nverify: d\nenv: {B: 2}"))
	equal(t, file.Fields(), []string{"env", "verify"})

	var stored spec.RepoFile
	if err := json.Unmarshal(must(json.Marshal(file)), &stored); err != nil {
		t.Fatal(err)
	}
	equal(t, stored.Over(base.Runtime), spec.Runtime{
		Install: spec.Some(""), Start: spec.Some("b"), Verify: spec.Some("d"),
		Terminals: []spec.Terminal{}, Ports: []spec.Port{{Port: 1}}, Env: spec.Variables{"B": "2"},
	})
	equal(t, base.Env.List(), []string{"A=1"})
}

func TestEveryProblemComesAtOnce(t *testing.T) {
	_, err := repoFile("install: touch a\ninstall: touch b\ntermnals: []\nports: [0]\n")
	equal(t, strings.Split(err.Error(), "\n"), []string{
		"f:2:1: install: repeated key, on line 1 and line 2. Keep one of them.",
		"f:3:1: termnals: unknown field. Did you mean terminals?",
		`f:4:9: ports[0]: expected a whole number, found "0". Write one number from 1 to 65535, with no unit or prefix.`,
	})
}

func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i+1)
	}
	return text.String()
}

func TestMistakesInARepoFile(t *testing.T) {
	terminal := func(more string) string { return "terminals:\n- name: web\n  command: x\n  " + more }
	for input, want := range map[string]string{
		"```yaml\ninstall: x":               "1:1 from Markdown",
		"install:\u00a0x\nstart: y":         "2:6 no-break spaces",
		"start: é\ninstall: caf\xe9 x":      "2:13 UTF-8",
		"// note\n{\n\"install\": \"x\"\n}": "3:10 Remove the // comment",
		"build_secrets: [npm-token]":        "1:17 as in NPM_TOKEN",
		"Install: x":                        "1:1 Did you mean install?",
		"verify-reports: []":                "1:1 Did you mean verify_reports?",
		"zzz: 1":                            "1:1 Use one of: extends, tools, install",
		`"\e[2J": 1`:                        `1:1 "\x1b[2J": unknown field`,
		"harnesses: [codex]":                "1:1 a field of an environment spec",
		"- install":                         "1:1 expected a map of fields, found a list",
		"install:npm ci":                    "1:1 a space after the colon",
		"install: [a, b]":                   "1:10 write | and indent",
		"install: echo a: b":                "1:16 not valid YAML",
		"env:\n\tA: b":                      "2:1 spaces, not tabs",
		"lockfiles: [*.lock]":               "1:13 in quotes",
		"install: a\n---\nstart: b":         "2:1 a second document",
		`install: "a\0"`:                    "1:10 NUL",
		"install: &a x":                     "1:10 anchors and aliases",
		"verify: ! grep -r TODO .":          "1:9 If the ! is part of the value",
		"verify: !test -f x":                "1:9 If the ! is part of the value",
		"env: {<<: {A: b}}":                 "1:7 merges",
		"env: {A: 1, A: 2}":                 "1:13 repeated key",
		"env: [A=1]":                        "1:6 expected a map, found a list",
		"env: {A=1}":                        "1:7 not a variable's name",
		"env:\n  A:\n":                      `2:5 Empty text is ""`,
		"env: {HANGAR_TOKEN: x}":            "1:7 hangar keeps this name",
		"env: {https_proxy: x}":             "1:7 proxy variables",
		"env: {NODE_EXTRA_CA_CERTS: x}":     "1:7 certificates",
		"env: {ANTHROPIC_BASE_URL: x}":      "1:7 harness",
		"env: {PATH: /x}":                   "1:13 ~/.profile",
		"snapshot: maybe":                   "1:11 true or false",
		"profile: lrage":                    "1:10 Did you mean large?",
		"ports: 3000":                       "1:8 expected a list",
		"ports: [65536]":                    "1:9 from 1 to 65535",
		"ports: [80.5]":                     "1:9 whole number",
		"ports: [nan]":                      "1:9 whole number",
		`ports: ["cache:6379"]`:             `1:9 ports[0]: expected a whole number, found "cache:6379"`,
		"ports: [{name: web}]":              "1:9 port is missing",
		"ports:\n- 80\n- port: 80":          "3:3 already listed on line 2",
		"tools: {script: x}":                "1:9 unknown field",
		"tools: {apt: [--force]}":           "1:15 not a package",
		"lockfiles: ['[a']":                 "1:13 not a valid pattern",
		"verify_reports: [../r.xml]":        "1:18 not inside the checkout",
		"terminals: [{name: web}]":          "1:13 terminals[0]: command is missing",
		terminal("cwd: a/../../b"):          "4:8 not inside the checkout",
		terminal("cwd: /etc"):               "4:8 not inside the checkout",
		terminal(`cwd: apps\web`):           "4:8 backslash",
		terminal("restart: on_failure"):     "4:12 Did you mean on-failure?",
		terminal("env: {HANGAR_X: y}"):      "4:9 hangar keeps this name",
		terminal("prot: 80"):                "4:3 terminals[0].prot: unknown field. Did you mean port?",
		"services: {db: postgres:17}":       `1:16 write {image: "postgres:17"}`,
		"services: {db: {port: 1}}":         "1:16 needs image or compose",
		"services: {My_DB: {image: a}}":     "1:12 not a host name",
		"services: {start: {image: a}}":     "1:19 name of a step",
		"services: {db: {image: -rm x}}":    "1:24 not an image",

		"services: {s: {compose: c.yml, image: a}}":                  "1:39 beside compose",
		"services: {s: {image: a, volumes: ['./d:/data']}}":          "1:36 absolute path",
		"services: {s: {image: a, files: {/a: ../b}}}":               "1:38 not inside the checkout",
		"services: {s: {image: a, command: sh -c 'x y'}}":            "1:35 Write a list",
		"terminals: [{name: ../x, command: x}]":                      "1:20 not a name",
		"terminals: [{name: repo.setup, command: x}]":                "1:20 name of a step",
		"terminals: [{name: install, command: x}]":                   "1:20 name of a step",
		"terminals: [{name: a, command: ' '}]":                       "1:32 is empty",
		terminal("\n- {name: web, command: y}"):                      "5:10 on line 2 is also named",
		terminal("\nservices: {web: {image: a}}"):                    "2:9 a service is also named",
		"ports:\n" + numbered(17, "- %d\n"):                          "2:1 the limit is 16",
		"services:\n" + numbered(9, " s%d: c.yml\n"):                 "2:2 the limit is 8",
		"terminals:\n" + numbered(17, "- {name: t%d, command: x}\n"): "2:1 the limit is 16",
		strings.Repeat("#", spec.MaxFileSize+1):                      "0:0 over the limit of 64 KiB",
	} {
		_, err := repoFile(input)
		oneProblem(t, input, err, want)
	}
	must(repoFile(strings.Repeat("#", spec.MaxFileSize)))
	must(repoFile("terminals:\n" + numbered(16, "- {name: t%d, command: x}\n")))
}

func TestWhatAnAdminDecidesIsRefusedWithTheReason(t *testing.T) {
	for name := range strings.FieldsSeq("image base secrets credentials mcp egress resources sudo plugins runtime_class execution") {
		_, err := repoFile(name + ": x")
		oneProblem(t, name, err, "1:1 since an admin decides")
	}
}

func TestAliasesAreNeverExpanded(t *testing.T) {
	text := "name: e\nskills:\n- &a0 [x, x]\n"
	for i := range 60 {
		text += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	_, err := environment(text + "install: *a60")
	if err == nil || !strings.Contains(err.Error(), "f:64:10: install: aliases are not allowed") {
		t.Errorf("got %v", err)
	}
}

func TestTheListOfProblemsIsBounded(t *testing.T) {
	_, err := repoFile(numbered(5000, "k%d: 1\n"))
	problems, _ := errors.AsType[spec.Problems](err)
	if len(problems) != 101 || !slices.Contains(problems, spec.Problem{File: "f", Message: "and 4900 more problems"}) {
		t.Errorf("got %d problems", len(problems))
	}
}
