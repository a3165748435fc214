package hangar_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/hangar/hangar/"

// layers lists the folders from top to bottom. A package imports only from its
// own folder and from the rows below.
var layers = [][]string{
	{"cmd", "bench", "e2e", "examples"},
	{"internal/cli", "server", "internal/standin"},
	{"internal/api", "internal/settings"},
	{"internal/web", "internal/toolserver", "internal/backup"},
	{"internal/work"},
	{"internal/gate", "internal/replica"},
	{"internal/fleet"},
	{"internal/provider"},
	{"internal/ledger", "internal/access"},
	{"internal/store", "internal/github", "internal/jira"},
	{"internal/guest", "internal/git", "internal/netpolicy", "internal/recipe", "internal/harness", "internal/hostusr", "internal/weblib", "internal/boxfiles"},
	{"internal/spec", "client", "resource"},
	{"internal/link", "internal/markdown", "internal/frame", "internal/datadir", "internal/download", "internal/site", "internal/metrics", "envs"},
	{"internal/fault", "internal/ident", "internal/limit", "internal/monitor", "internal/plain", "internal/progress", "internal/redact", "internal/retry", "internal/termmode", "internal/unixsock", "internal/version"},
}

type pkg struct {
	path, doc     string
	imports, deps []string
}

// packages lists the module's packages, less those that only serve tests.
func packages(t *testing.T) []pkg {
	t.Helper()
	list := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}|{{.Doc}}{{end}}`, "./...")
	list.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var all []pkg
	for line := range strings.Lines(string(out)) {
		if f := strings.SplitN(strings.TrimSpace(line), "|", 4); !strings.HasSuffix(f[0], "test") {
			all = append(all, pkg{strings.TrimPrefix(f[0], module), f[3], strings.Fields(f[1]), strings.Fields(f[2])})
		}
	}
	return all
}

func under(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

// place returns the row and folder of a path in the module, or -1.
func place(path string) (int, string) {
	for row, folders := range layers {
		if i := slices.IndexFunc(folders, func(folder string) bool { return under(path, folder) }); i >= 0 {
			return row, folders[i]
		}
	}
	return -1, ""
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range packages(t) {
		row, folder := place(p.path)
		if row < 0 {
			t.Errorf("%s is in no layer", p.path)
		}
		if p.doc == "" {
			t.Errorf("%s has no package comment", p.path)
		}
		for _, imported := range p.imports {
			path, ours := strings.CutPrefix(imported, module)
			if its, _ := place(path); ours && its <= row && !under(path, folder) || imported == "testing" || ours && strings.HasSuffix(path, "test") {
				t.Errorf("%s may not import %s", p.path, path)
			}
		}
	}
}

func TestTheSmallProgramsStaySmall(t *testing.T) {
	// All that each may link besides the standard library and golang.org/x.
	allowed := map[string][]string{
		"cmd/hangar-agent": {
			module + "internal/guest", module + "internal/limit", module + "internal/link", module + "internal/fault", module + "internal/monitor", module + "internal/redact", module + "internal/termmode", module + "internal/unixsock", module + "internal/version",
			"github.com/creack/pty", "github.com/pkg/sftp", "github.com/kr/fs",
		},
		"cmd/hangar": {
			module + "client", module + "envs", module + "internal/cli", module + "internal/git", module + "internal/spec",
			module + "internal/limit", module + "internal/link", module + "internal/frame", module + "internal/datadir", module + "internal/download", module + "internal/fault",
			module + "internal/ident", module + "internal/plain", module + "internal/progress", module + "internal/termmode", module + "internal/unixsock", module + "internal/version",
			module + "internal/weblib", module + "internal/hostusr", module + "internal/boxfiles", "github.com/pelletier/go-toml",
			"github.com/spf13", "github.com/coder/websocket", "github.com/dustin/go-humanize", "github.com/pkg/sftp", "github.com/kr/fs",
			"go.yaml.in/yaml", "github.com/bmatcuk/doublestar", "github.com/tailscale/hujson",
			module + "internal/toolserver", "github.com/modelcontextprotocol", "github.com/google/jsonschema-go", "github.com/segmentio", "github.com/yosida95/uritemplate",
		},
	}
	for _, p := range packages(t) {
		for _, dep := range p.deps {
			host, _, _ := strings.Cut(dep, "/")
			if list, small := allowed[p.path]; small && strings.Contains(host, ".") && !under(dep, "golang.org/x") &&
				!slices.ContainsFunc(list, func(folder string) bool { return under(dep, folder) }) {
				t.Errorf("%s links %s", p.path, dep)
			}
		}
	}
}

func TestOnlyAnExampleLinksTheAWSSDK(t *testing.T) {
	for _, p := range packages(t) {
		if !under(p.path, "examples") && slices.ContainsFunc(p.deps, func(dep string) bool { return under(dep, "github.com/aws") }) {
			t.Errorf("%s links the AWS SDK", p.path)
		}
	}
}

func TestExamplesCanBeCopiedOutOfTheModule(t *testing.T) {
	for _, p := range packages(t) {
		for _, imported := range p.imports {
			if under(p.path, "examples") && under(imported, module+"internal") {
				t.Errorf("%s imports %s", p.path, imported)
			}
		}
	}
}

func TestGoInstallCanBuildTheModule(t *testing.T) {
	text, err := os.ReadFile("go.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, directive := range []string{"\nreplace", "\nexclude"} {
		if strings.Contains(string(text), directive) {
			t.Errorf("go.mod has %s, which `go install` refuses", directive[1:])
		}
	}
}
