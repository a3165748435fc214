package download

import (
	"context"
	"os/exec"
	"regexp"
	"sync"
	"time"
)

// The registries. An address such as npm:PATH is of a file in one, wherever this machine has it.
const (
	npm   = "npm"
	conda = "conda"
)

const askTimeout = 20 * time.Second

var printedAddress = regexp.MustCompile(`https?://\S+`)

// registries returns how to find each, once: by its own tools, or with none at a public address.
func registries(environ []string) map[string]func() string {
	find := func(public string, commands ...[]string) func() string {
		return sync.OnceValue(func() string {
			ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
			defer cancel()
			for _, args := range commands {
				command := exec.CommandContext(ctx, args[0], args[1:]...)
				command.Env, command.Dir = environ, "/" // a project's own settings are not the machine's
				if printed, err := command.Output(); err == nil && printedAddress.Match(printed) {
					return string(printedAddress.Find(printed))
				}
			}
			return public
		})
	}
	return map[string]func() string{
		npm: find("https://registry.npmjs.com", []string{"npm", "config", "get", "registry"}),
		conda: find("https://prefix.dev",
			[]string{"micromamba", "config", "list", "--all", "channel_alias"}, []string{"conda", "config", "--show", "channel_alias"}),
	}
}
