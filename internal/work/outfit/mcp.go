package outfit

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/hangar/hangar/internal/fault"
	"github.com/hangar/hangar/internal/spec"
)

// EnvServer is the name of hangar's own MCP server.
const EnvServer = "hangar-env"

var reference = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

// fillServers replaces each ${NAME}, since not every harness would. It leaves out a server
// that names what has no value, and adds hangar's own.
func fillServers(servers map[string]spec.MCPServer, values map[string]string) (_ map[string]spec.MCPServer, lack error) {
	filled := map[string]spec.MCPServer{EnvServer: {Command: "hangar-agent", Args: []string{"env", "mcp"}}}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if server, unset := fillServer(servers[name], values); unset == "" {
			filled[name] = server
		} else {
			lack = errors.Join(lack, fault.Invalid.Errorf("the MCP server %s was left out: ${%s} has no value", name, unset).
				Hint("Name its credential in the environment, as in `secrets: {%s: CREDENTIAL}`.", unset))
		}
	}
	return filled, lack
}

func fillServer(server spec.MCPServer, values map[string]string) (_ spec.MCPServer, unset string) {
	fill := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(match string) string {
			name := match[len("${") : len(match)-len("}")]
			value, set := values[name]
			if !set {
				unset = name
			}
			return value
		})
	}
	server.URL, server.Command = fill(server.URL), fill(server.Command)
	server.Args, server.Headers, server.Env = slices.Clone(server.Args), maps.Clone(server.Headers), maps.Clone(server.Env)
	for i, arg := range server.Args {
		server.Args[i] = fill(arg)
	}
	for _, texts := range []map[string]string{server.Headers, server.Env} {
		for key, text := range texts {
			texts[key] = fill(text)
		}
	}
	return server, unset
}
