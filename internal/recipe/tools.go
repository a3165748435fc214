package recipe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hangar/hangar/internal/link"
	"github.com/hangar/hangar/internal/spec"
)

// Tools lie outside the user's home, of which a repo build keeps its own copy.
const (
	toolsFolder = "/opt/hangar/tools"
	miseFolder  = toolsFolder + "/mise"
	userFolder  = toolsFolder + "/user" // the one part that the user may write
)

// miseVersion is the release that the commands below were checked against.
const miseVersion = "v2026.9.15"

func toolSteps(field string, tools spec.Tools, env []string) []Step {
	var steps []Step
	if len(tools.Apt) > 0 {
		steps = append(steps, Step{
			Name: field + ".apt", Root: true, Vars: []string{"DEBIAN_FRONTEND=noninteractive"},
			Script: lines(
				require("apt-get", "tools.apt needs a Debian or Ubuntu base. On another, use tools.script."),
				"apt-get update --error-on=any",
				"apt-get install --yes --no-install-recommends "+words(tools.Apt...),
				"apt-get clean",
				"rm -rf /var/lib/apt/lists/*",
			),
		})
	}
	if len(tools.Mise) > 0 {
		steps = append(steps, miseStep(field+".mise", tools.Mise, env))
	}
	if script := tools.Script.Value; script != "" {
		vars := append([]string{"DEBIAN_FRONTEND=noninteractive"}, env...)
		steps = append(steps, Step{Name: field + ".script", Root: true, Custom: true, Script: script, Vars: vars})
	}
	return steps
}

// miseStep gives each toolchain a folder named by the spec, whose bin is on the PATH.
// mise's shims would start mise before every command, and obey a repo's mise.toml.
func miseStep(name string, versions map[string]string, env []string) Step {
	step := Step{Name: name, Root: true, Vars: append([]string{
		"MISE_VERSION=" + miseVersion, "MISE_INSTALL_PATH=" + miseFolder + "/bin/mise", "MISE_DATA_DIR=" + miseFolder,
		"MISE_CACHE_DIR=/tmp/mise", "MISE_STATE_DIR=/tmp/mise", "MISE_YES=1", "MISE_NODE_NPM_SHIM=false",
	}, withPrefix(env, "MISE_")...)}
	var requests, links []string
	for _, tool := range slices.Sorted(maps.Keys(versions)) {
		request := tool + "@" + versions[tool]
		folder := toolsFolder + "/" + strings.NewReplacer("/", "-", ":", "-").Replace(request)
		requests, links = append(requests, request), append(links, "expose "+words(request, folder))
		step.Path = append(step.Path, folder+"/bin")
		switch tool {
		case "java":
			step.Env = append(step.Env, "JAVA_HOME="+folder)
		case "rust": // mise hands it to rustup, which would use root's home
			step.Env = append(step.Env, "RUSTUP_HOME="+toolsFolder+"/rustup")
			step.Vars = append(step.Vars, "CARGO_HOME="+toolsFolder+"/cargo")
			links = append(links, "mise exec "+words(request)+` -- sh -c 'rustup default "$RUSTUP_TOOLCHAIN"'`)
		}
	}
	step.Path = append(step.Path, miseFolder+"/bin")
	step.Script = lines(
		"if ! command -v mise >/dev/null; then",
		"  "+require("curl", "Fetching mise needs curl. Add curl and ca-certificates to tools.apt."),
		"  curl -fsSL -o /tmp/get-mise https://mise.run",
		"  sh /tmp/get-mise",
		"  rm /tmp/get-mise",
		"fi",
		"expose() {",
		`  bin=$(mise bin-paths "$1" | head -n 1)`,
		`  [ -d "$bin" ] || { echo "mise installed no programs for $1" >&2; exit 1; }`,
		`  rm -rf "$2"; mkdir -p "${2%/*}"`,
		`  case $bin in */bin) ln -s "${bin%/bin}" "$2" ;; *) mkdir "$2"; ln -s "$bin" "$2/bin" ;; esac`,
		"}",
		"mise install "+words(requests...),
		lines(links...),
		"rm -rf /tmp/mise",
	)
	return step
}

func dependencySteps(environment *spec.Environment, env []string) []Step {
	var steps []Step
	dependencies := environment.Dependencies
	if len(dependencies.Pip)+len(dependencies.Npm) > 0 {
		steps = append(steps, Step{
			Name: "a folder for dependencies", Root: true, Path: []string{userFolder + "/bin"},
			Script: lines("mkdir -p "+userFolder, fmt.Sprintf("chown %d:%[1]d %s", link.UID, userFolder)),
		})
	}
	// install has program from mise, as tool, unless something has given it. The host takes no tools.
	install := func(program, tool, version string, step Step) {
		if environment.Base == spec.HostBase {
			step.Script = lines(require(program, step.Name+" needs "+program+". Install it under the server's /usr, or use another base."), step.Script)
		} else if environment.Tools.Mise[tool] == "" {
			get := miseStep(program+" for dependencies", map[string]string{tool: version}, env)
			get.Script = lines(
				"if command -v "+program+" >/dev/null; then exit; fi",
				"echo "+words(fmt.Sprintf("The image has no %s, so mise gets %s@%s. To choose, name it in tools.", program, tool, version)),
				get.Script,
			)
			steps = append(steps, get)
		}
		steps = append(steps, step)
	}
	if len(dependencies.Pip) > 0 {
		var commands []string
		for _, requirement := range dependencies.Pip {
			commands = append(commands, "uv tool install --force "+words(requirement))
		}
		install("uv", "uv", "latest", Step{
			Name: "dependencies.pip", Script: lines(commands...),
			Vars: append([]string{
				"UV_TOOL_DIR=" + userFolder + "/uv", "UV_TOOL_BIN_DIR=" + userFolder + "/bin",
				"UV_PYTHON_INSTALL_DIR=" + userFolder + "/python", "UV_NO_CACHE=1",
			}, withPrefix(env, "UV_")...),
		})
	}
	if len(dependencies.Npm) > 0 {
		install("npm", "node", "lts", Step{
			Name: "dependencies.npm", Vars: withPrefix(env, "NPM_CONFIG_"),
			Script: lines(
				"npm install --global --prefix "+userFolder+" --cache /tmp/npm --no-fund --no-update-notifier "+words(dependencies.Npm...),
				"rm -rf /tmp/npm",
			),
		})
	}
	if script := dependencies.Script.Value; script != "" {
		steps = append(steps, Step{Name: "dependencies.script", Custom: true, Script: script, Vars: env})
	}
	return steps
}

// withPrefix picks an installer's own settings, so that no other variable makes it run again.
func withPrefix(env []string, prefix string) (picked []string) {
	for _, variable := range env {
		if strings.HasPrefix(strings.ToUpper(variable), prefix) {
			picked = append(picked, variable)
		}
	}
	return picked
}

func require(program, advice string) string {
	return "command -v " + program + " >/dev/null || { echo " + words(advice) + " >&2; exit 127; }"
}
