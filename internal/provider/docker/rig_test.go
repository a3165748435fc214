//go:build e2e

package docker_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hangar/hangar/internal/fleet/image"
	"github.com/hangar/hangar/internal/hangartest"
	"github.com/hangar/hangar/internal/provider/docker"
)

// open returns a provider for the engine at address, whose images go when the test ends.
func open(t testing.TB, address, dir, installation string) *docker.Provider {
	return openWith(t, docker.Options{Dir: dir, Installation: installation, Getenv: variables("DOCKER_HOST", address)})
}

func openWith(t testing.TB, options docker.Options) *docker.Provider {
	p := docker.New(options)
	t.Cleanup(func() {
		_, err := p.Prune(context.Background(), nil, time.Now())
		must(t, err)
	})
	return p
}

func newProvider(t testing.TB) *docker.Provider {
	return open(t, hangartest.DockerHost(t), t.TempDir(), hangartest.NewID())
}

// debian has hangar's layer.
func debian(t testing.TB) image.Image {
	t.Helper()
	store, err := image.New(image.Options{Dir: t.TempDir(), Agent: filepath.Join(hangartest.Bin(t, "hangar-agent"), "hangar-agent"), Path: os.Getenv("PATH")})
	must(t, err)
	resolved, err := store.Resolve(t.Context(), "oci:"+hangartest.Debian(t), true)
	must(t, err)
	return resolved
}

// container returns the engine's id for a sandbox.
func container(t testing.TB, in *hangartest.Instance) string {
	t.Helper()
	return cli(t, "ps", "--all", "--quiet", "--filter", "label=hangar.sandbox="+in.ID, "--filter", "name="+in.ID+"$")
}

// cli runs the docker command, which sees the engine independently of the provider.
func cli(t testing.TB, args ...string) string {
	t.Helper()
	command := exec.Command("docker", append([]string{"--host", hangartest.DockerHost(t)}, args...)...)
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}
